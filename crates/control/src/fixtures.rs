//! Small clusters for unit tests. Node `n` has the ID `n` and the host `node-n`.

use std::collections::BTreeSet;

use crate::formation::Greeting;
use crate::{Addresses, ClusterMap, NodeId, Shape};

pub fn id(node: u64) -> NodeId {
    node.into()
}

pub fn ids(nodes: &[u64]) -> BTreeSet<NodeId> {
    nodes.iter().copied().map(id).collect()
}

pub fn addresses(node: u64) -> Addresses {
    Addresses {
        host: format!("node-{node}"),
        plain_port: 6379,
        cluster_port: 7379,
        grpc_port: 8379,
        http_port: 9379,
        external: None,
    }
}

/// A cluster of the nodes 1 to `nodes`, in which the first three vote.
pub fn map(primaries: u16, nodes: u64) -> ClusterMap {
    let members = (1..=nodes).map(|node| (id(node), addresses(node))).collect();
    let map = ClusterMap::found(id(100), id(1), Shape { primaries, replicas: 0 }, members);
    ClusterMap { voter_sets: vec![(1..=nodes.min(3)).map(id).collect()], ..map }
}

/// A new node, started with the first three as its seeds and three primaries to form.
pub fn greeting(node: u64) -> Greeting {
    Greeting {
        id: id(node),
        addresses: addresses(node),
        shape: Shape { primaries: 3, replicas: 0 },
        seeds: (1..=3).map(|seed| addresses(seed).grpc()).collect(),
        cluster_id: None,
    }
}

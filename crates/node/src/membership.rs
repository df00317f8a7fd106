//! Joins the node to its control plane: what it announces, and the maps that it follows.

use std::sync::Arc;

use hotslot_commands::{Endpoint, Peer, Server, Topology};
use hotslot_control::{Addresses, ClusterMap, ExternalAddresses, Load, NodeId, Options, Shape};
use hotslot_settings::Settings;
use tokio::sync::watch;

use crate::Error;

pub(crate) fn options(server: &Arc<Server>) -> Result<Options, Error> {
    let settings = server.settings();
    let (for_password, for_load) = (Arc::clone(server), Arc::clone(server));
    Ok(Options {
        addresses: addresses(&settings),
        seeds: settings.seeds.clone(),
        shape: Shape::new(settings.primaries, settings.replicas)?,
        dir: settings.dir.clone(),
        password: Arc::new(move || {
            for_password.settings().requirepass.as_ref().map(|password| password.expose().into())
        }),
        load: Arc::new(move || Load {
            keys: for_load.store().recent_keys() as u64,
            used_memory_bytes: for_load.store().used_bytes() as u64,
            maxmemory_bytes: for_load.settings().maxmemory_bytes,
        }),
    })
}

fn addresses(settings: &Settings) -> Addresses {
    let host = match &settings.announce_host {
        Some(host) => host.clone(),
        None if settings.bind.is_unspecified() => {
            rustix::system::uname().nodename().to_string_lossy().into_owned()
        }
        None => settings.bind.to_string(),
    };
    let external = settings.external_address();
    Addresses {
        host,
        plain_port: settings.port,
        cluster_port: settings.cluster_port(),
        grpc_port: settings.grpc_port(),
        http_port: settings.http_port(),
        external: external
            .map(|(host, cluster_port)| ExternalAddresses { host: host.to_owned(), cluster_port }),
    }
}

/// Routes by the current map at once, and by each later one as long as the future runs. The
/// receiver tells whether the node routes by the map of a cluster.
pub(crate) fn follow(
    server: Arc<Server>,
    me: NodeId,
    mut maps: watch::Receiver<Arc<ClusterMap>>,
) -> (impl Future<Output = ()>, watch::Receiver<bool>) {
    let (set_ready, is_ready) = watch::channel(false);
    let adopt = move |map: &ClusterMap| {
        server.set_topology(topology(map, me));
        set_ready.send_replace(map.is_formed());
    };
    adopt(&maps.borrow_and_update());
    let following = async move {
        while maps.changed().await.is_ok() {
            adopt(&maps.borrow_and_update());
        }
    };
    (following, is_ready)
}

fn topology(map: &ClusterMap, me: NodeId) -> Topology {
    let peers = map.members.iter().map(|(&id, member)| {
        let Addresses { host, cluster_port, grpc_port, external, .. } = member.addresses.clone();
        Peer {
            id: id.to_string(),
            internal: Endpoint { host, port: cluster_port },
            external: external.map(|at| Endpoint { host: at.host, port: at.cluster_port }),
            grpc_port,
            is_up: member.up,
            epoch: map.slots_of(id).map(|run| run.epoch).max().unwrap_or(0),
            slots: map.slots_of(id).map(|run| run.first..=run.last).collect(),
        }
    });
    Topology::new(me.to_string(), peers.collect())
}

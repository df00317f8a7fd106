//! The cluster's status, as this node sees it.

use crate::plane::Context;
use crate::proto::{self, ClusterState, NodeStatus, Role, StatusResponse};
use crate::wire::id_text;
use crate::{ClusterMap, Member, NodeId};

impl Context {
    pub fn local_status(&self) -> StatusResponse {
        let waiting_for = self.waiting_for.lock().clone();
        let Some(map) = self.known.get() else {
            return StatusResponse {
                state: ClusterState::Forming.into(),
                problems: vec![waiting_for],
                shape: Some(self.options.shape.into()),
                ..StatusResponse::default()
            };
        };
        let leads = self.consensus.leads();
        let mut problems = down_primaries(&map);
        if !leads {
            problems.push(format!("the control plane has no leader: {waiting_for}"));
        }
        let mut members: Vec<_> = map.members.iter().collect();
        members.sort_by_cached_key(|(id, member)| {
            let group = map.group_of(**id);
            (group.is_none(), group, &member.addresses)
        });
        let node = |(&id, member)| NodeStatus {
            load: self.heartbeats.load_of(id).filter(|_| leads),
            ..node_status(&map, id, member)
        };
        StatusResponse {
            state: if problems.is_empty() { ClusterState::Ok } else { ClusterState::Degraded }
                .into(),
            problems,
            cluster_id: map.cluster_id.into(),
            map_version: map.version,
            shape: Some(map.shape.into()),
            leader_id: id_text(leads.then_some(self.id)),
            nodes: members.into_iter().map(node).collect(),
        }
    }
}

fn down_primaries(map: &ClusterMap) -> Vec<String> {
    let primaries = map.groups.values().filter_map(|group| map.members.get(&group.primary));
    let problem = |member: &Member| {
        let address = member.addresses.grpc();
        format!("the primary at {address} is down: restart it, or start a new node at that address")
    };
    primaries.filter(|member| !member.up).map(problem).collect()
}

fn node_status(map: &ClusterMap, id: NodeId, member: &Member) -> NodeStatus {
    let slots = map.slots_of(id).map(|range| proto::SlotRange {
        first: range.first.into(),
        last: range.last.into(),
        epoch: range.epoch,
    });
    NodeStatus {
        id: id.into(),
        addresses: Some(member.addresses.clone().into()),
        role: if map.group_of(id).is_some() { Role::Primary } else { Role::Spare }.into(),
        up: member.up,
        // Halfway through a change, the cluster still depends on the old voters.
        voter: map.voter_sets.iter().all(|voters| voters.contains(&id)),
        slots: slots.collect(),
        load: None,
    }
}

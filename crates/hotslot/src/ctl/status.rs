//! `ctl status`, for people and for programs.

use hotslot_control::host_port;
use hotslot_control::proto::{ClusterState, Load, NodeStatus, Role, SlotRange, StatusResponse};
use serde_json::{Value, json};

use super::table::{size, table};

/// Enough of an ID to tell it from the others.
const SHORT_ID_DIGITS: usize = 8;

fn state(status: &StatusResponse) -> &'static str {
    match status.state() {
        ClusterState::Unspecified => "unknown",
        ClusterState::Forming => "forming",
        ClusterState::Ok => "ok",
        ClusterState::Degraded => "degraded",
    }
}

fn role(node: &NodeStatus) -> &'static str {
    match node.role() {
        Role::Unspecified => "unknown",
        Role::Spare => "spare",
        Role::Primary => "primary",
    }
}

pub fn text(status: &StatusResponse) -> String {
    let mut text = format!("The cluster is {}.", state(status));
    for problem in &status.problems {
        text += &format!("\n  - {problem}");
    }
    if !status.nodes.is_empty() {
        let heading = ["NODE", "CLUSTER PORT", "ROLE", "STATE", "RAFT", "KEYS", "MEMORY", "SLOTS"];
        let rows = status.nodes.iter().map(|node| row(status, node));
        let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
        text += &format!("\n\n{}", table(&rows));
    }
    text
}

fn row(status: &StatusResponse, node: &NodeStatus) -> [String; 8] {
    let address = node.addresses.as_ref().map(|at| host_port(&at.host, at.cluster_port));
    let raft = if node.id == status.leader_id {
        "leader"
    } else if node.voter {
        "voter"
    } else {
        ""
    };
    let load = node.load.filter(|_| node.up);
    let slots = node.slots.iter().map(|range| format!("{}-{}", range.first, range.last));
    let cells = [
        node.id.chars().take(SHORT_ID_DIGITS).collect(),
        address.unwrap_or_default(),
        role(node).into(),
        if node.up { "up" } else { "down" }.into(),
        raft.into(),
        load.map(|load| load.keys.to_string()).unwrap_or_default(),
        load.map(memory).unwrap_or_default(),
        slots.collect::<Vec<_>>().join(","),
    ];
    cells.map(|cell| if cell.is_empty() { "-".into() } else { cell })
}

fn memory(load: Load) -> String {
    match load.maxmemory_bytes {
        0 => size(load.used_memory_bytes),
        limit => format!("{} of {}", size(load.used_memory_bytes), size(limit)),
    }
}

pub fn json(status: &StatusResponse) -> String {
    let id = |id: &String| Some(id.clone()).filter(|id| !id.is_empty());
    let status = json!({
        "state": state(status),
        "problems": status.problems,
        "cluster_id": id(&status.cluster_id),
        "map_version": status.map_version,
        "primaries": status.shape.map(|shape| shape.primaries),
        "replicas": status.shape.map(|shape| shape.replicas),
        "leader_id": id(&status.leader_id),
        "nodes": status.nodes.iter().map(node_json).collect::<Value>(),
    });
    format!("{status:#}")
}

fn node_json(node: &NodeStatus) -> Value {
    let at = node.addresses.clone().unwrap_or_default();
    let range = |r: &SlotRange| json!({ "first": r.first, "last": r.last, "epoch": r.epoch });
    json!({
        "id": node.id,
        "role": role(node),
        "up": node.up,
        "voter": node.voter,
        "host": at.host,
        "plain_port": at.plain_port,
        "cluster_port": at.cluster_port,
        "grpc_port": at.grpc_port,
        "http_port": at.http_port,
        "external": at.external.map(|at| json!({ "host": at.host, "cluster_port": at.cluster_port })),
        "slots": node.slots.iter().map(range).collect::<Value>(),
        "keys": node.load.map(|load| load.keys),
        "used_memory_bytes": node.load.map(|load| load.used_memory_bytes),
        "maxmemory_bytes": node.load.map(|load| load.maxmemory_bytes),
    })
}

#[cfg(test)]
mod tests {
    use hotslot_control::proto::Addresses;

    use super::*;

    #[test]
    fn the_table_shows_each_node_under_the_problems() {
        let node = |id: &str, host: &str| NodeStatus {
            id: id.repeat(40),
            addresses: Some(Addresses {
                host: host.into(),
                cluster_port: 7379,
                ..Default::default()
            }),
            role: Role::Spare.into(),
            load: Some(Load { keys: 12, used_memory_bytes: 2048, maxmemory_bytes: 1 << 20 }),
            ..NodeStatus::default()
        };
        let slots = vec![SlotRange { first: 0, last: 16383, epoch: 1 }];
        let primary =
            NodeStatus { role: Role::Primary.into(), up: true, slots, ..node("a", "one") };
        let status = StatusResponse {
            state: ClusterState::Degraded.into(),
            problems: vec!["something is wrong".into()],
            leader_id: primary.id.clone(),
            nodes: vec![primary, node("b", "::1")],
            ..StatusResponse::default()
        };
        let expected = "\
The cluster is degraded.
  - something is wrong

NODE      CLUSTER PORT  ROLE     STATE  RAFT    KEYS  MEMORY              SLOTS
aaaaaaaa  one:7379      primary  up     leader  12    2.0 KiB of 1.0 MiB  0-16383
bbbbbbbb  [::1]:7379    spare    down   -       -     -                   -";
        assert_eq!(text(&status), expected);
    }
}

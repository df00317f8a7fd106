//! Forming a cluster, routing in it, and getting it back after a loss.

use redis::Commands;
use redis::cluster::ClusterClient;
use serde_json::{Value, json};

use crate::harness::{Cluster, Node, Ports, wait_until};

/// Keys in slots of the first, second and third of three primaries.
const KEYS: [(&str, u16); 3] = [("b", 3300), ("c", 7365), ("a", 15495)];

/// One field of each node in a status.
fn column(status: &Value, field: &str) -> Value {
    status["nodes"].as_array().unwrap().iter().map(|node| node[field].clone()).collect()
}

/// Waits until the cluster is well, with `primaries` in this order, each of which votes.
#[track_caller]
fn settled(primaries: &[Node]) -> Value {
    let ports: Value = primaries.iter().map(|node| node.ports.plain).collect();
    primaries.iter().for_each(Node::wait_until_ready);
    let status = primaries[0].wait_for_status(|status| {
        status["state"] == "ok"
            && column(status, "plain_port") == ports
            && column(status, "voter") == json!([true, true, true])
    });
    let slots = |node: &Node| node.cluster_client().call("CLUSTER SLOTS");
    wait_until("the nodes to agree", || primaries.iter().all(|n| slots(n) == slots(&primaries[0])));
    status
}

/// Asserts that `node` serves its own keys and redirects the others.
#[track_caller]
fn check_routing(node: &Node, primaries: &[Node]) {
    let mut client = node.cluster_client();
    for ((key, slot), owner) in KEYS.into_iter().zip(primaries) {
        let moved = format!("-MOVED {slot} 127.0.0.1:{}", owner.ports.cluster);
        let own = owner.ports.plain == node.ports.plain;
        client.check(&format!("SET {key} 1"), if own { "+OK" } else { &moved });
    }
}

#[test]
fn nodes_form_in_any_order_and_serve_nothing_until_then() {
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
        let ports = Ports::reserve_run(3);
        let mut nodes = Vec::new();
        for index in order {
            if let Some(waiting) = nodes.last() {
                check_is_waiting(waiting);
            }
            nodes.push(Node::spawn(&ports[index], &Cluster::flags(&ports)));
        }
        nodes.sort_by_key(|node| node.ports.plain);
        settled(&nodes);
        nodes.iter().for_each(|node| check_routing(node, &nodes));
    }
}

fn check_is_waiting(node: &Node) {
    node.wait_for_status(|status| {
        status["state"] == "forming" && status["problems"].to_string().contains("the seed")
    });
    assert!(node.probe("/healthz").unwrap() && !node.probe("/readyz").unwrap());
    assert_eq!([node.ctl("status").code, node.ctl("health").code], [Some(3); 2]);
    assert!(node.cluster_client().call("GET a").starts_with("-CLUSTERDOWN"));
}

#[test]
fn the_cluster_client_of_the_redis_crate_spreads_its_keys() {
    let cluster = Cluster::start(3, "");
    let url = format!("redis://127.0.0.1:{}", cluster.nodes[1].ports.cluster);
    let mut client = ClusterClient::new([url]).unwrap().get_connection().unwrap();
    for key in 0..300 {
        let () = client.set(key, key * 2).unwrap();
    }
    for key in 0..300 {
        assert_eq!(client.get(key), Ok(key * 2));
    }
    cluster.nodes[2].wait_for_status(|status| {
        let keys: Vec<u64> = serde_json::from_value(column(status, "keys")).unwrap_or_default();
        keys.iter().sum::<u64>() == 300 && keys.iter().all(|&count| count > 50)
    });
}

#[test]
fn a_further_node_is_a_spare_that_redirects() {
    let cluster = Cluster::start(3, "");
    let spare = Node::spawn(&Ports::reserve(), &cluster.flags);
    spare.wait_until_ready();
    check_routing(&spare, &cluster.nodes);
    let roles = json!(["primary", "primary", "primary", "spare"]);
    spare.wait_for_status(|status| column(status, "role") == roles);
}

#[test]
fn a_node_with_other_flags_is_told_so() {
    let cluster = Cluster::start(2, "");
    let mut odd = Node::spawn(&Ports::reserve(), &format!("{} --primaries 4", cluster.flags));
    let outcome = odd.process.wait();
    assert_eq!(outcome.code, Some(1));
    assert!(
        outcome.stderr.contains("but the cluster of its seeds has --primaries 2"),
        "{outcome:?}"
    );
}

#[test]
fn members_and_slots_survive_a_restart_of_all_at_new_addresses() {
    let dir = tempfile::tempdir().unwrap();
    let own_dir = |index| format!("--dir {}/{index}", dir.path().display());
    let mut ports = Ports::reserve_run(4);
    let before = settled(&Cluster::spawn(&ports[..3], own_dir).nodes);
    // Two nodes even come back where another was.
    ports.rotate_left(1);
    let cluster = Cluster::spawn(&ports[..3], own_dir);
    let after = settled(&cluster.nodes);
    assert_eq!(after["cluster_id"], before["cluster_id"]);
    assert_eq!(column(&after, "id"), column(&before, "id"));
    assert_eq!(column(&after, "slots"), column(&before, "slots"));
    cluster.nodes.iter().for_each(|node| check_routing(node, &cluster.nodes));
}

#[test]
fn a_seed_that_lost_its_disk_gets_its_place_back() {
    let dir = tempfile::tempdir().unwrap();
    let own_dir = |index| format!("--dir {}/{index}", dir.path().display());
    let ports = Ports::reserve_run(3);
    let Cluster { mut nodes, flags } = Cluster::spawn(&ports, own_dir);
    let before = settled(&nodes);
    nodes[1].cluster_client().check("SET c kept", "+OK");

    nodes.remove(0);
    nodes[0].wait_for_status(|status| column(status, "up") == json!([false, true, true]));
    assert_eq!(nodes[0].ctl("status").code, Some(3));
    nodes[0].cluster_client().check("GET c", "$4\r\nkept");

    nodes.insert(0, Node::spawn(&ports[0], &format!("{flags} {}", own_dir(9))));
    let after = settled(&nodes);
    assert_eq!(after["cluster_id"], before["cluster_id"]);
    assert_ne!(column(&after, "id")[0], column(&before, "id")[0]);
    nodes[1].cluster_client().check("GET c", "$4\r\nkept");
    nodes.iter().for_each(|node| check_routing(node, &nodes));
}

#[test]
fn a_password_guards_the_grpc_port() {
    let cluster = Cluster::start(2, "--requirepass secret");
    let node = &cluster.nodes[0];
    node.ctl("status").assert_refused("a password is required");
    node.ctl("status --password guess").assert_refused("the password is wrong");
    wait_until("the status", || node.ctl("status --password secret").code == Some(0));
    assert_eq!(node.ctl("health").code, Some(0));

    let stranger = Node::spawn(&Ports::reserve(), &cluster.flags);
    stranger
        .wait_for_status(|status| status["problems"].to_string().contains("password is required"));

    let mut client = node.plain_client();
    client.check("AUTH secret", "+OK");
    client.check("CONFIG SET requirepass other", "+OK");
    node.ctl("status --password secret").assert_refused("the password is wrong");
    assert!(node.ctl("status --password other").stdout.contains("primary"));
}

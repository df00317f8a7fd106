//! What operators see of the memory, and what must not cost any data.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Client, Cluster, Node, wait_until};

#[track_caller]
fn survey(node: &Node, arguments: &str, code: i32) -> Value {
    let outcome = node.ctl(&format!("{arguments} --json"));
    assert_eq!(outcome.code, Some(code), "{outcome:?}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// Some fields of each object in a list.
fn columns(list: &Value, fields: &[&str]) -> Value {
    let row = |object: &Value| fields.iter().map(|&field| object[field].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(row).collect()
}

fn words(count: usize, word: impl Fn(usize) -> String) -> String {
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

fn info(client: &mut Client, field: &str) -> usize {
    let info = client.call("INFO");
    let value = info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().parse().unwrap()
}

/// Three primaries, which own the tags `{b}`, `{c}` and `{a}` in that order.
fn filled_cluster() -> Cluster {
    let cluster = Cluster::start(3, "");
    let [mut b, mut c, mut a] = [0, 1, 2].map(|index| cluster.nodes[index].plain_client());
    b.check(&format!("MSET {}", words(3000, |key| format!("user:{{b}}:{key} v"))), "+OK");
    b.check(&format!("RPUSH queue:{{b}} {}", words(500, |n| n.to_string())), ":500");
    c.check("SETRANGE blob:{c}\x1b[2J 999999 x", ":1000000");
    c.check("SET user:{c}:0 v EX 1000", "+OK");
    a.check("SELECT 15", "+OK");
    a.check(&format!("SADD tags{{a}} {}", words(2000, |n| format!("tag{n}"))), ":2000");
    cluster
}

#[test]
fn any_node_lists_the_largest_keys_of_all_primaries_and_databases() {
    let cluster = filled_cluster();
    let at = |index: usize| format!("127.0.0.1:{}", cluster.nodes[index].ports.cluster);
    for node in &cluster.nodes {
        let found = survey(node, "bigkeys --count 2", 0);
        assert_eq!(
            columns(&found["by_bytes"], &["key", "database", "node"]),
            json!([[r"blob:{c}\x1b[2J", 0, at(1)], ["tags{a}", 15, at(2)]])
        );
        assert_eq!(
            columns(&found["by_members"], &["key", "type", "members"]),
            json!([["tags{a}", "set", 2000], ["queue:{b}", "list", 500]])
        );
        let bytes = format!(":{}", found["by_members"][1]["bytes"]);
        cluster.nodes[0].plain_client().check("MEMORY USAGE queue:{b}", &bytes);
    }
    let text = cluster.nodes[0].ctl("bigkeys").stdout;
    assert!(text.contains(r"blob:{c}\x1b[2J") && !text.contains('\x1b'), "{text}");
}

#[test]
fn memory_is_broken_down_and_a_lost_primary_is_named() {
    let mut cluster = filled_cluster();
    let found = survey(&cluster.nodes[2], "memory --count 3", 0);
    assert_eq!(
        columns(&found["prefixes"], &["prefix", "keys", "keys_without_ttl"]),
        json!([["blob:", 1, 1], ["user:", 3001, 3000], ["", 1, 1]])
    );
    assert_eq!(found["other_prefixes"]["keys"], 1);
    assert_eq!(
        columns(&found["types"], &["type", "keys"]),
        json!([["string", 3002], ["set", 1], ["list", 1]])
    );
    let deeper = survey(&cluster.nodes[2], "memory --depth 2", 0);
    assert_eq!(deeper["prefixes"][1]["prefix"], "user:{b}:");

    cluster.nodes[1].process.signal(Signal::KILL);
    cluster.nodes[1].process.wait();
    let found = survey(&cluster.nodes[0], "memory", 3);
    assert_eq!(found["total"]["keys"], 3002);
    let problem = found["problems"][0].as_str().unwrap();
    assert!(problem.contains(&cluster.nodes[1].ports.grpc_address()), "{problem}");
}

#[test]
fn a_survey_needs_the_password_and_sees_each_shard() {
    let node = Node::start("--requirepass secret");
    let mut client = node.plain_client();
    client.check("AUTH secret", "+OK");
    client.check(&format!("MSET {}", words(5000, |key| format!("{key}:name v"))), "+OK");
    node.ctl("bigkeys").assert_refused("a password is required");
    node.ctl("memory -a wrong").assert_refused("the password is wrong");
    let found = survey(&node, "memory -a secret", 0);
    assert_eq!(found["total"]["keys"], 5000);
    assert_ne!(found["prefix_error_bytes"], 0);
}

#[test]
fn slow_clients_cause_no_eviction() {
    let node = Node::start("--maxmemory 4mb");
    let mut client = node.plain_client();
    let value = "v".repeat(10_000);
    client.check(&format!("RPUSH list {}", words(300, |_| value.clone())), ":300");
    // Each leaves more unread than the sockets hold.
    let mut slow: Vec<_> = (0..6).map(|_| node.plain_client()).collect();
    slow.iter_mut().for_each(|it| it.send("LRANGE list 0 -1\r\n".repeat(20).as_bytes()));
    wait_until("replies to pile up", || info(&mut client, "mem_clients_normal") > 2 << 20);
    (0..100).for_each(|key| client.check(&format!("SET {key} v"), "+OK"));
    client.check("DBSIZE", ":101");
    assert_eq!(info(&mut client, "evicted_keys"), 0);
}

use crate::engine::{Port, Topology};
use crate::testing::{Node, peer};

/// Node `a` of a cluster with another primary, `b`, and a spare. `foo` is in slot 12182.
fn node() -> Node {
    let node = Node::new(&[]);
    let peers = vec![peer("a", &[0..=8191]), peer("b", &[8192..=16383]), peer("c", &[])];
    node.server().set_topology(Topology::new("a".to_owned(), peers));
    node
}

#[test]
fn the_cluster_port_redirects() {
    node().client_of(Port::Cluster).check(
        "GET foo                      => -MOVED 12182 b:7379
         MSET bar 1 b 2               => -CROSSSLOT Keys in request don't hash to the same slot
         MSET {bar}1 1 {bar}2 2       => OK
         CLUSTER KEYSLOT bar          => 5061
         CLUSTER COUNTKEYSINSLOT 5061 => 2
         DEL {bar}2                   => 1
         CLUSTER GETKEYSINSLOT 5061 9 => ['{bar}1']
         READONLY                     => OK",
    );
}

#[test]
fn each_listener_names_its_own_addresses() {
    node().client_of(Port::Cluster).check(
        r"CLUSTER SLOTS => [[0, 8191, ['a', 7379, 'a', []]], [8192, 16383, ['b', 7379, 'b', []]]]
          CLUSTER NODES => 'a a:7379@8379 myself,master - 0 0 1 connected 0-8191\nb b:7379@8379 master - 0 0 1 connected 8192-16383\n'",
    );
    let mut external = node().client_of(Port::External);
    external.check("GET foo => -MOVED 12182 outside-b:7001");
    assert!(external.run("CLUSTER SHARDS").contains("'port', 7001, 'ip', 'outside-b'"));
}

#[test]
fn a_group_is_one_primary() {
    let node = node();
    let mut client = node.client_of(Port::Cluster);
    client.check(
        "CLUSTER REPLICAS b => []
         CLUSTER SLAVES z   => -ERR Unknown node z
         CLUSTER LINKS      => []",
    );
    let peers = node.server().topology.load().peers.clone();
    node.server().set_topology(Topology::new("b".to_owned(), peers.clone()));
    client.check("CLUSTER MYSHARDID => '0000000000000000000000000000000000002000'");
    node.server().set_topology(Topology::new("c".to_owned(), peers));
    client.check("CLUSTER MYSHARDID => -ERR this node is in no shard");
}

#[test]
fn the_plain_port_points_to_the_cluster_port() {
    node().client().check(
        "MSET bar 1 b 2 => OK
         MGET bar foo   => -ERR this key is on another node; use a cluster client and the cluster port, b:7379
         CLUSTER SLOTS  => -ERR This instance has cluster support disabled on this port; cluster clients use port 7379",
    );
}

#[test]
fn a_cluster_that_has_not_formed_says_so() {
    let node = node();
    let mut client = node.client_of(Port::Cluster);
    assert!(client.run("CLUSTER INFO").starts_with("'cluster_state:ok"));
    assert!(client.run("CLUSTER MEET 127.0.0.1 1").contains("hotslot ctl"));
    node.server().set_topology(Topology::default());
    assert!(client.run("CLUSTER INFO").starts_with("'cluster_state:fail"));
    client.check("GET foo => -CLUSTERDOWN The cluster has not formed yet");
}

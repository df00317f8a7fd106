//! Starting and stopping one node.

use std::net::TcpListener;

use rustix::process::Signal;

use crate::harness::{Node, Ports, run};

#[test]
fn a_lone_node_owns_every_slot() {
    let node = Node::start("");
    node.plain_client().check("MSET a 1 b 2", "+OK");
    node.cluster_client().check("GET b", "$1\r\n2");
    node.wait_for_status(|status| status["state"] == "ok" && status["nodes"][0]["keys"] == 2);
    assert!(node.ctl("status").stdout.contains("0-16383"));
}

#[test]
fn a_signal_stops_a_node_cleanly() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut node = Node::start("--loglevel warning");
        let mut client = node.plain_client();
        client.check("PING", "+PONG");
        node.process.signal(signal);
        let outcome = node.process.wait();
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
        assert_eq!(client.receive(), b"");
    }
}

#[test]
fn shutdown_stops_a_node_cleanly() {
    let mut node = Node::start("");
    assert_eq!(node.plain_client().call("SHUTDOWN"), "");
    assert_eq!(node.process.wait().code, Some(0));
}

#[test]
fn a_taken_port_is_named() {
    let ports = Ports::reserve();
    for port in [ports.plain, ports.cluster, ports.grpc, ports.http] {
        let _taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
        run(&format!("serve --port {}", ports.plain)).assert_refused(&format!("127.0.0.1:{port}"));
    }
}

#[test]
fn a_bad_command_line_gets_one_line() {
    let ports = Ports::reserve();
    let (port, address) = (ports.plain, ports.grpc_address());
    for (arguments, words) in [
        ("serve --maxmemroy 1mb", "'--maxmemory'"),
        ("serve --maxmemory lots", "--maxmemory"),
        ("serve --bind 0.0.0.0", "set requirepass, or protected-mode no"),
        ("serve --primaries 3", "seeds"),
        (&format!("serve --seeds {address} --replicas 1"), "no replication"),
        ("local --replicas 1", "no replication"),
        ("local --primaries 0", "--primaries"),
        ("local --maxmemory lots", "--maxmemory"),
    ] {
        run(&format!("{arguments} --port {port}")).assert_refused(words);
    }
    run("ctl --addr nowhere status").assert_refused("not HOST:GRPC_PORT");
    run(&format!("ctl --addr {address} status")).assert_refused("refused");
}

#[test]
fn a_directory_takes_one_node_at_a_time() {
    let dir = tempfile::tempdir().unwrap();
    let flags = format!("--dir {}", dir.path().display());
    let first = Node::start(&flags);
    let id = first.cluster_client().call("CLUSTER MYID");
    let mut second = Node::spawn(&Ports::reserve(), &flags);
    second.process.wait().assert_refused("another hotslot process is using --dir");
    drop(first);
    assert_eq!(Node::start(&flags).cluster_client().call("CLUSTER MYID"), id);
}

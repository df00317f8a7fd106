//! `hotslot local`.

use std::net::{TcpListener, TcpStream};

use hotslot_settings::default_maxmemory_bytes;
use rustix::process::Signal;

use crate::harness::{Client, Ports, Process, run, wait_until};

fn start(flags: &str) -> (Process, Vec<Ports>) {
    let ports = Ports::reserve_run(3);
    let local = Process::start(&format!("local --port {} {flags}", ports[0].plain));
    let hint = format!("redis-cli -c -p {}", ports[0].cluster);
    wait_until("the cluster to be ready", || local.stdout().contains(&hint));
    (local, ports)
}

fn all_stopped(ports: &[Ports]) -> bool {
    ports.iter().all(|ports| TcpStream::connect(("127.0.0.1", ports.plain)).is_err())
}

#[test]
fn it_serves_once_it_says_so_and_stops_every_node_on_a_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let (mut local, ports) = start("--maxmemory-policy noeviction");
        for (key, ports) in ["b", "c", "a"].into_iter().zip(&ports) {
            let mut client = Client::connect(ports.cluster);
            client.check(&format!("SET {key} 1"), "+OK");
            assert!(client.call("CONFIG GET maxmemory-policy").contains("noeviction"));
            let share = format!("\n{}\r", default_maxmemory_bytes() / 3);
            assert!(client.call("CONFIG GET maxmemory").contains(&share));
        }
        local.signal(signal);
        assert_eq!(local.wait().code, Some(0));
        assert!(all_stopped(&ports));
    }
}

#[test]
fn no_node_outlives_it_even_when_it_is_killed() {
    let (local, ports) = start("");
    local.signal(Signal::KILL);
    wait_until("the nodes to stop", || all_stopped(&ports));
}

#[test]
fn it_carries_on_without_one_node() {
    let (local, ports) = start("");
    Client::connect(ports[2].plain).call("SHUTDOWN");
    let news = format!("the node on port {} stopped", ports[2].plain);
    wait_until("the news", || local.stderr().contains(&news));
    Client::connect(ports[0].cluster).check("SET b 1", "+OK");
}

#[test]
fn a_taken_port_is_named() {
    let ports = Ports::reserve_run(3);
    let _taken = TcpListener::bind(("127.0.0.1", ports[2].grpc)).unwrap();
    run(&format!("local --port {}", ports[0].plain)).assert_refused(&ports[2].grpc_address());
}

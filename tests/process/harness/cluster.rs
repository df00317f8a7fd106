//! Nodes and clusters of them.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::{Client, Outcome, Ports, Process, run, wait_for, wait_until};

/// A `hotslot serve`. Dropping it kills it.
pub struct Node {
    pub process: Process,
    pub ports: Ports,
}

impl Node {
    /// Starts a one-node cluster with these flags, and waits until it is ready.
    #[track_caller]
    pub fn start(flags: &str) -> Self {
        let node = Self::spawn(&Ports::reserve(), flags);
        node.wait_until_ready();
        node
    }

    /// Starts a node without waiting for it. It has two threads unless `flags` say otherwise.
    pub fn spawn(ports: &Ports, flags: &str) -> Self {
        let arguments = format!("serve --stop-at-end-of-input --threads 2 --port {}", ports.plain);
        Self { process: Process::start(&format!("{arguments} {flags}")), ports: ports.clone() }
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        wait_until("the node to be ready", || self.probe("/readyz").is_ok_and(|passed| passed));
    }

    /// Whether the HTTP port answers 200 for `path`.
    pub fn probe(&self, path: &str) -> io::Result<bool> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.ports.http))?;
        stream.set_read_timeout(Some(super::PATIENCE))?;
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        Ok(response.split(' ').nth(1) == Some("200"))
    }

    #[track_caller]
    pub fn plain_client(&self) -> Client {
        Client::connect(self.ports.plain)
    }

    #[track_caller]
    pub fn cluster_client(&self) -> Client {
        Client::connect(self.ports.cluster)
    }

    /// Runs `hotslot ctl` against this node.
    #[track_caller]
    pub fn ctl(&self, arguments: &str) -> Outcome {
        run(&format!("ctl --addr {} {arguments}", self.ports.grpc_address()))
    }

    /// Waits until `ctl status --json` meets the condition, and gives it.
    #[track_caller]
    pub fn wait_for_status(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let status = || serde_json::from_str(&self.ctl("status --json").stdout).ok();
        wait_for("the status", || status().filter(&holds))
    }
}

/// Primaries that are all seeds. They own the slots in the order of `nodes`.
pub struct Cluster {
    pub nodes: Vec<Node>,
    /// The flags that make a node join.
    pub flags: String,
}

impl Cluster {
    /// Starts a cluster whose nodes also get these flags, and waits until all are ready.
    #[track_caller]
    pub fn start(primaries: usize, flags: &str) -> Self {
        let cluster = Self::spawn(&Ports::reserve_run(primaries), |_| flags.into());
        cluster.nodes.iter().for_each(Node::wait_until_ready);
        cluster
    }

    /// Starts a node on each of `ports`, with the flags for its index, without waiting.
    pub fn spawn(ports: &[Ports], own_flags: impl Fn(usize) -> String) -> Self {
        let flags = Self::flags(ports);
        let spawn = |(index, ports)| Node::spawn(ports, &format!("{flags} {}", own_flags(index)));
        Self { nodes: ports.iter().enumerate().map(spawn).collect(), flags }
    }

    /// The flags of a cluster with a primary on each of `ports`.
    pub fn flags(ports: &[Ports]) -> String {
        let seeds: Vec<_> = ports.iter().map(Ports::grpc_address).collect();
        format!("--seeds {} --primaries {}", seeds.join(","), ports.len())
    }
}

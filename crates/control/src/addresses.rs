//! Where a node listens, as it announces it to the cluster.

use serde::{Deserialize, Serialize};

/// The longest DNS name.
const MAX_HOST_BYTES: usize = 253;

/// Where a node listens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Addresses {
    /// The name or IP address by which other nodes, and clients on their network, reach it.
    pub host: String,
    /// The port for any Redis client.
    pub plain_port: u16,
    /// The port for cluster-aware clients.
    pub cluster_port: u16,
    /// The port for other nodes and admin tools.
    pub grpc_port: u16,
    /// The port of the health probes.
    pub http_port: u16,
    /// How clients outside that network reach it, if they do.
    pub external: Option<ExternalAddresses>,
}

/// How clients outside the nodes' network, such as on a Docker host, reach a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ExternalAddresses {
    /// The name or IP address that they dial.
    pub host: String,
    /// The port for cluster-aware clients. The plain port never redirects, so it needs no entry.
    pub cluster_port: u16,
}

impl Addresses {
    /// The `HOST:PORT` of the gRPC port.
    pub fn grpc(&self) -> String {
        host_port(&self.host, self.grpc_port)
    }

    /// Whether both lead to the same gRPC port, where only one node can listen.
    pub(crate) fn same_grpc(&self, other: &Self) -> bool {
        self.grpc_port == other.grpc_port && self.host == other.host
    }

    /// Finds a host that is no name or IP address, and so must not reach a redirect or a log.
    pub(crate) fn invalid_host(&self) -> Option<&str> {
        let hosts = [Some(&self.host), self.external.as_ref().map(|external| &external.host)];
        hosts.into_iter().flatten().map(String::as_str).find(|host| !is_host(host))
    }
}

/// Joins a host and a port, with brackets around an IPv6 address.
pub fn host_port(host: &str, port: impl Into<u32>) -> String {
    let port = port.into();
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Whether `address` has the form `HOST:PORT`.
pub(crate) fn is_host_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| {
        let host = match host.strip_prefix('[') {
            Some(bracketed) => bracketed.strip_suffix(']'),
            None => Some(host).filter(|host| !host.contains(':')),
        };
        host.is_some_and(is_host) && port.parse::<u16>().is_ok_and(|port| port > 0)
    })
}

fn is_host(host: &str) -> bool {
    (1..=MAX_HOST_BYTES).contains(&host.len())
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognises_addresses() {
        for good in ["node-1.cache:8379", "10.0.0.1:1", &host_port("::1", 8379u16)] {
            assert!(is_host_port(good), "{good}");
        }
        for bad in ["", "node", ":1", "node:0", "node:65536", "::1:1", "[::1:1", "a b:1", "a/b:1"] {
            assert!(!is_host_port(bad), "{bad}");
        }
    }
}

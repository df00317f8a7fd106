//! The cluster as clients are told of it, and where a slot's requests belong.

use std::fmt;
use std::ops::RangeInclusive;

use hotslot_store::SLOTS;

use crate::error::{Error, Outcome};

/// The listener that took a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// For any Redis client. It looks like a standalone server.
    Plain,
    /// For cluster-aware clients on the nodes' own network.
    Cluster,
    /// For cluster-aware clients outside it, who are given other addresses.
    External,
}

impl Port {
    /// What HELLO and INFO say that the server is.
    pub(crate) fn mode(self) -> &'static str {
        if self == Self::Plain { "standalone" } else { "cluster" }
    }
}

/// Where a client reaches a cluster port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// A name or an IP address.
    pub host: String,
    /// The port.
    pub port: u16,
}

impl fmt::Display for Endpoint {
    /// As in a redirect, where even an IPv6 address has no brackets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// A node of the cluster.
#[derive(Clone, Debug)]
pub struct Peer {
    /// Forty hexadecimal digits.
    pub id: String,
    /// Its cluster port.
    pub internal: Endpoint,
    /// Its external port, if it has one.
    pub external: Option<Endpoint>,
    /// Its gRPC port.
    pub grpc_port: u16,
    /// Whether the control plane hears from it.
    pub is_up: bool,
    /// Its group, unless it is a spare.
    pub group: Option<u16>,
    /// The highest epoch of its slots.
    pub epoch: u64,
    /// The slots that it serves, in order.
    pub slots: Vec<RangeInclusive<u16>>,
}

impl Peer {
    /// The address to give to a client of `port`.
    pub(crate) fn endpoint(&self, port: Port) -> &Endpoint {
        self.external.as_ref().filter(|_| port == Port::External).unwrap_or(&self.internal)
    }
}

/// The nodes and their slots.
#[derive(Debug)]
pub struct Topology {
    pub(crate) my_id: String,
    pub(crate) peers: Vec<Peer>,
    /// A bit for each slot that this node serves.
    mine: [u64; SLOTS as usize / 64],
}

impl Default for Topology {
    fn default() -> Self {
        Self::new(String::new(), Vec::new())
    }
}

impl Topology {
    /// The cluster of `peers`, as seen by the one with `my_id`.
    pub fn new(my_id: String, peers: Vec<Peer>) -> Self {
        let mut mine = [0; SLOTS as usize / 64];
        let ranges = peers.iter().filter(|peer| peer.id == my_id).flat_map(|peer| &peer.slots);
        for slot in ranges.cloned().flatten().map(usize::from) {
            mine[slot / 64] |= 1 << (slot % 64);
        }
        Self { my_id, peers, mine }
    }

    #[inline]
    pub(crate) fn is_mine(&self, slot: u16) -> bool {
        let slot = usize::from(slot % SLOTS);
        self.mine[slot / 64] & 1 << (slot % 64) != 0
    }

    pub(crate) fn owner(&self, slot: u16) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.slots.iter().any(|range| range.contains(&slot)))
    }

    /// Checks that a request of a client of `port` for `slots` is this node's to serve.
    #[inline]
    pub(crate) fn route(&self, port: Port, mut slots: impl Iterator<Item = u16>) -> Outcome {
        const CROSS_SLOT: Error =
            Error::new("CROSSSLOT Keys in request don't hash to the same slot");
        let Some(first) = slots.next() else { return Ok(()) };
        let foreign = match port {
            Port::Plain => [first].into_iter().chain(slots).find(|&slot| !self.is_mine(slot)),
            _ if slots.any(|slot| slot != first) => return Err(CROSS_SLOT),
            _ => Some(first).filter(|&slot| !self.is_mine(slot)),
        };
        foreign.map_or(Ok(()), |slot| Err(self.redirect(port, slot)))
    }

    #[cold]
    fn redirect(&self, port: Port, slot: u16) -> Error {
        match (self.owner(slot), port) {
            (None, _) => Error::new("CLUSTERDOWN The cluster has not formed yet"),
            (Some(owner), Port::Plain) => Error::from(format!(
                "ERR this key is on another node; use a cluster client and the cluster port, {}",
                owner.internal
            )),
            (Some(owner), _) => format!("MOVED {slot} {}", owner.endpoint(port)).into(),
        }
    }
}

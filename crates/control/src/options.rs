//! What a node tells its control plane.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;

use crate::addresses::is_host_port;
use crate::{Addresses, Error, Load, MAX_MEMBERS, Relay, Shape, Survey};

/// Gives the current password, or `None` if there is none. It is asked on every call.
pub type PasswordSource = Arc<dyn Fn() -> Option<Vec<u8>> + Send + Sync>;

/// Tells how full the node is. It is asked for every heartbeat, and must not block for long.
pub type LoadSource = Arc<dyn Fn() -> Load + Send + Sync>;

/// Takes the channel and the message of what another node's client has published.
pub type MessageSink = Arc<dyn Fn(&[u8], &[u8]) + Send + Sync>;

/// How to start a [`ControlPlane`](crate::ControlPlane).
#[derive(Clone)]
pub struct Options {
    /// What this node announces.
    pub addresses: Addresses,
    /// The `HOST:GRPC_PORT` of some nodes of the cluster. With none, the node is a cluster alone.
    pub seeds: Vec<String>,
    /// The size of the cluster to form.
    pub shape: Shape,
    /// Where the node's ID, the map and Raft's log are kept. With none, they stay in memory.
    pub dir: Option<PathBuf>,
    /// The password that calls to this node need, and that it sends to others.
    pub password: PasswordSource,
    /// What heartbeats report.
    pub load: LoadSource,
    /// Where this node's published messages wait for the other nodes.
    pub relay: Arc<Relay>,
    /// Where the other nodes' messages go.
    pub deliver: MessageSink,
    /// Where surveys of the node's keys go. No more than four exist at a time.
    pub surveys: UnboundedSender<Survey>,
}

impl Shape {
    /// Checks the values of `--primaries` and `--replicas`.
    pub fn new(primaries: u32, replicas: u32) -> Result<Self, Error> {
        let problem = match u16::try_from(primaries) {
            _ if replicas > 0 => "--replicas must be 0: this version has no replication".to_owned(),
            Ok(primaries) if (1..=MAX_MEMBERS).contains(&primaries.into()) => {
                return Ok(Self { primaries, replicas: 0 });
            }
            _ => format!("--primaries must be from 1 to {MAX_MEMBERS}"),
        };
        Err(Error::Options(problem))
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        Shape::new(self.shape.primaries.into(), self.shape.replicas.into())?;
        let problem = if self.shape.nodes() > 1 && self.seeds.is_empty() {
            format!("--primaries {} needs --seeds to find the other nodes", self.shape.primaries)
        } else if let Some(seed) = self.seeds.iter().find(|seed| !is_host_port(seed)) {
            format!("the seed {seed:?} is not HOST:GRPC_PORT")
        } else if let Some(host) = self.addresses.invalid_host() {
            format!("cannot announce {host:?}: it is not a host name or an IP address")
        } else {
            return Ok(());
        };
        Err(Error::Options(problem))
    }
}

//! The control plane of a hotslot cluster: who is in it, and who owns each slot.
//!
//! Every decision is a pure function, with no socket and no clock:
//!
//! - `map` is the [`ClusterMap`] and the changes that it takes.
//! - `reconcile` picks the leader's next step from the map and the heartbeats.
//! - `formation` says what a node should do when it finds no leader.
//!
//! Around them, `discovery` and `leader` are the two loops that a node alternates between, `raft`
//! replicates the map, `store` keeps it, and `server` and `client` speak gRPC. `relay` carries
//! published messages over the same port, and `survey` finds what the memory goes to.

mod addresses;
mod auth;
mod client;
mod contacts;
mod discovery;
mod error;
#[cfg(test)]
mod fixtures;
mod formation;
mod id;
mod known;
mod leader;
mod map;
mod options;
mod plane;
mod raft;
mod reconcile;
mod relay;
mod server;
mod status;
mod store;
mod survey;
mod wire;

pub use hotslot_proto::v1 as proto;

pub use addresses::{Addresses, ExternalAddresses, host_port};
pub use client::{AdminClient, admin_client, describe_failure, is_serving};
pub use error::Error;
pub use id::{ClusterId, Id, InvalidId, NodeId};
pub use map::{
    ClusterMap, Generation, Group, GroupId, MAX_MEMBERS, Member, SLOT_COUNT, Shape, SlotRange,
};
pub use options::{LoadSource, MessageSink, Options, PasswordSource};
pub use plane::ControlPlane;
pub use proto::Load;
pub use relay::Relay;
pub use survey::{SeenKey, Survey};

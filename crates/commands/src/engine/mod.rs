//! From a connection's bytes to the commands' functions, and what those can reach.
//!
//! A [`Server`] is shared by all cores, a [`Core`] belongs to one thread, and a [`Connection`] to
//! one client. A command sees them through its [`Context`].

mod activity;
mod batch;
mod blocking;
mod client;
mod connection;
mod context;
mod dispatch;
mod limits;
mod long_reply;
mod mail;
mod modes;
mod observers;
mod pause;
mod server;
mod session;
mod stats;
#[cfg(test)]
mod tests;
mod timing;
mod topology;
mod transaction;

pub(crate) use activity::{Activity, Modes};
pub(crate) use blocking::Block;
pub use client::Client;
pub use connection::{Connection, Wait};
pub(crate) use context::Context;
pub(crate) use long_reply::{Lister, PIECE_BYTES};
pub(crate) use observers::{Audience, Tracker, TrackingMode};
pub use server::{Core, Host, Server, Usage};
use session::Session;
pub(crate) use stats::{CommandStats, Histogram, Tally};
pub use topology::{Endpoint, Peer, Port, Topology};

//! From a connection's bytes to the commands' functions, and what those can reach.
//!
//! A [`Server`] is shared by all cores, a [`Core`] belongs to one thread, and a [`Connection`] to
//! one client. A command sees them through its [`Context`].

mod batch;
mod client;
mod connection;
mod context;
mod dispatch;
mod observers;
mod server;
mod session;
mod stats;
mod timing;
mod topology;

pub use client::Client;
pub use connection::{Connection, Wait};
pub(crate) use context::{Block, Context};
pub use server::{Core, Host, Server, Usage};
pub(crate) use stats::{CommandStats, Histogram, Tally};
pub use topology::{Endpoint, Peer, Port, Topology};

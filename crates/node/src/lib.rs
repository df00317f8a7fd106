//! The cores, connections and ports of a hotslot node.
//!
//! Each core is a thread with a tokio runtime of its own, and serves its connections and the upkeep
//! of its shards. The control plane and HTTP run on the runtime that calls [`Node::start`], so that
//! client load cannot starve a heartbeat.

mod backlog;
mod cores;
mod driver;
mod fiber;
mod host;
mod http;
mod listeners;
mod membership;
mod node;
mod survey;

pub use node::{Error, Node};

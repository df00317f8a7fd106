//! The state of a connection.

mod client;
mod flow;
mod handshake;
#[cfg(test)]
mod tests;
mod tracking;

pub(super) use handshake::REDIS_VERSION;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "connection",
    acl: Acl::CONNECTION,
    commands: &[handshake::COMMANDS, client::COMMANDS, flow::COMMANDS, tracking::COMMANDS],
};

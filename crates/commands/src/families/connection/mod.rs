//! The state of a connection.

mod client;
mod handshake;
#[cfg(test)]
mod tests;

pub(super) use handshake::REDIS_VERSION;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "connection",
    acl: Acl::CONNECTION,
    commands: &[handshake::COMMANDS, client::COMMANDS],
};

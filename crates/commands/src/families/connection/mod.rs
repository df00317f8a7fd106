//! The state of a connection.

mod handshake;
#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family =
    Family { group: "connection", acl: Acl::CONNECTION, commands: &[handshake::COMMANDS] };

//! Publishing and subscribing.

mod publish;
mod subscribe;
#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "pubsub",
    acl: Acl::empty(),
    commands: &[subscribe::COMMANDS, publish::COMMANDS],
};

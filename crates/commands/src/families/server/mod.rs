//! The node itself: its settings, its commands, its memory and its timings.

mod access;
mod command;
mod config;
mod docs;
mod durability;
mod info;
mod latency;
mod lifecycle;
mod memory;
mod slowlog;
#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "server",
    acl: Acl::empty(),
    commands: &[
        access::COMMANDS,
        command::COMMANDS,
        config::COMMANDS,
        durability::COMMANDS,
        info::COMMANDS,
        latency::COMMANDS,
        lifecycle::COMMANDS,
        memory::COMMANDS,
        slowlog::COMMANDS,
    ],
};

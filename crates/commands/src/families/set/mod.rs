//! Sets: their members, and what several sets have in common or apart.

mod combine;
mod get;
#[cfg(test)]
mod tests;
mod write;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "set",
    acl: Acl::SET,
    commands: &[get::COMMANDS, write::COMMANDS, combine::COMMANDS],
};

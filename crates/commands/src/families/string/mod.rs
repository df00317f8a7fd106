//! Strings: whole values, parts of them, and counters.

mod bounded;
mod counter;
mod get;
mod lcs;
mod range;
mod set;
#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "string",
    acl: Acl::STRING,
    commands: &[
        get::COMMANDS,
        set::COMMANDS,
        range::COMMANDS,
        counter::COMMANDS,
        bounded::COMMANDS,
        lcs::COMMANDS,
    ],
};

//! Commands for keys of any type, and for whole databases.

mod database;
mod dump;
mod expire;
mod manage;
mod object;
mod scan;
mod sort;
#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "generic",
    acl: Acl::KEYSPACE,
    commands: &[
        manage::COMMANDS,
        expire::COMMANDS,
        object::COMMANDS,
        scan::COMMANDS,
        sort::COMMANDS,
        database::COMMANDS,
        dump::COMMANDS,
    ],
};

//! Places on the Earth, kept in a sorted set whose scores are geohashes.

mod earth;
mod grid;
mod places;
mod query;
mod search;
mod shape;
#[cfg(test)]
mod tests;
mod wire;

use crate::prelude::*;

pub(super) const FAMILY: Family =
    Family { group: "geo", acl: Acl::GEO, commands: &[places::COMMANDS, search::COMMANDS] };

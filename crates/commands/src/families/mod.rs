//! The commands, with a folder for each family.

mod cluster;
mod connection;
mod hash;
mod key;
mod set;
mod string;

use crate::table::Family;

pub(crate) const FAMILIES: &[Family] =
    &[cluster::FAMILY, connection::FAMILY, hash::FAMILY, key::FAMILY, set::FAMILY, string::FAMILY];

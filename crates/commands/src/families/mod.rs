//! The commands, with a folder for each family.

mod cluster;
mod connection;
mod key;
mod string;

use crate::table::Family;

pub(crate) const FAMILIES: &[Family] =
    &[cluster::FAMILY, connection::FAMILY, key::FAMILY, string::FAMILY];

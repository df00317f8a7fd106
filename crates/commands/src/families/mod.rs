//! The commands, with a folder for each family.

mod bitmap;
mod cluster;
mod connection;
mod hash;
mod hyperloglog;
mod key;
mod list;
pub(crate) mod scripting;
mod server;
mod set;
mod stream;
mod string;

use crate::table::Family;

pub(crate) const FAMILIES: &[Family] = &[
    bitmap::FAMILY,
    cluster::FAMILY,
    connection::FAMILY,
    hash::FAMILY,
    hyperloglog::FAMILY,
    key::FAMILY,
    list::FAMILY,
    scripting::FAMILY,
    server::FAMILY,
    set::FAMILY,
    stream::FAMILY,
    string::FAMILY,
];

//! The commands, with a folder for each family.

mod bitmap;
mod cluster;
mod connection;
mod geo;
mod hash;
mod hyperloglog;
mod key;
mod list;
mod pubsub;
pub(crate) mod scripting;
mod server;
mod set;
mod sorted_set;
mod stream;
mod string;
mod transaction;

use crate::table::Family;

pub(crate) const FAMILIES: &[Family] = &[
    bitmap::FAMILY,
    cluster::FAMILY,
    connection::FAMILY,
    geo::FAMILY,
    hash::FAMILY,
    hyperloglog::FAMILY,
    key::FAMILY,
    list::FAMILY,
    pubsub::FAMILY,
    scripting::FAMILY,
    server::FAMILY,
    set::FAMILY,
    sorted_set::FAMILY,
    stream::FAMILY,
    string::FAMILY,
    transaction::FAMILY,
];

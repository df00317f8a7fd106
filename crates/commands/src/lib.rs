//! The command table and the commands of hotslot, without sockets.
//!
//! - `families` has a folder of commands for each family. A command is one declaration, one
//!   function and one test there.
//! - `table` is what a declaration says, and the lookup by name.
//! - `engine` takes a [`Connection`]'s bytes to those functions: it batches, prefetches, routes and
//!   takes the shards.
//! - `text` reads arguments.

mod engine;
mod error;
mod families;
mod table;
#[cfg(test)]
mod testing;
mod text;

pub use engine::{
    Client, Connection, Core, Endpoint, Host, Peer, Port, Server, Topology, Usage, Wait,
};

/// What every command family imports.
mod prelude {
    pub(crate) use hotslot_collections::Kind;
    pub(crate) use hotslot_resp::Reply;
    pub(crate) use hotslot_store::{Class, Deadline, Event, Value};

    pub(crate) use crate::engine::Context;
    pub(crate) use crate::error::{Error, Outcome};
    pub(crate) use crate::table::{
        Acl, Args, Command, Family, Flags, KeyUse, Keys, Merge, Scope, Spread,
    };
    pub(crate) use crate::text::{self, Words, upper};
}

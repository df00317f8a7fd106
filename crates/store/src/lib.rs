//! Slots, tables, entries, expiry and eviction. No sockets, and time is an argument.
//!
//! ```text
//! Store ── Shard ── Database ─┬─ Tables: slot ── Segment ── Cell ─┐
//!          (a lock)           └─ Heap:   Entry ◄──────────────────┘
//! ```
//!
//! Commands reach all this through a [`Keyspace`], which holds the shards that they need.

mod background;
mod budget;
mod bytes;
mod change;
mod database;
mod door;
mod entry;
mod eviction;
mod expiry;
mod frames;
mod frozen;
mod heap;
mod key;
mod keyspace;
mod objects;
mod room;
mod shard;
mod slot;
mod store;
mod table;
mod value;

pub use change::{Change, Class, Event, Interest, InterestGuard, Observer, Upheaval};
pub use entry::Entry;
pub use eviction::{Policy, Rank};
pub use frozen::Frozen;
pub use key::{Key, ShardSet, make_repeatable};
pub use keyspace::{Deadline, Editor, Keyspace, Prefetch, Readiness};
pub use room::{Credit, Room};
pub use shard::{DatabaseSize, Memory, Stats};
pub use slot::{SLOTS, slot_of};
pub use store::Store;
pub use value::{Refusal, Shared, Text, Value};

/// How many numbered databases there are.
pub const DATABASES: u8 = 16;

//! How the store tells of changes, to WATCH, blocked clients, keyspace events and tracking.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Keyspace;

/// The classes of `notify-keyspace-events`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Commands that work on any type: `g`.
    Generic,
    /// `$`.
    String,
    /// `l`.
    List,
    /// `s`.
    Set,
    /// `h`.
    Hash,
    /// `z`.
    SortedSet,
    /// `t`.
    Stream,
    /// `x`.
    Expired,
    /// `e`.
    Evicted,
    /// A key was created: `n`. The event of the write itself follows.
    New,
    /// A read found no key: `m`. Nothing has changed.
    Miss,
    /// A change that has no keyspace event.
    Unannounced,
}

/// What happened to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Its class.
    pub class: Class,
    /// Its name as a keyspace event.
    pub name: &'static str,
    /// Whether it concerns only a value's bookkeeping, which WATCH and cached copies ignore.
    pub is_bookkeeping: bool,
}

impl Event {
    /// A key was deleted, or lost its last member.
    pub const DEL: Self = Self::new(Class::Generic, "del");
    /// A key was given a deadline.
    pub const EXPIRE: Self = Self::new(Class::Generic, "expire");
    /// A key lost its deadline.
    pub const PERSIST: Self = Self::new(Class::Generic, "persist");
    /// A key passed its deadline.
    pub const EXPIRED: Self = Self::new(Class::Expired, "expired");
    /// Fields of a hash passed their deadline.
    pub const FIELDS_EXPIRED: Self = Self::new(Class::Expired, "hexpired");
    /// A key was evicted.
    pub const EVICTED: Self = Self::new(Class::Evicted, "evicted");
    /// A key was created.
    pub const NEW: Self = Self::new(Class::New, "new");
    /// A read found no key.
    pub const MISS: Self = Self::new(Class::Miss, "keymiss");
    /// A change that has no keyspace event.
    pub const UNANNOUNCED: Self = Self::new(Class::Unannounced, "");

    /// An event of a command.
    pub const fn new(class: Class, name: &'static str) -> Self {
        Self { class, name, is_bookkeeping: false }
    }

    /// The same event, for a change such as that of a stream's consumer groups.
    #[must_use]
    pub const fn bookkeeping(self) -> Self {
        Self { is_bookkeeping: true, ..self }
    }
}

/// An event on one key.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// The key's database.
    pub db: u8,
    /// The key.
    pub key: &'a [u8],
    /// What happened.
    pub event: Event,
    /// The client whose command did it, or 0 for the store's own upkeep.
    pub client_id: u64,
}

/// A change to whole databases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upheaval {
    /// One database, or all, are emptied.
    Flush(Option<u8>),
    /// Two databases trade their contents.
    Swap(u8, u8),
}

/// Hears of changes, with the shards concerned still held. It must not take a shard itself.
pub trait Observer: Send + Sync {
    /// Something happened to a key.
    fn changed(&self, change: Change<'_>);

    /// Whole databases are about to change. `before` holds every shard.
    fn upheaval(&self, upheaval: Upheaval, before: &Keyspace<'_>);
}

/// Counts those who want to hear of changes. While nobody does, a change costs one branch.
#[derive(Clone, Debug, Default)]
pub struct Interest(Arc<AtomicUsize>);

/// Keeps the observer informed while it lives.
#[derive(Debug)]
pub struct InterestGuard(Interest);

impl Interest {
    /// Starts to listen. The changes to a shard that is taken after this call are all heard.
    pub fn hold(&self) -> InterestGuard {
        self.0.fetch_add(1, Ordering::Relaxed);
        InterestGuard(self.clone())
    }

    /// Whether anybody listens.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 0
    }
}

impl Drop for InterestGuard {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Ordering::Relaxed);
    }
}

//! What the store needs from every collection type.

use std::any::Any;

/// The most bytes that a packed form may take. Each type has its own, lower, threshold.
pub const PACKED_MAX_BYTES: usize = 8 * 1024;

/// How many steps of [`Large::prefetch`] lead to a member in the deepest structure.
pub const PREFETCH_STEPS: usize = 3;

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bytes, which also hold numbers, bitmaps and HyperLogLogs.
    String,
    /// A sequence of elements.
    List,
    /// Distinct members.
    Set,
    /// Distinct members ordered by score.
    SortedSet,
    /// Fields with values.
    Hash,
    /// A log of records, with consumer groups.
    Stream,
}

impl Kind {
    /// Every kind, in the order of its discriminant.
    pub const ALL: [Self; 6] =
        [Self::String, Self::List, Self::Set, Self::SortedSet, Self::Hash, Self::Stream];

    /// The name that `TYPE` answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
        }
    }
}

/// One of a collection's two forms, owned or borrowed.
#[derive(Clone, Copy, Debug)]
pub enum Form<P, L> {
    /// Bytes inside the entry. No bytes at all are the empty collection.
    Packed(P),
    /// A structure beside the entry.
    Large(L),
}

/// A collection's large form, as the store sees it.
pub trait Large: Any + Send + Sync {
    /// The bytes that it holds on the heap, itself included. Takes constant time.
    fn heap_bytes(&self) -> usize;

    /// How many members it has.
    fn members(&self) -> usize;

    /// A deep copy.
    fn duplicate(&self) -> Box<dyn Large>;

    /// Loads one level of what finding `member` will need, reading only what earlier steps have
    /// loaded. Taking each step for many members in turn lets their cache misses overlap.
    fn prefetch(&self, _member: &[u8], _step: usize) {}

    /// No member expires before this Unix time. `None` if no member has a deadline.
    fn next_deadline_ms(&self) -> Option<u64> {
        None
    }

    /// Removes about `limit` members whose deadline is before `now_ms`, and returns how many went.
    /// Once none is left to remove, [`Self::next_deadline_ms`] is no longer before `now_ms`.
    fn expire(&mut self, _now_ms: u64, _limit: usize) -> usize {
        0
    }
}

/// A collection that is open for writing.
///
/// The store builds one from an entry, lends it to a command and then takes it apart again. The
/// packed bytes come in a reused buffer, so none of that allocates.
pub trait Collection: Sized {
    /// The type of the keys that hold it.
    const KIND: Kind;

    /// Its large form.
    type Large: Large;

    /// What a read sees, without copying either form.
    type View<'a>: Copy;

    /// Reads a stored form.
    fn view<'a>(form: Form<&'a [u8], &'a Self::Large>) -> Self::View<'a>;

    /// Opens a stored form for writing.
    fn open(form: Form<Vec<u8>, Box<Self::Large>>) -> Self;

    /// The form to store.
    fn close(self) -> Form<Vec<u8>, Box<Self::Large>>;

    /// Whether a write has had any effect since [`Self::open`].
    fn changed(&self) -> bool;

    /// Whether its key should go. An empty stream keeps its key; other empty collections do not.
    fn is_gone(&self) -> bool;

    /// A new, empty collection.
    fn empty() -> Self {
        Self::open(Form::Packed(Vec::new()))
    }

    /// The same, for a caller that is about to add so many members, of at most `bytes` in all.
    fn with_capacity(_members: usize, _bytes: usize) -> Self {
        Self::empty()
    }
}

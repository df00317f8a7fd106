//! A compact hash table of byte strings, each with a payload.
//!
//! ```text
//! hash -- top bits --> directory --> chunk: | index: 4-byte cells | records, end to end |
//!      `- low bits -------------------------------^
//! ```
//!
//! A member costs its bytes, one or two bytes of lengths and about five of index. There is no
//! allocation for each member and no pointer. A chunk holds a few hundred members, and no write
//! touches more than a chunk and its siblings, so growing and shrinking never stall.
//!
//! Until it first exceeds [`ORDERED_MAX_MEMBERS`] short records, a table iterates in the order in
//! which its members were added.

mod chunk;
mod directory;
mod index;
mod record;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::sync::LazyLock;

use fastrand::Rng;
use foldhash::quality::RandomState;

use chunk::{Chunk, Position, Spill};
use directory::{Directory, Part, top_half};
use index::TAG_BITS;
pub use record::Record;
pub(crate) use record::Stored;

/// Up to this many members, with up to 64 bytes each of member and payload, keep their order.
pub const ORDERED_MAX_MEMBERS: usize = 512;

/// A member's hash. All tables of a process share one seed, so a cursor outlives its table.
#[inline]
pub(crate) fn hash_member(member: &[u8]) -> u64 {
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    SEED.hash_one(member)
}

/// Distinct members, each with a payload and perhaps a stamp.
#[derive(Default)]
pub struct Table {
    directory: Directory,
}

impl Clone for Table {
    fn clone(&self) -> Self {
        Self { directory: self.directory.duplicate() }
    }
}

impl Table {
    /// An empty table that grows less often on its way to so many members, of at most `bytes`.
    pub fn with_capacity(members: usize, bytes: usize) -> Self {
        let mut table = Self::default();
        table.directory.edit(0, |chunk| *chunk = Chunk::with_capacity(members, bytes));
        table
    }

    /// How many members it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.directory.members()
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that it holds on the heap, without `size_of::<Table>()`. Takes constant time.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.directory.heap_bytes()
    }

    /// The record of `member`.
    #[inline]
    pub fn get(&self, member: &[u8]) -> Option<Record<'_>> {
        let hash = hash_member(member);
        let (_, found) = self.find(hash, |record| record.member == member);
        found.map(|(_, record)| record)
    }

    /// See [`crate::Large::prefetch`].
    #[inline]
    pub(crate) fn prefetch(&self, member: &[u8], step: usize) {
        let hash = hash_member(member);
        self.chunk(self.directory.route(top_half(hash))).prefetch(hash, step);
    }

    /// Adds `record` unless its member is here. Returns whether it did.
    pub fn add(&mut self, record: Record<'_>) -> bool {
        self.upsert(record.member, |old| old.is_none().then_some((record.payload, record.stamp)))
    }

    /// Shows `decide` the record of `member`, if any, and writes the payload and stamp that it
    /// returns, if any. Returns whether the member was added.
    #[inline]
    pub fn upsert<'a>(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Record<'_>>) -> Option<(&'a [u8], Option<u64>)>,
    ) -> bool {
        let hash = hash_member(member);
        let (part, found) = self.find(hash, |record| record.member == member);
        let (position, old) = found.unzip();
        let Some((payload, stamp)) = decide(old) else { return false };
        let record = Record { member, payload, stamp };
        let keep_order = self.keeps_order();
        self.directory.edit(part, |chunk| match position {
            Some(position) => chunk.replace(position, hash, record, keep_order),
            None => chunk.add(hash, record),
        });
        position.is_none()
    }

    /// Adds `member` or overwrites its record. Returns whether it was added.
    pub fn insert(&mut self, member: &[u8], payload: &[u8]) -> bool {
        self.upsert(member, |_| Some((payload, None)))
    }

    /// Changes the stamp of `member`, if it is here, and returns the one that it had.
    pub fn restamp(&mut self, member: &[u8], stamp: Option<u64>) -> Option<Option<u64>> {
        let hash = hash_member(member);
        let (part, found) = self.find(hash, |record| record.member == member);
        let (position, Record { stamp: old, .. }) = found?;
        let keep_order = self.keeps_order();
        self.directory.edit(part, |chunk| chunk.restamp(position, hash, stamp, keep_order));
        Some(old)
    }

    /// Removes `member`, and returns what `read` makes of its record.
    #[inline]
    pub fn remove<T>(&mut self, member: &[u8], read: impl FnOnce(Record<'_>) -> T) -> Option<T> {
        self.remove_by_hash(hash_member(member), |record| record.member == member, read)
    }

    /// Removes a record that `wanted` accepts. It is shown all with this hash, and a few others.
    #[inline]
    pub(crate) fn remove_by_hash<T>(
        &mut self,
        hash: u64,
        wanted: impl Fn(Record<'_>) -> bool,
        read: impl FnOnce(Record<'_>) -> T,
    ) -> Option<T> {
        let (part, found) = self.find(hash, wanted);
        let (position, record) = found?;
        let result = read(record);
        self.directory.edit(part, |chunk| chunk.remove(position));
        Some(result)
    }

    /// Any record, each with the same chance, in constant expected time.
    pub fn random(&self, rng: &mut Rng) -> Option<Record<'_>> {
        self.pick(rng).map(|(_, _, record)| record)
    }

    /// Removes a record chosen like [`Self::random`], and returns what `read` makes of it.
    pub fn pop<T>(&mut self, rng: &mut Rng, read: impl FnOnce(Record<'_>) -> T) -> Option<T> {
        let (part, position, record) = self.pick(rng)?;
        let result = read(record);
        self.directory.edit(part, |chunk| chunk.remove(position));
        Some(result)
    }

    /// Every record.
    #[inline]
    pub fn iter(&self) -> Records<'_> {
        Records { run: &[], spills: &[], parts: self.directory.parts().iter() }
    }

    /// Visits about `count` records and returns the cursor to go on from. A scan starts and ends
    /// at cursor 0, and visits at least once each member that is here all the while.
    pub fn scan<'a>(&'a self, cursor: u64, count: usize, mut visit: impl FnMut(Record<'a>)) -> u64 {
        let mut cursor = Cursor::unpack(cursor);
        let mut budget = count.max(1);
        while budget > 0 {
            let part = &self.directory.parts()[self.directory.route(cursor.start)];
            // After a split the range narrows to the first half. After a merge it must not widen,
            // because the rest of the chunk has not been seen even below the tag.
            cursor.depth = cursor.depth.max(part.depth());
            if let Some(tag) = part.chunk.scan(cursor.tag, &mut budget, &mut visit) {
                return Cursor { tag, ..cursor }.pack();
            }
            let last = cursor.start | u32::MAX >> cursor.depth;
            let Some(start) = last.checked_add(1) else { return 0 };
            cursor = Cursor { start, depth: 0, tag: 0 };
        }
        cursor.pack()
    }

    /// Keeping the order costs a move of the chunk when a record changes its size.
    fn keeps_order(&self) -> bool {
        self.len() <= ORDERED_MAX_MEMBERS
    }

    #[inline]
    fn chunk(&self, part: usize) -> &Chunk {
        &self.directory.parts()[part].chunk
    }

    /// The part that owns `hash`, and the record in it that `wanted` accepts.
    #[inline]
    fn find(
        &self,
        hash: u64,
        wanted: impl Fn(Record<'_>) -> bool,
    ) -> (usize, Option<(Position, Record<'_>)>) {
        let part = self.directory.route(top_half(hash));
        (part, self.chunk(part).find(hash, wanted))
    }

    /// Tries positions until one is in use. Every chunk is taken to be as wide as the widest, so
    /// that the members of a small one are not favoured.
    fn pick(&self, rng: &mut Rng) -> Option<(usize, Position, Record<'_>)> {
        if self.is_empty() {
            return None;
        }
        loop {
            let part = rng.usize(..self.directory.parts().len());
            let position = Position(rng.usize(..self.directory.width()));
            if let Some(record) = self.chunk(part).get(position) {
                return Some((part, position, record));
            }
        }
    }
}

/// How far a scan has come. It has 52 bits, so clients that hold it in a double keep it exact.
///
/// ```text
/// | start: 32 bits | depth: 5 | tag: 15 |
/// ```
///
/// Hashes whose top half is below `start` are done. So are those from there on that share its
/// first `depth` bits and have a tag below `tag`.
#[derive(Clone, Copy)]
struct Cursor {
    start: u32,
    depth: u8,
    tag: u32,
}

impl Cursor {
    const DEPTH_BITS: u32 = 5;

    fn pack(self) -> u64 {
        let range = u64::from(self.start) << Self::DEPTH_BITS | u64::from(self.depth);
        range << TAG_BITS | u64::from(self.tag)
    }

    fn unpack(cursor: u64) -> Self {
        let range = cursor >> TAG_BITS;
        Self {
            start: (range >> Self::DEPTH_BITS) as u32,
            depth: (range % (1 << Self::DEPTH_BITS)) as u8,
            tag: (cursor % (1 << TAG_BITS)) as u32,
        }
    }
}

/// An iterator over records, which reads memory front to back.
#[derive(Clone)]
pub struct Records<'a> {
    run: &'a [u8],
    spills: &'a [Spill],
    parts: std::slice::Iter<'a, Part>,
}

impl<'a> Records<'a> {
    /// The records in `run`, none of which is spilled.
    #[inline]
    pub(crate) fn of_run(run: &'a [u8]) -> Self {
        Self { run, spills: &[], parts: [].iter() }
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        loop {
            while self.run.is_empty() {
                (self.run, self.spills) = self.parts.next()?.chunk.contents();
            }
            match Stored::read(&mut self.run) {
                Stored::Inline(record) => return Some(record),
                Stored::Spilled(number) => return Some(self.spills[number].record()),
                Stored::Dead => {}
            }
        }
    }
}

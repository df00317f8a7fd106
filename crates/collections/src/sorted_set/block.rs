//! Members in order, in one buffer: a whole packed set, or one leaf of a large one.
//!
//! ```text
//! | names | scores: n × f64 | starts: n × u16 | tags: n × u8 | n: u16 |
//! ```
//!
//! A member costs 11 bytes beyond its name. Each column serves one kind of search: scores are
//! bisected, starts lead from a position to a name, and tags, which are one byte of a name's hash,
//! are scanned 32 at a time to find a member. The last name ends where the scores begin, so a
//! block of one member holds a name of any length. A block of none has no bytes.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;

use super::{Cut, Scored};
use crate::cache::prefetch_item;

/// The most bytes of a block with several members. It is a size class.
pub(super) const BLOCK_MAX_BYTES: usize = 3072;

/// The bytes of each column's cells, in their order after the names.
const CELL_BYTES: [usize; 3] = [size_of::<f64>(), size_of::<u16>(), size_of::<u8>()];
const ROW_BYTES: usize = CELL_BYTES[0] + CELL_BYTES[1] + CELL_BYTES[2];
const COUNT_BYTES: usize = size_of::<u16>();

/// A name's tag. It needs no secret seed: names that collide slow down only their own block.
#[inline]
pub(super) fn tag(name: &[u8]) -> u8 {
    (FixedState::default().hash_one(name) >> 56) as u8
}

/// The bytes that a member adds to a block.
#[inline]
pub(super) fn member_bytes(name: &[u8]) -> usize {
    name.len() + ROW_BYTES
}

/// The bytes of a block whose members add up to `members_bytes`.
#[inline]
pub(super) fn total_bytes(members_bytes: usize) -> usize {
    members_bytes + COUNT_BYTES
}

/// Loads the last three cache lines of a block, which hold its tags unless its names are tiny.
#[inline]
pub(super) fn prefetch_tags(bytes: &[u8]) {
    (0..3).for_each(|line| prefetch_item(bytes, bytes.len().saturating_sub(1 + 64 * line)));
}

/// A block's columns.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block<'a> {
    names: &'a [u8],
    scores: &'a [[u8; 8]],
    starts: &'a [[u8; 2]],
    tags: &'a [u8],
}

impl<'a> Block<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let Some((rest, &len)) = bytes.split_last_chunk() else { return Self::default() };
        let len = usize::from(u16::from_le_bytes(len));
        let (names, rest) = rest.split_at(rest.len() - len * ROW_BYTES);
        let (scores, rest) = rest.split_at(len * CELL_BYTES[0]);
        let (starts, tags) = rest.split_at(len * CELL_BYTES[1]);
        Self { names, scores: scores.as_chunks().0, starts: starts.as_chunks().0, tags }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    /// The sum of its members' [`member_bytes`].
    #[inline]
    pub fn members_bytes(&self) -> usize {
        self.names.len() + self.len() * ROW_BYTES
    }

    /// Whether it may take members of `members_bytes` more.
    #[inline]
    pub fn has_room(&self, members_bytes: usize) -> bool {
        total_bytes(self.members_bytes() + members_bytes) <= BLOCK_MAX_BYTES
    }

    #[inline]
    pub fn score(&self, at: usize) -> f64 {
        f64::from_le_bytes(self.scores[at])
    }

    #[inline]
    pub fn name(&self, at: usize) -> &'a [u8] {
        &self.names[self.start(at)..self.start(at + 1)]
    }

    #[inline]
    pub fn get(&self, at: usize) -> Scored<'a> {
        (self.name(at), self.score(at))
    }

    #[inline]
    pub fn tags(&self) -> &'a [u8] {
        self.tags
    }

    pub fn range(self, positions: Range<usize>) -> impl Iterator<Item = Scored<'a>> + Clone {
        positions.map(move |at| self.get(at))
    }

    pub fn iter(self) -> impl Iterator<Item = Scored<'a>> + Clone {
        self.range(0..self.len())
    }

    /// The positions of the members that have `tag`.
    #[inline]
    pub fn tagged(&self, tag: u8) -> impl Iterator<Item = usize> + use<'a> {
        memchr::memchr_iter(tag, self.tags)
    }

    /// Loads the names and scores of the members that have `tag`.
    #[inline]
    pub fn prefetch_tagged(&self, tag: u8) {
        for at in self.tagged(tag) {
            prefetch_item(self.scores, at);
            prefetch_item(self.names, self.start(at));
        }
    }

    /// The position of `name`, whose tag is `tag`.
    #[inline]
    pub fn find(&self, name: &[u8], tag: u8) -> Option<usize> {
        self.tagged(tag).find(|&at| self.name(at) == name)
    }

    /// How many members come before `cut`.
    #[inline]
    pub fn rank_at(&self, cut: Cut<'_>) -> usize {
        self.scores.partition_point(|cell| {
            cut.follows(f64::from_le_bytes(*cell), || {
                self.name(self.scores.element_offset(cell).expect("the cell is in its column"))
            })
        })
    }

    #[inline]
    fn start(&self, at: usize) -> usize {
        self.starts.get(at).map_or(self.names.len(), |&cell| usize::from(u16::from_le_bytes(cell)))
    }
}

/// Where the columns of a block lie.
#[derive(Clone, Copy)]
struct Layout {
    names_bytes: usize,
    len: usize,
}

impl Layout {
    fn of(block: &Block<'_>) -> Self {
        Self { names_bytes: block.names.len(), len: block.len() }
    }

    /// The offsets of the score, the start and the tag at position `at`.
    fn row(self, at: usize) -> [usize; 3] {
        let starts = self.names_bytes + self.len * CELL_BYTES[0];
        let tags = starts + self.len * CELL_BYTES[1];
        [self.names_bytes + at * CELL_BYTES[0], starts + at * CELL_BYTES[1], tags + at]
    }

    fn bytes(self) -> usize {
        if self.len == 0 { 0 } else { total_bytes(self.names_bytes + self.len * ROW_BYTES) }
    }

    fn write_member(self, bytes: &mut [u8], at: usize, start: usize, (name, score): Scored<'_>) {
        let [score_at, start_at, tag_at] = self.row(at);
        bytes[start..][..name.len()].copy_from_slice(name);
        // Adding zero turns -0 into 0, as Redis does in a small set.
        bytes[score_at..][..CELL_BYTES[0]].copy_from_slice(&(score + 0.0).to_le_bytes());
        bytes[start_at..][..CELL_BYTES[1]].copy_from_slice(&(start as u16).to_le_bytes());
        bytes[tag_at] = tag(name);
    }

    fn write_count(self, bytes: &mut [u8]) {
        if let Some(count) = bytes.last_chunk_mut() {
            *count = (self.len as u16).to_le_bytes();
        }
    }

    /// Adds `shift`, which wraps around to subtract, to the starts at `positions`.
    fn shift_starts(self, bytes: &mut [u8], positions: Range<usize>, shift: u16) {
        for cell in
            bytes[self.row(positions.start)[1]..self.row(positions.end)[1]].as_chunks_mut().0
        {
            *cell = u16::from_le_bytes(*cell).wrapping_add(shift).to_le_bytes();
        }
    }
}

/// A new block of `members`, which are in order and fit in one.
pub(super) fn build<'a>(members: impl Iterator<Item = Scored<'a>> + Clone) -> Vec<u8> {
    let mut layout = Layout { names_bytes: 0, len: 0 };
    for (name, _) in members.clone() {
        layout = Layout { names_bytes: layout.names_bytes + name.len(), len: layout.len + 1 };
    }
    let mut bytes = Vec::new();
    crate::heap::grow(&mut bytes, layout.bytes());
    bytes.resize(layout.bytes(), 0);
    let mut start = 0;
    for (at, member) in members.enumerate() {
        layout.write_member(&mut bytes, at, start, member);
        start += member.0.len();
    }
    layout.write_count(&mut bytes);
    bytes
}

/// Adds `member` at position `at` of a block that has room.
pub(super) fn insert(bytes: &mut Vec<u8>, at: usize, member: Scored<'_>) {
    let block = Block::new(bytes);
    let (old, start, name_bytes) = (Layout::of(&block), block.start(at), member.0.len());
    let new = Layout { names_bytes: old.names_bytes + name_bytes, len: old.len + 1 };
    crate::heap::grow(bytes, new.bytes() - old.bytes());
    bytes.resize(new.bytes(), 0);
    // Each stretch runs from the gap in one column to the gap in the next.
    let (from, to) = (old.row(at), new.row(at + 1));
    bytes.copy_within(from[2]..old.row(old.len)[2], to[2]);
    bytes.copy_within(from[1]..from[2], to[1]);
    bytes.copy_within(from[0]..from[1], to[0]);
    bytes.copy_within(start..from[0], start + name_bytes);
    new.shift_starts(bytes, at + 1..new.len, name_bytes as u16);
    new.write_member(bytes, at, start, member);
    new.write_count(bytes);
}

/// Removes the members at `positions`.
pub(super) fn remove(bytes: &mut Vec<u8>, positions: Range<usize>) {
    let block = Block::new(bytes);
    let names = block.start(positions.start)..block.start(positions.end);
    let old = Layout::of(&block);
    let new = Layout { names_bytes: old.names_bytes - names.len(), len: old.len - positions.len() };
    let (gap, from, to) =
        (old.row(positions.start), old.row(positions.end), new.row(positions.start));
    bytes.copy_within(names.end..gap[0], names.start);
    bytes.copy_within(from[0]..gap[1], to[0]);
    bytes.copy_within(from[1]..gap[2], to[1]);
    bytes.copy_within(from[2]..old.row(old.len)[2], to[2]);
    new.shift_starts(bytes, positions.start..new.len, (names.len() as u16).wrapping_neg());
    bytes.truncate(new.bytes());
    new.write_count(bytes);
}

/// Gives `member`, which is at `from`, its new score, and puts it ahead of the one that is now at
/// `before`. Only the members in between move.
pub(super) fn relocate(bytes: &mut [u8], from: usize, before: usize, member: Scored<'_>) {
    let block = Block::new(bytes);
    let (layout, name_bytes) = (Layout::of(&block), member.0.len());
    let (passed, new_first, to, shift) = if before > from {
        (from + 1..before, from, before - 1, name_bytes.wrapping_neg())
    } else {
        (before..from, before + 1, before, name_bytes)
    };
    let names = block.start(passed.start)..block.start(passed.end);
    let start = if before > from { names.end - name_bytes } else { names.start };
    bytes.copy_within(names.clone(), names.start.wrapping_add(shift));
    let [starts, ends, targets] = [passed.start, passed.end, new_first].map(|at| layout.row(at));
    for column in 0..CELL_BYTES.len() {
        bytes.copy_within(starts[column]..ends[column], targets[column]);
    }
    layout.shift_starts(bytes, new_first..new_first + passed.len(), shift as u16);
    layout.write_member(bytes, to, start, member);
}

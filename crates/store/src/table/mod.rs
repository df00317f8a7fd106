//! The hash tables of one shard's slots in one database.
//!
//! A table knows cells and hashes, not keys. No step touches more than two segments, so nothing
//! stalls however many keys share a slot.

mod cell;
mod directory;
mod resize;
mod row;
mod segment;
mod walk;

use std::collections::BTreeSet;
use std::ops::Range;

pub(crate) use cell::{Cell, tag_of};
use directory::Directory;
use resize::Address;
pub(crate) use row::Row;
pub(crate) use segment::SegmentId;
use segment::{NEVER_MS, Segment};
pub(crate) use walk::Hand;

use crate::heap::{Handle, Heap};

/// What the items of an ordered set take, in B-tree nodes that are two thirds full.
#[inline]
fn set_bytes<T>(set: &BTreeSet<T>) -> usize {
    set.len() * size_of::<T>() * 3 / 2
}

/// A segment, and a time before which nothing in it expires.
pub(crate) type Due = (u64, SegmentId);

/// Where a cell was found. It holds until a cell is inserted or removed, or the table compacted.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub cell: Cell,
    id: SegmentId,
    segment: Segment,
    index: usize,
}

pub(crate) struct Tables {
    directory: Directory,
    heap: Heap,
    keys: usize,
    /// The segments in which something may expire, the soonest first.
    due: BTreeSet<Due>,
    /// The segments that may have a key with a deadline of its own.
    volatile: BTreeSet<SegmentId>,
    /// Scratch space for rebuilding segments.
    cells: Vec<Cell>,
}

impl Tables {
    pub fn new(slots: u16) -> Self {
        let directory = Directory::new(slots);
        let (heap, keys, due, volatile, cells) = Default::default();
        Self { directory, heap, keys, due, volatile, cells }
    }

    #[inline]
    pub fn slots(&self) -> u16 {
        self.directory.slots()
    }

    #[inline]
    pub fn keys(&self) -> usize {
        self.keys
    }

    /// The slots that have their keys together with `slot`.
    #[inline]
    pub fn span(&self, slot: u16) -> Range<u16> {
        self.directory.span(slot)
    }

    #[inline]
    pub fn keys_in_span(&self, slot: u16) -> usize {
        let only = || self.directory.segments(slot)[0].keys(&self.heap);
        self.directory.split_keys(slot).unwrap_or_else(only)
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.directory.bytes()
            + self.heap.live_bytes()
            + set_bytes(&self.due)
            + set_bytes(&self.volatile)
    }

    #[inline]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    #[inline(always)]
    pub fn prefetch_cells(&self, slot: u16, hash: u64, for_write: bool) {
        self.directory.locate(slot, hash).1.prefetch(&self.heap, tag_of(hash), for_write);
    }

    /// The cell that is most likely for `hash`, and its index.
    #[inline(always)]
    pub fn guess(&self, slot: u16, hash: u64) -> Option<(usize, Cell)> {
        let row = self.directory.locate(slot, hash).1.row(&self.heap);
        row::find(row, tag_of(hash), row::guess(row, tag_of(hash)), |_| true)
    }

    /// The first cell that may be for `hash` and that `accept` takes. `guess` is an index from
    /// [`Self::guess`], which may be out of date.
    #[inline(always)]
    pub fn find(
        &self,
        (slot, hash): Address,
        guess: Option<u16>,
        accept: impl FnMut(Cell) -> bool,
    ) -> Option<Spot> {
        let (id, segment) = self.directory.locate(slot, hash);
        let (row, tag) = (segment.row(&self.heap), tag_of(hash));
        let guess = match guess {
            Some(index) => index.into(),
            None => row::guess(row, tag),
        };
        let (index, cell) = row::find(row, tag, guess, accept)?;
        Some(Spot { cell, id, segment, index })
    }

    /// Finds a cell that was seen in segment `id`, if it is still there.
    pub fn find_again(&self, id: SegmentId, seen: Cell) -> Option<Spot> {
        let segment = self.directory.get(id);
        let same = |cell: Cell| cell.handle() == seen.handle();
        let row = segment.row(&self.heap);
        let (index, cell) = row::find(row, seen.tag(), row::guess(row, seen.tag()), same)?;
        Some(Spot { cell, id, segment, index })
    }

    /// Changes anything but the tag of a cell. To ask first whether it differs would cost more, in
    /// wrong guesses of the CPU, than the write does.
    #[inline(always)]
    pub fn update(&mut self, spot: &mut Spot, cell: Cell) {
        spot.segment.row_mut(&mut self.heap)[spot.index] = cell.to_bytes();
        spot.cell = cell;
    }

    /// Adds a cell. `addresses` tells where other cells belong, for when a segment is split.
    #[inline]
    pub fn insert(
        &mut self,
        (slot, hash): Address,
        cell: Cell,
        due_ms: Option<u64>,
        addresses: impl FnOnce(&[Cell]) -> Vec<Address>,
    ) {
        self.grow(slot, addresses);
        let (id, segment) = self.directory.locate(slot, hash);
        let keys = segment.keys(&self.heap) + 1;
        if segment.suits(keys) {
            row::insert(segment.row_mut(&mut self.heap), cell);
            segment.set_keys(&mut self.heap, keys);
        } else {
            self.rebuild(id, |cells| {
                cells.insert(cells.partition_point(|other| other.tag() < cell.tag()), cell);
            });
        }
        self.keys += 1;
        self.directory.count(slot, 1);
        due_ms.inspect(|&due_ms| self.note_timed(id, cell, due_ms));
    }

    pub fn remove(&mut self, Spot { id, segment, index, .. }: Spot) {
        row::remove(segment.row_mut(&mut self.heap), index);
        let keys = segment.keys(&self.heap) - 1;
        if segment.suits(keys) {
            segment.set_keys(&mut self.heap, keys);
        } else {
            self.rebuild(id, |_| {});
        }
        self.keys -= 1;
        self.directory.count(id.slot, -1);
        self.shrink(id.slot);
    }

    /// The segments in which something may expire, the soonest first.
    pub fn due(&self) -> &BTreeSet<Due> {
        &self.due
    }

    /// Notes that something at `spot` expires at `due_ms`.
    #[inline]
    pub fn expect_expiry_at(&mut self, spot: &Spot, due_ms: u64) {
        self.note_timed(spot.id, spot.cell, due_ms);
    }

    /// Sets when the first thing in a segment expires.
    pub fn set_due(&mut self, id: SegmentId, due_ms: Option<u64>) {
        let segment = self.directory.get(id);
        let due_ms = due_ms.map_or(NEVER_MS, |due_ms| due_ms.min(NEVER_MS - 1));
        let old_ms = segment.due_ms(&self.heap);
        if !segment.is_empty() && due_ms != old_ms {
            let id = segment.own_id(id);
            segment.set_due_ms(&mut self.heap, due_ms);
            self.due.remove(&(old_ms, id));
            self.due.extend((due_ms != NEVER_MS).then_some((due_ms, id)));
        }
    }

    #[inline]
    pub fn cells(&self, id: SegmentId) -> impl Iterator<Item = Cell> {
        row::cells(self.directory.get(id).row(&self.heap))
    }

    /// Frees a sparse page of segments.
    pub fn compact(&mut self) {
        let directory = &self.directory;
        let moves = self.heap.compact(|block| directory.get(SegmentId::read(block)).block_len());
        for (_, new) in moves {
            self.segment_moved(new);
        }
    }

    fn segment_moved(&mut self, new: Handle) {
        let id = SegmentId::read(self.heap.block(new));
        self.directory.set(id, self.directory.get(id).moved_to(new));
    }

    #[inline]
    fn note_timed(&mut self, id: SegmentId, cell: Cell, due_ms: u64) {
        let segment = self.directory.get(id);
        if cell.is_volatile() && !segment.is_volatile() {
            self.replace(id, segment.with_volatile(true));
        }
        self.expect_expiry(id, due_ms);
    }

    #[inline]
    fn expect_expiry(&mut self, id: SegmentId, due_ms: u64) {
        if due_ms.min(NEVER_MS - 1) < self.directory.get(id).due_ms(&self.heap) {
            self.set_due(id, Some(due_ms));
        }
    }

    /// Puts a segment in the place of one with the same span.
    fn replace(&mut self, id: SegmentId, new: Segment) {
        match (self.directory.get(id).is_volatile(), new.is_volatile()) {
            (false, true) => _ = self.volatile.insert(new.own_id(id)),
            (true, false) => _ = self.volatile.remove(&new.own_id(id)),
            _ => {}
        }
        self.directory.set(id, new);
    }

    /// Replaces a segment with one of the right size for its cells after `change`.
    fn rebuild(&mut self, id: SegmentId, change: impl FnOnce(&mut Vec<Cell>)) {
        let old = self.directory.get(id);
        let (id, due_ms) = (old.own_id(id), old.due_ms(&self.heap));
        self.cells.clear();
        self.cells.extend(row::cells(old.row(&self.heap)));
        change(&mut self.cells);
        old.free(&mut self.heap);
        let new = Segment::build(&mut self.heap, id, &self.cells, due_ms);
        self.replace(id, new.with_order(old.order()));
        if self.cells.is_empty() && due_ms != NEVER_MS {
            self.due.remove(&(due_ms, id));
        }
    }
}

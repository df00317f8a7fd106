//! Ways to go through a table: for SCAN, for the eviction hand, and at random.

use std::ops::Bound;

use super::cell::TAG_BITS;
use super::directory::hash_mask;
use super::{Cell, Row, SegmentId, Tables, row};

const TAGS: u16 = 1 << TAG_BITS;

/// A position that goes round all cells. It may skip or repeat a few when a segment is split or
/// merged.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hand {
    id: SegmentId,
    tag: u16,
}

/// One step of a scan through a span.
pub(crate) struct ScanStep {
    pub id: SegmentId,
    /// Whether the segment has absorbed one that the scan has been through already.
    pub is_partly_seen: bool,
    /// The next cursor, which is zero at the end of the span.
    pub next: u32,
}

impl Tables {
    /// The first slot from `slot` on whose span has keys.
    pub fn next_occupied(&self, slot: u16) -> Option<u16> {
        self.directory.next_occupied(slot)
    }

    /// The segment at `cursor`.
    ///
    /// A scan goes through the hashes in the order of their reversed low bits. In that order each
    /// segment is one interval, which a split cuts in two, so a cursor outlives any resize.
    pub fn scan_step(&self, slot: u16, cursor: u32) -> ScanStep {
        let mask = hash_mask(cursor, self.directory.segments(slot).len());
        ScanStep {
            id: SegmentId { slot, number: cursor & mask },
            is_partly_seen: cursor & !mask != 0 || slot != self.span(slot).start,
            next: (cursor | !mask).reverse_bits().wrapping_add(1).reverse_bits(),
        }
    }

    /// Moves `hand` over about `count` cells. `visit` gets a stretch of them at a time, gaps
    /// included, and returns how many count. Returns how many are left at the end of the table.
    ///
    /// With `volatile_only`, it takes whole segments, and only those with keys that have a deadline.
    #[inline]
    pub fn turn(
        &mut self,
        hand: &mut Hand,
        mut count: usize,
        volatile_only: bool,
        mut visit: impl FnMut(SegmentId, &mut Row) -> usize,
    ) -> usize {
        while count > 0 {
            if hand.tag == TAGS {
                let Some(id) = self.next_segment(hand.id, volatile_only) else { break };
                *hand = Hand { id, tag: 0 };
            }
            let segment = self.directory.get(hand.id);
            let row = segment.row_mut(&mut self.heap);
            // Tags are spread evenly, over a row that is about three quarters full.
            let keys = if volatile_only { 0 } else { row.len() * 3 / 4 };
            let tags = (count << TAG_BITS).div_ceil(keys + 1);
            let end = (usize::from(hand.tag) + tags).min(TAGS.into()) as u16;
            let passed = visit(hand.id, row::stretch(row, hand.tag..end));
            count = count.saturating_sub(passed);
            hand.tag = end;
            let is_suspect = volatile_only && passed == 0 && segment.is_volatile();
            if is_suspect && !row::cells(row).any(Cell::is_volatile) {
                self.replace(hand.id, segment.with_volatile(false));
                // This bounds the work when many keys have lost their deadlines.
                count = count.saturating_sub(1);
            }
        }
        count
    }

    /// Some cell, near a random position.
    pub fn random_cell(&self, rng: &mut fastrand::Rng) -> Option<Cell> {
        let slot = self.next_occupied(rng.u16(..self.slots())).or(self.next_occupied(0))?;
        let segments = self.directory.segments(slot);
        let (before, after) = segments.split_at(rng.usize(..segments.len()));
        let segment = after.iter().chain(before).find(|segment| segment.keys(&self.heap) > 0)?;
        row::cells(segment.row(&self.heap)).nth(rng.usize(..segment.keys(&self.heap)))
    }

    #[inline]
    fn next_segment(&self, id: SegmentId, volatile_only: bool) -> Option<SegmentId> {
        if volatile_only {
            return self.volatile.range((Bound::Excluded(id), Bound::Unbounded)).next().copied();
        }
        if (id.number as usize + 1) < self.directory.segments(id.slot).len() {
            return Some(SegmentId { number: id.number + 1, ..id });
        }
        self.next_occupied(self.span(id.slot).end).map(SegmentId::first)
    }
}

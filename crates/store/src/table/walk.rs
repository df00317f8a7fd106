//! Ways to go through a table: for SCAN, for the eviction hand, and at random.

use super::directory::hash_mask;
use super::{Cell, Segment, SegmentId, Tables, row};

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
        self.directory.next_slot(slot, |segment| !segment.is_empty())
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

    /// Moves `hand` over about `count` cells, replacing each with what `visit` returns. Returns
    /// how many are left to pass at the end of the table.
    ///
    /// With `volatile_only`, only keys with a deadline count, and segments without any are skipped.
    #[inline]
    pub fn turn(
        &mut self,
        hand: &mut Hand,
        mut count: usize,
        volatile_only: bool,
        mut visit: impl FnMut(SegmentId, Cell) -> Cell,
    ) -> usize {
        let is_wanted = |it: Segment| if volatile_only { it.is_volatile() } else { !it.is_empty() };
        loop {
            let segment = self.directory.get(hand.id);
            let row = segment.row_mut(&mut self.heap);
            let start = row::seek(row, hand.tag);
            for bytes in &mut row[start..] {
                let cell = Cell::from_bytes(*bytes);
                if !cell.is_empty() {
                    if count == 0 && cell.tag() >= hand.tag {
                        return 0;
                    }
                    *bytes = visit(hand.id, cell).to_bytes();
                    hand.tag = cell.tag() + 1;
                    count = count.saturating_sub(usize::from(!volatile_only || cell.is_volatile()));
                }
            }
            if volatile_only && segment.is_volatile() && !row::cells(row).any(Cell::is_volatile) {
                self.directory.set(hand.id, segment.with_volatile(false));
                // This bounds the work when many keys have lost their deadlines.
                count = count.saturating_sub(1);
            }
            if count == 0 {
                return 0;
            }
            let Some(id) = self.next_segment(hand.id, is_wanted) else { return count };
            *hand = Hand { id, tag: 0 };
        }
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
    fn next_segment(&self, id: SegmentId, wanted: impl Fn(Segment) -> bool) -> Option<SegmentId> {
        let first_in = |slot, from: usize| {
            let skipped =
                self.directory.segments(slot).get(from..)?.iter().position(|&s| wanted(s));
            Some(SegmentId { slot, number: (from + skipped?) as u32 })
        };
        first_in(id.slot, id.number as usize + 1)
            .or_else(|| first_in(self.directory.next_slot(self.span(id.slot).end, &wanted)?, 0))
    }
}

//! Ways to go through a table: for SCAN, for the eviction hand, and at random.

use super::directory::hash_mask;
use super::{Cell, SegmentId, Tables, row};

/// A position that goes round all cells. It may skip or repeat a few when a segment is rebuilt.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hand {
    id: SegmentId,
    index: usize,
}

/// One step of a scan through a slot.
pub(crate) struct ScanStep {
    pub id: SegmentId,
    /// Whether the segment has absorbed one that the scan has been through already.
    pub is_partly_seen: bool,
    /// The next cursor, which is zero at the end of the slot.
    pub next: u32,
}

impl Tables {
    /// The first slot from `slot` on that has keys.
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
            is_partly_seen: cursor & !mask != 0,
            next: (cursor | !mask).reverse_bits().wrapping_add(1).reverse_bits(),
        }
    }

    /// Moves `hand` over up to `count` cells, replacing each with what `visit` returns. Returns how
    /// many it passed, which is less than `count` at the end of the table.
    #[inline]
    pub fn turn(
        &mut self,
        hand: &mut Hand,
        count: usize,
        mut visit: impl FnMut(SegmentId, Cell) -> Cell,
    ) -> usize {
        let mut passed = 0;
        loop {
            let row = self.directory.get(hand.id).row_mut(&mut self.heap);
            for bytes in row.iter_mut().skip(hand.index) {
                if passed == count {
                    return passed;
                }
                hand.index += 1;
                let cell = Cell::from_bytes(*bytes);
                if !cell.is_empty() {
                    *bytes = visit(hand.id, cell).to_bytes();
                    passed += 1;
                }
            }
            let Some(id) = self.next_segment(hand.id) else { return passed };
            *hand = Hand { id, index: 0 };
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

    fn next_segment(&self, SegmentId { slot, number }: SegmentId) -> Option<SegmentId> {
        if (number as usize + 1) < self.directory.segments(slot).len() {
            return Some(SegmentId { slot, number: number + 1 });
        }
        self.next_occupied(slot + 1).map(|slot| SegmentId { slot, number: 0 })
    }
}

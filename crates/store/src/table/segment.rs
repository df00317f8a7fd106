//! A row of cells with its header: the unit in which tables grow, are scanned and expire.
//!
//! ```text
//! │ 1 │ slot: 2 │ number: 4 │ keys: 3 │ due: 6 │ cells: 8 each … │
//! ```
//!
//! `slot` and `number` lead back to the directory when compaction moves the block. Nothing in the
//! segment expires before `due`.

use std::ops::Range;

use super::Cell;
use super::row::{self, Row};
use crate::bytes::{read, write};
use crate::heap::{Handle, Heap};

const SLOT_AT: usize = 1;
const NUMBER_AT: usize = 3;
const KEYS_AT: usize = 7;
const DUE_AT: usize = 10;
const HEADER_BYTES: usize = 16;

const VOLATILE: u64 = 1 << 58;
const ORDER_SHIFT: u32 = 59;
const ORDER_MASK: u64 = 0xF << ORDER_SHIFT;

/// The `due` of a segment in which nothing expires.
pub(super) const NEVER_MS: u64 = (1 << 48) - 1;

/// Which segment of which slot. `slot` counts within the shard, and may be any of a span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SegmentId {
    pub slot: u16,
    pub number: u32,
}

impl SegmentId {
    /// The first segment of `slot`, and in most slots the only one.
    #[inline]
    pub fn first(slot: u16) -> Self {
        Self { slot, number: 0 }
    }

    pub(super) fn read(block: &[u8]) -> Self {
        Self { slot: read::<2>(block, SLOT_AT) as u16, number: read::<4>(block, NUMBER_AT) as u32 }
    }
}

/// What the directory knows of a segment, which is all that a prefetch needs.
///
/// ```text
/// │ 0 │ order: 4 │ volatile: 1 │ capacity: 21 │ handle: 37 │    bits, high to low
/// ```
///
/// Its span has 2^`order` slots. Without `volatile`, none of its keys has a deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Segment(pub u64);

impl Segment {
    /// A segment without keys has no block.
    pub const EMPTY: Self = Self(0);

    /// A segment of sorted `cells`, three quarters full.
    pub fn build(heap: &mut Heap, id: SegmentId, cells: &[Cell], due_ms: u64) -> Self {
        let capacity = match cells.len() {
            0 => return Self::EMPTY,
            few @ 1..=2 => few,
            len => (len + len / 3).next_multiple_of(2),
        };
        let handle = heap.allocate(HEADER_BYTES + capacity * Cell::BYTES);
        let segment = Self((capacity as u64) << Handle::BITS | handle.bits())
            .with_volatile(cells.iter().any(|cell| cell.is_volatile()));
        let block = heap.block_mut(handle);
        block[0] = 1;
        write::<2>(block, SLOT_AT, id.slot.into());
        write::<4>(block, NUMBER_AT, id.number.into());
        segment.set_keys(heap, cells.len());
        segment.set_due_ms(heap, due_ms);
        row::fill(segment.row_mut(heap), cells);
        segment
    }

    pub fn free(self, heap: &mut Heap) {
        if !self.is_empty() {
            heap.free(self.handle(), self.block_len());
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.capacity() == 0
    }

    #[inline]
    pub fn order(self) -> u32 {
        ((self.0 & ORDER_MASK) >> ORDER_SHIFT) as u32
    }

    pub fn with_order(self, order: u32) -> Self {
        Self(self.0 & !ORDER_MASK | u64::from(order) << ORDER_SHIFT)
    }

    /// The slots of the segment, given one of them.
    #[inline]
    pub fn span(self, slot: u16) -> Range<u16> {
        let start = slot >> self.order() << self.order();
        start..start + (1 << self.order())
    }

    /// The one `id` by which the segment is listed, given any.
    #[inline]
    pub fn own_id(self, id: SegmentId) -> SegmentId {
        SegmentId { slot: self.span(id.slot).start, ..id }
    }

    #[inline]
    pub fn is_volatile(self) -> bool {
        self.0 & VOLATILE != 0
    }

    pub fn with_volatile(self, is_volatile: bool) -> Self {
        Self(self.0 & !VOLATILE | (u64::from(is_volatile) * VOLATILE))
    }

    /// Whether `keys` keys fill between a half and seven eighths of the row.
    #[inline]
    pub fn suits(self, keys: usize) -> bool {
        let capacity = self.capacity();
        (capacity / 2..=capacity - capacity / 8).contains(&keys) && keys > 0
    }

    pub fn block_len(self) -> usize {
        HEADER_BYTES + self.capacity() * Cell::BYTES
    }

    pub fn moved_to(self, handle: Handle) -> Self {
        Self(self.0 ^ self.handle().bits() | handle.bits())
    }

    #[inline]
    pub fn row(self, heap: &Heap) -> &Row {
        if self.is_empty() {
            return &[];
        }
        heap.block(self.handle())[HEADER_BYTES..self.block_len()].as_chunks().0
    }

    #[inline]
    pub fn row_mut(self, heap: &mut Heap) -> &mut Row {
        if self.is_empty() {
            return &mut [];
        }
        heap.block_mut(self.handle())[HEADER_BYTES..self.block_len()].as_chunks_mut().0
    }

    #[inline]
    pub fn keys(self, heap: &Heap) -> usize {
        if self.is_empty() { 0 } else { read::<3>(heap.block(self.handle()), KEYS_AT) as usize }
    }

    #[inline]
    pub fn set_keys(self, heap: &mut Heap, keys: usize) {
        write::<3>(heap.block_mut(self.handle()), KEYS_AT, keys as u64);
    }

    #[inline]
    pub fn due_ms(self, heap: &Heap) -> u64 {
        if self.is_empty() { NEVER_MS } else { read::<6>(heap.block(self.handle()), DUE_AT) }
    }

    pub fn set_due_ms(self, heap: &mut Heap, due_ms: u64) {
        write::<6>(heap.block_mut(self.handle()), DUE_AT, due_ms);
    }

    /// Prefetches the cells around the home of `tag`, and for a write the header too.
    #[inline]
    pub fn prefetch(self, heap: &Heap, tag: u16, for_write: bool) {
        if !self.is_empty() {
            let first = HEADER_BYTES + row::window_start(tag, self.capacity()) * Cell::BYTES;
            let last = first + row::WINDOW * Cell::BYTES - 1;
            heap.prefetch(self.handle(), [first, last, if for_write { 0 } else { first }]);
        }
    }

    #[inline]
    fn handle(self) -> Handle {
        Handle::from_bits(self.0)
    }

    #[inline]
    fn capacity(self) -> usize {
        ((self.0 % VOLATILE) >> Handle::BITS) as usize
    }
}

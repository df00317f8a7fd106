//! From a slot and a hash to a segment.
//!
//! Slots with few keys share a segment, so a small cache pays nothing for having 16,384 of them. A
//! *span* is an aligned run of 1, 2, 4, … slots. It is halved when its segment fills, and joined
//! with its other half when both are sparse. The directory has one word for each run as long as the
//! shortest span, so a longer span is several equal words.
//!
//! ```text
//! slots: │ 0 1 │ 2 3 │ 4 5 │ 6 7 │
//! words: │  a  │  b  │  c  │  c  │
//! ```
//!
//! A single slot that outgrows a segment is split by linear hashing on the low bits of the hash: a
//! segment at a time, in a fixed order, and merged in the reverse order.

use slab::Slab;

use super::segment::{Segment, SegmentId};
use crate::slot::SLOTS;

/// Marks a word that is an index into `split`.
const SPLIT: u64 = 1 << 63;

struct Split {
    segments: Vec<Segment>,
    keys: usize,
}

pub(super) struct Directory {
    words: Box<[Segment]>,
    /// The order of the shortest span.
    shift: u32,
    slots: u16,
    /// How many spans there are of each order.
    spans: [u16; SLOTS.ilog2() as usize + 1],
    split: Slab<Split>,
    extra_segments: usize,
}

impl Directory {
    pub fn new(slots: u16) -> Self {
        let shift = slots.ilog2();
        Self {
            words: Box::new([Segment::EMPTY.with_order(shift)]),
            shift,
            slots,
            spans: std::array::from_fn(|order| u16::from(order == shift as usize)),
            split: Slab::new(),
            extra_segments: 0,
        }
    }

    #[inline]
    pub fn slots(&self) -> u16 {
        self.slots
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        (self.words.len() + self.split.len() + self.extra_segments) * size_of::<Segment>()
            + self.split.len() * size_of::<Split>()
    }

    #[inline]
    pub fn segments(&self, slot: u16) -> &[Segment] {
        match self.split_index(slot) {
            None => std::slice::from_ref(&self.words[self.index(slot)]),
            Some(index) => &self.split[index].segments,
        }
    }

    /// The slots that have their keys together with `slot`.
    #[inline]
    pub fn span(&self, slot: u16) -> std::ops::Range<u16> {
        self.words[self.index(slot)].span(slot)
    }

    /// The segment that holds `hash`.
    #[inline]
    pub fn locate(&self, slot: u16, hash: u64) -> (SegmentId, Segment) {
        let segments = self.segments(slot);
        let number = match segments.len() {
            1 => 0,
            count => hash as u32 & hash_mask(hash as u32, count),
        };
        (SegmentId { slot, number }, segments[number as usize])
    }

    /// The segment `id`, which is empty if it has been merged away.
    #[inline]
    pub fn get(&self, id: SegmentId) -> Segment {
        self.segments(id.slot).get(id.number as usize).copied().unwrap_or(Segment::EMPTY)
    }

    /// Puts a segment in the place of all that its span covers.
    pub fn set(&mut self, id: SegmentId, segment: Segment) {
        let span = segment.span(id.slot);
        let words = self.index(span.start)..self.index(span.end);
        match self.split_index(id.slot) {
            None => self.words[words].fill(segment),
            Some(index) => self.split[index].segments[id.number as usize] = segment,
        }
    }

    /// The first slot from `slot` on whose span has keys.
    #[inline]
    pub fn next_occupied(&self, mut slot: u16) -> Option<u16> {
        while slot < self.slots && matches!(self.segments(slot), [only] if only.is_empty()) {
            slot = self.span(slot).end;
        }
        (slot < self.slots).then_some(slot)
    }

    /// Halves the span of `slot`, and leaves its segment to the lower half.
    pub fn halve(&mut self, slot: u16) {
        let (segment, span) = (self.words[self.index(slot)], self.span(slot));
        let order = segment.order() - 1;
        if order < self.shift {
            self.words = self.words.iter().flat_map(|&word| [word; 2]).collect();
            self.shift = order;
        }
        self.set(SegmentId::first(span.start), segment.with_order(order));
        self.set(SegmentId::first(span.end - 1), Segment::EMPTY.with_order(order));
        self.spans[order as usize + 1] -= 1;
        self.spans[order as usize] += 2;
    }

    /// The first slot of the span that the one of `slot` can be joined with.
    #[inline]
    pub fn other_half(&self, slot: u16) -> Option<u16> {
        let span = self.span(slot);
        let other = span.start ^ span.len() as u16;
        let is_whole = |slot| self.split_index(slot).is_none();
        let is_equal = other < self.slots && self.span(other).len() == span.len();
        (is_equal && is_whole(slot) && is_whole(other)).then_some(other)
    }

    /// Extends the span that starts at `slot` over its upper half, which is empty.
    pub fn join(&mut self, slot: u16) {
        let segment = self.words[self.index(slot)];
        let order = segment.order();
        self.set(SegmentId::first(slot), segment.with_order(order + 1));
        self.spans[order as usize] -= 2;
        self.spans[order as usize + 1] += 1;
        if self.spans[self.shift as usize] == 0 {
            self.words = self.words.iter().copied().step_by(2).collect();
            self.shift += 1;
        }
    }

    /// The number of keys in a slot that is split.
    #[inline]
    pub fn split_keys(&self, slot: u16) -> Option<usize> {
        self.split_index(slot).map(|index| self.split[index].keys)
    }

    /// Notes that a slot gained or lost a key.
    #[inline]
    pub fn count(&mut self, slot: u16, change: isize) {
        if let Some(index) = self.split_index(slot) {
            self.split[index].keys = self.split[index].keys.strict_add_signed(change);
        }
    }

    /// Adds an empty segment to a slot of `keys` keys, which is a span by itself.
    pub fn push(&mut self, slot: u16, keys: usize) {
        let index = self.split_index(slot).unwrap_or_else(|| {
            let word = &mut self.words[usize::from(slot)];
            let index = self.split.insert(Split { segments: vec![*word], keys });
            *word = Segment(SPLIT | index as u64);
            index
        });
        self.split[index].segments.push(Segment::EMPTY);
        self.extra_segments += 1;
    }

    /// Drops the last segment of a slot that is split.
    pub fn pop(&mut self, slot: u16) {
        let index = self.split_index(slot).expect("the slot is split");
        let segments = &mut self.split[index].segments;
        segments.pop();
        segments.shrink_to(segments.len().next_power_of_two() * 2);
        self.extra_segments -= 1;
        if let [only] = segments[..] {
            self.words[usize::from(slot)] = only;
            self.split.remove(index);
        }
    }

    #[inline]
    fn index(&self, slot: u16) -> usize {
        usize::from(slot) >> self.shift
    }

    #[inline]
    fn split_index(&self, slot: u16) -> Option<usize> {
        let Segment(word) = self.words[self.index(slot)];
        (word & SPLIT != 0).then_some((word ^ SPLIT) as usize)
    }
}

/// The bits that all hashes in the same segment as `hash` share, in a slot of `count` segments.
#[inline]
pub(super) fn hash_mask(hash: u32, count: usize) -> u32 {
    let mask = count.next_power_of_two() as u32 - 1;
    let upper_half = (hash & mask) | (mask ^ mask >> 1);
    if (upper_half as usize) < count { mask } else { mask >> 1 }
}

/// The segment that the one numbered `number` is split from, and merged into.
pub(super) fn parent(number: u32) -> u32 {
    number ^ (1 << number.ilog2())
}

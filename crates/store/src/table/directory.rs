//! From a slot and a hash to a segment.
//!
//! A slot takes one word, which is its only segment. One that outgrows a segment is split by linear
//! hashing on the low bits of the hash: a segment at a time, in a fixed order, and merged in the
//! reverse order.

use slab::Slab;

use super::segment::{Segment, SegmentId};
use crate::bytes::prefetch;

/// Marks a word that is an index into `split`.
const SPLIT: u64 = 1 << 63;

struct Split {
    segments: Vec<Segment>,
    keys: usize,
}

pub(super) struct Directory {
    words: Box<[Segment]>,
    split: Slab<Split>,
    extra_segments: usize,
}

impl Directory {
    pub fn new(slots: u16) -> Self {
        let words = vec![Segment::EMPTY; slots.into()].into_boxed_slice();
        Self { words, split: Slab::new(), extra_segments: 0 }
    }

    #[inline]
    pub fn slots(&self) -> u16 {
        self.words.len() as u16
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        (self.words.len() + self.split.len() + self.extra_segments) * size_of::<Segment>()
            + self.split.len() * size_of::<Split>()
    }

    #[inline]
    pub fn prefetch(&self, slot: u16) {
        prefetch(self.words.as_ptr().wrapping_add(slot.into()));
    }

    #[inline]
    pub fn segments(&self, slot: u16) -> &[Segment] {
        match self.split_index(slot) {
            None => std::slice::from_ref(&self.words[usize::from(slot)]),
            Some(index) => &self.split[index].segments,
        }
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

    pub fn set(&mut self, id: SegmentId, segment: Segment) {
        match self.split_index(id.slot) {
            None => self.words[usize::from(id.slot)] = segment,
            Some(index) => self.split[index].segments[id.number as usize] = segment,
        }
    }

    /// The first slot from `slot` on that has keys.
    pub fn next_occupied(&self, slot: u16) -> Option<u16> {
        let skipped = self.words.get(slot.into()..)?.iter().position(|&w| w != Segment::EMPTY)?;
        Some(slot + skipped as u16)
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

    /// Adds an empty segment to a slot of `keys` keys.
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
    fn split_index(&self, slot: u16) -> Option<usize> {
        let Segment(word) = self.words[usize::from(slot)];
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

//! Which leaf holds a member: a multiset of (hash, leaf) that stores no name and no score.
//!
//! ```text
//! slot:  | seeded hash: 24 bits | tag: 8 bits | leaf: 32 bits |
//!        |<---------------- hash ------------>|
//! ```
//!
//! Each segment serves the hashes with one prefix, and keeps them in ascending order with gaps, each
//! at or soon after the slot in proportion to it. Segments split and merge one at a time (linear
//! hashing) and size themselves, so no step moves more than a thousand slots or so. A hash is a scan
//! cursor that survives all of that.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::directory::LeafId;
use crate::cache::prefetch_item;
use crate::heap::{class_capacity, grow, shrink, size_class, vec_bytes};

/// The mean number of members in a segment at which one splits. At a quarter of it, two merge.
/// Segments stay in jemalloc's small size classes, which it pads and caches less than large ones.
const SEGMENT_MEMBERS: usize = 256;

/// Slots after the last home, for the entries that are pushed past it.
const TAIL_SLOTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slot {
    hash: u32,
    leaf: LeafId,
}

impl Slot {
    /// It has the highest hash, so it ends a probe with no test of its own.
    const EMPTY: Self = Self { hash: u32::MAX, leaf: LeafId::MAX };
}

#[derive(Debug)]
struct Segment {
    /// The last is always empty.
    slots: Vec<Slot>,
    homes: u32,
    len: u32,
    prefix_bits: u32,
}

impl Segment {
    /// A segment for `len` entries, filled with the ascending `entries`.
    fn new(prefix_bits: u32, len: usize, entries: impl Iterator<Item = Slot>) -> Self {
        let slots = class_capacity::<Slot>(len * 5 / 4 + 2 * TAIL_SLOTS);
        let homes = (slots - TAIL_SLOTS) as u32;
        let mut segment = Self { slots: vec![Slot::EMPTY; slots], homes, len: 0, prefix_bits };
        let mut free = 0;
        for entry in entries {
            let at = segment.home(entry.hash).max(free);
            segment.occupy(at, entry);
            free = at + 1;
        }
        segment
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash << self.prefix_bits) * u64::from(self.homes)) >> 32) as usize
    }

    /// Where the entries with `hash` start, or would.
    #[inline]
    fn seek(&self, hash: u32) -> usize {
        let mut at = self.home(hash);
        while self.slots[at].hash < hash {
            at += 1;
        }
        at
    }

    fn position(&self, entry: Slot) -> usize {
        let start = self.seek(entry.hash);
        start + self.slots[start..].iter().position(|&slot| slot == entry).expect("it is indexed")
    }

    fn entries(&self, from: usize) -> impl Iterator<Item = Slot> + Clone {
        self.slots[from..].iter().copied().filter(|&slot| slot != Slot::EMPTY)
    }

    /// Fills the empty slot `at`.
    fn occupy(&mut self, at: usize, entry: Slot) {
        self.slots[at] = entry;
        self.len += 1;
        if at + 1 == self.slots.len() {
            grow(&mut self.slots, 1);
            self.slots.push(Slot::EMPTY);
        }
    }

    fn insert(&mut self, mut entry: Slot) {
        let mut at = self.seek(entry.hash);
        while self.slots[at] != Slot::EMPTY {
            entry = std::mem::replace(&mut self.slots[at], entry);
            at += 1;
        }
        self.occupy(at, entry);
        if self.len > self.homes - self.homes / 8 {
            self.resize();
        }
    }

    fn remove(&mut self, entry: Slot) {
        let mut at = self.position(entry);
        while self.slots[at + 1] != Slot::EMPTY && self.home(self.slots[at + 1].hash) <= at {
            self.slots[at] = self.slots[at + 1];
            at += 1;
        }
        self.slots[at] = Slot::EMPTY;
        self.len -= 1;
        if (self.len + TAIL_SLOTS as u32) < self.homes * 2 / 5 {
            self.resize();
        }
    }

    fn resize(&mut self) {
        *self = Self::new(self.prefix_bits, self.len as usize, self.entries(0));
    }
}

/// The leaves that may hold each member.
#[derive(Debug)]
pub(super) struct Index {
    /// A segment's number is its prefix with the bits reversed.
    segments: Vec<Segment>,
    hasher: RandomState,
    len: usize,
    slots_bytes: usize,
}

impl Index {
    /// An empty index that takes `members` without resizing much.
    pub fn with_capacity(members: usize) -> Self {
        let count = members.div_ceil(SEGMENT_MEMBERS).max(1);
        let (bits, split) = (count.ilog2(), count - (1 << count.ilog2()));
        let segment = |number: usize| {
            let prefix_bits = bits + u32::from(number < split || number >= 1 << bits);
            Segment::new(prefix_bits, members >> prefix_bits, std::iter::empty())
        };
        let segments: Vec<_> = (0..count).map(segment).collect();
        let slots_bytes = segments.iter().map(|segment| vec_bytes(&segment.slots)).sum();
        Self { segments, hasher: RandomState::default(), len: 0, slots_bytes }
    }

    pub fn heap_bytes(&self) -> usize {
        size_class(size_of::<Self>()) + vec_bytes(&self.segments) + self.slots_bytes
    }

    /// The hash of `name`. Its low byte is the name's `tag`.
    #[inline]
    pub fn hash(&self, name: &[u8], tag: u8) -> u32 {
        ((self.hasher.hash_one(name) >> 32) as u32 & !0xff) | u32::from(tag)
    }

    /// The leaf of each member that has `hash`.
    #[inline]
    pub fn leaves(&self, hash: u32) -> impl Iterator<Item = LeafId> {
        let segment = &self.segments[self.segment_of(hash)];
        let slots = segment.slots[segment.seek(hash)..].iter();
        slots
            .take_while(move |&&slot| slot.hash == hash && slot != Slot::EMPTY)
            .map(|slot| slot.leaf)
    }

    #[inline]
    pub fn prefetch(&self, hash: u32) {
        let segment = &self.segments[self.segment_of(hash)];
        prefetch_item(&segment.slots, segment.home(hash));
    }

    /// Every (hash, leaf) from the hash `from` on, ascending by hash.
    pub fn ascending(&self, from: u32) -> impl Iterator<Item = (u32, LeafId)> {
        let segment = |hash| &self.segments[self.segment_of(hash)];
        let next =
            move |&hash: &u32| (hash | (u32::MAX >> segment(hash).prefix_bits)).checked_add(1);
        std::iter::successors(Some(from), next)
            .flat_map(move |hash| segment(hash).entries(segment(hash).seek(hash)))
            .map(|slot| (slot.hash, slot.leaf))
    }

    pub fn insert(&mut self, hash: u32, leaf: LeafId) {
        self.edit(self.segment_of(hash), |segment| segment.insert(Slot { hash, leaf }));
        self.len += 1;
        if self.len > self.segments.len() * SEGMENT_MEMBERS {
            self.split();
        }
    }

    pub fn remove(&mut self, hash: u32, leaf: LeafId) {
        self.edit(self.segment_of(hash), |segment| segment.remove(Slot { hash, leaf }));
        self.len -= 1;
        if self.len < (self.segments.len() - 1) * SEGMENT_MEMBERS / 4 {
            self.merge();
        }
    }

    /// Records that a member has moved between leaves.
    pub fn relabel(&mut self, hash: u32, from: LeafId, to: LeafId) {
        let number = self.segment_of(hash);
        let segment = &mut self.segments[number];
        let at = segment.position(Slot { hash, leaf: from });
        segment.slots[at].leaf = to;
    }

    #[inline]
    fn segment_of(&self, hash: u32) -> usize {
        let span = self.segments.len().next_power_of_two();
        let number = hash.reverse_bits() as usize & (span - 1);
        if number < self.segments.len() { number } else { number - span / 2 }
    }

    /// The segment that the next split divides, and that the last merge joined.
    fn next_to_split(&self) -> usize {
        self.segments.len() - (1 << self.segments.len().ilog2())
    }

    fn split(&mut self) {
        let high = self.edit(self.next_to_split(), |old| {
            let [low, high] = [0, 1].map(|bit| {
                let half =
                    old.entries(0).filter(|slot| (slot.hash << old.prefix_bits) >> 31 == bit);
                Segment::new(old.prefix_bits + 1, half.clone().count(), half)
            });
            *old = low;
            high
        });
        self.slots_bytes += vec_bytes(&high.slots);
        grow(&mut self.segments, 1);
        self.segments.push(high);
    }

    fn merge(&mut self) {
        let high = self.segments.pop().expect("there are two segments");
        shrink(&mut self.segments);
        self.slots_bytes -= vec_bytes(&high.slots);
        self.edit(self.next_to_split(), |low| {
            let both = low.entries(0).chain(high.entries(0));
            *low = Segment::new(low.prefix_bits - 1, (low.len + high.len) as usize, both);
        });
    }

    fn edit<T>(&mut self, number: usize, change: impl FnOnce(&mut Segment) -> T) -> T {
        let segment = &mut self.segments[number];
        self.slots_bytes -= vec_bytes(&segment.slots);
        let result = change(segment);
        self.slots_bytes += vec_bytes(&segment.slots);
        result
    }
}

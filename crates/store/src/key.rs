//! Where a key lives: its slot, its shard and its hash.

use std::hash::{BuildHasher, Hasher};
use std::sync::OnceLock;

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;

use crate::slot::{SLOTS, slot_of};

/// Random for each process, so that clients cannot choose keys that collide.
static SEED: OnceLock<SeedableRandomState> = OnceLock::new();

/// Makes this thread's use of the store repeatable, for tests. The seed of the hashes is the whole
/// process's, and the first call or the first key settles it.
pub fn make_repeatable(seed: u64) {
    SEED.get_or_init(|| SeedableRandomState::with_seed(seed, SharedSeed::global_fixed()));
    fastrand::seed(seed);
}

#[inline]
pub(crate) fn hash_of(key: &[u8]) -> u64 {
    let mut hasher = SEED.get_or_init(SeedableRandomState::random).build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// A key with its slot and hash, worked out once.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) hash: u64,
    pub(crate) slot: u16,
    pub(crate) seat: Seat,
    /// Where in its segment a prefetch saw its cell.
    pub(crate) guess: Option<u16>,
}

impl<'a> Key<'a> {
    /// Hashes `name`.
    #[inline(always)]
    pub fn new(name: &'a [u8]) -> Self {
        let slot = slot_of(name);
        Self { name, hash: hash_of(name), slot, seat: Seat::of(slot), guess: None }
    }

    /// The key's bytes.
    #[inline]
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// The key's hash slot.
    #[inline]
    pub fn slot(&self) -> u16 {
        self.slot
    }
}

/// A slot's place after shuffling. Its high bits are the shard, and its low bits the slot's index
/// in that shard, so any run of slots is dealt evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat(pub u16);

impl Seat {
    /// Odd, so no two slots share a seat. Its ratio to `SLOTS` is far from any simple fraction.
    const STRIDE: u16 = 6_915;

    #[inline]
    pub fn of(slot: u16) -> Self {
        Self(slot.wrapping_mul(Self::STRIDE) % SLOTS)
    }

    /// `slots_per_shard` is a power of two.
    #[inline]
    pub fn shard(self, slots_per_shard: u16) -> usize {
        usize::from(self.0 >> slots_per_shard.trailing_zeros())
    }

    #[inline]
    pub fn index(self, slots_per_shard: u16) -> u16 {
        self.0 & (slots_per_shard - 1)
    }
}

/// Some of a node's shards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShardSet(u64);

impl ShardSet {
    /// The most shards that a node can have.
    pub const MAX_SHARDS: usize = 64;

    /// No shard.
    pub const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn only(shard: usize) -> Self {
        Self(1 << shard)
    }

    pub(crate) fn first(count: usize) -> Self {
        Self(u64::MAX >> (Self::MAX_SHARDS - count))
    }

    /// Whether all of `other` is in this set.
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// Whether any of `other` is in this set.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        other.0 & self.0 != 0
    }

    /// How many shards of the set come before `shard`.
    #[inline]
    pub(crate) fn rank(self, shard: usize) -> usize {
        if self == Self::only(shard) {
            return 0;
        }
        assert!(self.covers(Self::only(shard)), "a command used a key that it did not declare");
        (self.0 & ((1 << shard) - 1)).count_ones() as usize
    }

    #[inline]
    pub(crate) fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let shard = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
            self.0 &= self.0 - 1;
            Some(shard)
        })
    }
}

impl std::ops::BitOr for ShardSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_slots_is_dealt_evenly() {
        let mut dealt = [0; 16];
        (5_000..5_800).for_each(|slot| dealt[Seat::of(slot).shard(SLOTS / 16)] += 1);
        assert!(dealt.iter().all(|count| (47..=53).contains(count)), "{dealt:?}");
    }
}

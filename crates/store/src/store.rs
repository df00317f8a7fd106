//! A node's shards and their common budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};

use crate::SLOTS;
use crate::budget::Budget;
use crate::change::{Interest, Observer};
use crate::door::Visit;
use crate::eviction::{Ledger, Policy};
use crate::key::{Key, Seat, ShardSet};
use crate::shard::Shard;

/// How often a busy shard is tried before the caller gives up: some microseconds in all.
const LOCK_SPINS: u32 = 256;

/// Keeps neighbouring locks off each other's cache lines.
#[repr(align(128))]
struct Padded(Mutex<Shard>);

/// All the data of a node.
pub struct Store {
    shards: Box<[Padded]>,
    /// Each shard's keys, as of its last upkeep.
    keys: Box<[AtomicUsize]>,
    /// The logarithm of the slots in a shard.
    seat_shift: u32,
    pub(crate) budget: Budget,
    policy: AtomicU8,
    pub(crate) ledger: Ledger,
    observer: Arc<dyn Observer>,
    interest: Interest,
}

impl Store {
    /// An empty store for `cores` cores, without a memory limit. `observer` hears of changes while
    /// `interest` is held.
    pub fn new(cores: usize, observer: Arc<dyn Observer>, interest: Interest) -> Self {
        // Several shards to a core make it rare that two cores want the same one. A lone core has
        // nobody to meet, and saves the locking.
        let count = match cores {
            ..=1 => 1,
            _ => (cores * 4).next_power_of_two().min(ShardSet::MAX_SHARDS),
        };
        let slots_per_shard = SLOTS / count as u16;
        Self {
            shards: (0..count).map(|_| Padded(Mutex::new(Shard::new(slots_per_shard)))).collect(),
            keys: (0..count).map(|_| AtomicUsize::new(0)).collect(),
            seat_shift: slots_per_shard.ilog2(),
            budget: Budget::new(count),
            policy: AtomicU8::new(Policy::default().to_bits()),
            ledger: Ledger::default(),
            observer,
            interest,
        }
    }

    /// Sets the memory limit, and how room is made under it.
    pub fn configure(&self, limit_bytes: Option<usize>, policy: Policy) {
        self.budget.set_limit(limit_bytes);
        if self.policy.swap(policy.to_bits(), Ordering::Relaxed) != policy.to_bits() {
            self.ledger.forget();
        }
    }

    /// How many shards there are.
    #[inline]
    pub fn shard_count(&self) -> usize {
        self.shards.len()
    }

    /// Every shard.
    #[inline]
    pub fn all_shards(&self) -> ShardSet {
        ShardSet::first(self.shards.len())
    }

    /// Each shard by itself.
    pub fn each_shard(&self) -> impl Iterator<Item = ShardSet> + use<> {
        (0..self.shards.len()).map(ShardSet::only)
    }

    /// The shard of a slot.
    #[inline]
    pub fn shard_of_slot(&self, slot: u16) -> ShardSet {
        ShardSet::only(self.shard_at(Seat::of(slot)))
    }

    /// The shard of a key.
    #[inline]
    pub fn shard_of(&self, key: &Key<'_>) -> ShardSet {
        ShardSet::only(self.shard_at(key.seat))
    }

    /// The memory in use, read without taking a shard. It may be up to 0.2% too high.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.budget.drawn()
    }

    /// The keys in all databases as of the last upkeep, read without taking a shard.
    pub fn recent_keys(&self) -> usize {
        self.keys.iter().map(|keys| keys.load(Ordering::Relaxed)).sum()
    }

    /// The most that [`Self::used_bytes`] has been.
    pub fn peak_bytes(&self) -> usize {
        self.budget.peak()
    }

    /// Whether `incoming` more bytes are within the limit.
    #[inline]
    pub fn has_room(&self, incoming: usize) -> bool {
        self.budget.excess(incoming) == 0
    }

    /// One short step of a shard's expiry, eviction and compaction. Returns whether more is waiting.
    /// The caller must hold no shard.
    pub fn upkeep(&self, shard: usize, now_ms: u64) -> bool {
        let evicting = self.evict_surplus(now_ms);
        let Some(mut guard) = self.try_lock(shard) else { return false };
        let more = guard.upkeep(self.own_visit(now_ms));
        self.budget.draw(shard, guard.bytes());
        self.keys[shard].store(guard.keys(), Ordering::Relaxed);
        evicting || more
    }

    /// Takes a shard, unless it stays busy past a short spin.
    #[inline]
    pub(crate) fn try_lock(&self, shard: usize) -> Option<MutexGuard<'_, Shard>> {
        let mutex = &self.shards[shard].0;
        let mut guard = mutex.try_lock().or_else(|| Self::spin(mutex))?;
        guard.evictor.policy = Policy::from_bits(self.policy.load(Ordering::Relaxed));
        Some(guard)
    }

    #[cold]
    fn spin(mutex: &Mutex<Shard>) -> Option<MutexGuard<'_, Shard>> {
        (0..LOCK_SPINS).find_map(|_| {
            std::hint::spin_loop();
            mutex.try_lock()
        })
    }

    #[inline]
    pub(crate) fn shard_at(&self, seat: Seat) -> usize {
        usize::from(seat.0) >> self.seat_shift
    }

    #[inline]
    pub(crate) fn slots_per_shard(&self) -> u16 {
        1 << self.seat_shift
    }

    /// The observer, while anybody listens.
    #[inline]
    pub(crate) fn observer(&self) -> Option<&dyn Observer> {
        self.interest.is_held().then_some(self.observer.as_ref())
    }

    pub(crate) fn own_visit(&self, now_ms: u64) -> Visit<'_> {
        Visit { store: self, now_ms, client_id: 0 }
    }
}

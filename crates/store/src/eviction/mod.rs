//! Eviction, with one byte of state for each key and no list.
//!
//! A hand goes round a shard's cells and ages them. To evict, it ages the next [`WINDOW`] cells and
//! takes the one that the policy scores highest. While there is room the hand moves with insertions
//! and with time instead, so that ages mean something when the first eviction comes.

mod ghosts;
mod policy;
mod usage;
mod victims;

use ghosts::Ghosts;
pub(crate) use policy::Access;
pub use policy::{Policy, Rank};
use usage::Clock;
pub(crate) use usage::Usage;

use crate::change::Event;
use crate::door::Visit;
use crate::key::hash_of;
use crate::shard::Shard;
use crate::table::{Cell, Due, Hand, SegmentId};

/// How many cells compete for one eviction.
const WINDOW: usize = 16;

/// How many cells the hand owes for an insertion that evicted nothing.
const CELLS_PER_INSERTION: usize = 4;

/// The hand pays what it owes in runs of this many cells.
const AGEING_RUN: usize = 1024;

/// On time alone the hand makes a pass a second, but passes no more cells than this on a node.
const MAX_CELLS_PER_SECOND: usize = 400_000;

/// What a sweep or an eviction counts for at least, so that a step of them ends.
const MIN_PROGRESS_BYTES: usize = 16;

#[derive(Default)]
pub(crate) struct Evictor {
    pub policy: Policy,
    hand: Hand,
    hand_db: u8,
    clock: Clock,
    /// The cells that the hand should have passed by now.
    owed: usize,
    /// When the hand last moved for time's sake, or to evict.
    moved_ms: u64,
    /// The last segment that a volatile policy looked at.
    volatile_hand: Due,
    ghosts: Ghosts,
    rng: fastrand::Rng,
}

impl Evictor {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.ghosts.bytes()
    }

    /// The state of a new key.
    #[inline]
    pub fn admit(&mut self, hash: u64) -> Usage {
        self.owed += CELLS_PER_INSERTION;
        Usage::new(self.ghosts.recall(hash).map_or(0, |frequency| frequency + 1), 0)
    }

    #[inline(always)]
    pub fn touched(&mut self, usage: Usage, access: Access) -> Usage {
        self.policy.rank.touched(usage, access, &mut self.rng)
    }

    /// About how long a key has not been used.
    pub fn idle_ms(&self, usage: Usage, now_ms: u64) -> u64 {
        self.clock.idle_ms(usage, now_ms)
    }

    /// The state nearest to that of a key which has been idle for `idle_ms`.
    pub fn usage_for(&self, frequency: u8, idle_ms: u64, now_ms: u64) -> Usage {
        Usage::new(frequency, self.clock.age_for(idle_ms, now_ms))
    }

    /// Forgets all keys that were ever evicted.
    pub fn forget(&mut self) {
        self.ghosts = Ghosts::default();
    }
}

impl Shard {
    /// Frees about `wanted` bytes: expired keys first, then those that the policy picks. Returns
    /// how many it freed, or `None` if there was nothing to free.
    pub(crate) fn evict(&mut self, visit: Visit<'_>, wanted: usize) -> Option<usize> {
        let mut freed = 0;
        while freed < wanted {
            let before = self.bytes();
            if self.sweep_one(visit, visit.now_ms).is_none() {
                self.evict_batch(visit, wanted - freed).or((freed > 0).then_some(()))?;
            }
            freed += before.saturating_sub(self.bytes()).max(MIN_PROGRESS_BYTES);
        }
        Some(freed)
    }

    /// Picks a few victims and then removes them, so that their cache misses overlap.
    fn evict_batch(&mut self, visit: Visit<'_>, wanted: usize) -> Option<()> {
        let (before, keys) = (self.bytes(), self.keys());
        let victims = self.pick_victims(visit.now_ms, wanted.div_ceil(before / keys.max(1) + 1));
        if victims.is_empty() {
            self.drop_databases(|_, database| database.tables.keys() == 0);
            return (self.bytes() < before).then_some(());
        }
        let is_adaptive = self.evictor.policy.rank == Rank::Adaptive;
        self.evictor.ghosts.fit(if is_adaptive { keys } else { 0 });
        (self.evictor.owed, self.evictor.moved_ms) = (0, visit.now_ms);
        let mut freed = 0;
        for victim in victims {
            let mut door = self.door(visit, victim.db)?;
            let Some(spot) = door.database.tables.find_again(victim.id, victim.cell) else {
                continue;
            };
            let entry = door.database.entry(&spot);
            freed += entry.memory_bytes();
            door.evictor.ghosts.remember(hash_of(entry.key()), spot.cell.usage().frequency());
            door.stats.evicted_keys += 1;
            door.delete(spot, Event::EVICTED);
            if freed >= wanted {
                break;
            }
        }
        Some(())
    }

    /// Moves the hand for the insertions since it last moved.
    #[inline]
    pub(crate) fn age_with_insertions(&mut self, now_ms: u64) {
        if self.evictor.owed >= AGEING_RUN {
            // In a small shard a whole run would age each key many times over.
            let cells = std::mem::take(&mut self.evictor.owed).min(self.keys());
            self.turn_hand(now_ms, cells, |_, _, _| {});
        }
    }

    /// Moves the hand for the time since it last moved.
    pub(crate) fn age_with_time(&mut self, visit: Visit<'_>) {
        let per_second = self.keys().min(MAX_CELLS_PER_SECOND / visit.store.shard_count());
        let elapsed_ms = visit.now_ms.abs_diff(self.evictor.moved_ms).min(1000) as usize;
        let cells = per_second * elapsed_ms / 1000;
        if cells > 0 || per_second == 0 {
            self.evictor.moved_ms = visit.now_ms;
            self.turn_hand(visit.now_ms, cells, |_, _, _| {});
        }
    }

    /// Ages the next `count` cells, of which there must be at least one, and shows each to `see`.
    #[inline]
    fn turn_hand(
        &mut self,
        now_ms: u64,
        mut count: usize,
        mut see: impl FnMut(u8, SegmentId, Cell),
    ) {
        let Evictor { policy, hand, hand_db, clock, .. } = &mut self.evictor;
        while count > 0 {
            if let Some(Some(database)) = self.databases.get_mut(usize::from(*hand_db)) {
                let highest_rising = clock.highest_rising();
                count -= database.tables.turn(hand, count, |id, cell| {
                    let cell = cell.with_usage(policy.rank.aged(cell.usage(), highest_rising));
                    see(*hand_db, id, cell);
                    cell
                });
            }
            if count > 0 {
                *hand = Hand::default();
                *hand_db += 1;
                if usize::from(*hand_db) >= self.databases.len() {
                    *hand_db = 0;
                    clock.start_pass(now_ms);
                }
            }
        }
    }
}

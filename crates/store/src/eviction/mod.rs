//! Eviction, with one byte of state for each key and no list.
//!
//! A hand goes round each shard's cells and ages them. To make room, it runs over some cells, and
//! evicts those whose score reaches the node's *bar*: the score of the worst key in
//! [`CELLS_PER_VICTIM`]. So a hot database, hash tag or shard is passed over unharmed.
//!
//! While there is room the hand moves with insertions and with time instead, so that ages and the
//! bar mean something when the first eviction comes.

mod ghosts;
mod hand;
mod ledger;
mod policy;
mod usage;
mod victims;
mod worth;

use ghosts::Ghosts;
pub(crate) use ledger::Ledger;
pub(crate) use policy::Access;
use policy::STEADY_FREQUENCY;
pub use policy::{Policy, Rank};
pub(crate) use usage::Usage;
use usage::{Clock, MAX_FREQUENCY};
use victims::Search;
use worth::{Costs, Tally};

use crate::table::Hand;

/// How many cells the hand passes for one eviction.
const CELLS_PER_VICTIM: usize = 16;

/// How many cells the hand owes for an insertion that evicted nothing.
const CELLS_PER_INSERTION: usize = 4;

#[derive(Default)]
pub(crate) struct Evictor {
    pub policy: Policy,
    hand: Hand,
    hand_db: u8,
    clock: Clock,
    /// The cells that the hand should have passed by now.
    owed: usize,
    /// When the hand last moved for time's sake.
    moved_ms: u64,
    /// The keys that the hand must pass before the next sample for the bar.
    until_sample: usize,
    tally: Tally,
    costs: Costs,
    ghosts: Ghosts,
    /// Kept for its memory.
    search: Search,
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
        let frequency = self.ghosts.recall(hash).map_or(0, |frequency| frequency + 1);
        Usage::new(frequency.min(STEADY_FREQUENCY), 0)
    }

    #[inline(always)]
    pub fn touched(&mut self, usage: Usage, access: Access) -> Usage {
        self.tally.note_hit(usage);
        self.policy.rank.touched(usage, access, self.rng.u16(..))
    }

    /// About how long a key has not been used.
    pub fn idle_ms(&self, usage: Usage, now_ms: u64) -> u64 {
        self.clock.idle_ms(usage, now_ms)
    }

    /// The state nearest to that of a key which has been idle for `idle_ms`.
    pub fn usage_for(&self, frequency: u8, idle_ms: u64, now_ms: u64) -> Usage {
        Usage::new(frequency.min(MAX_FREQUENCY), self.clock.age_for(idle_ms, now_ms))
    }

    /// Forgets all keys that were ever evicted.
    pub fn forget(&mut self) {
        self.ghosts = Ghosts::default();
    }
}

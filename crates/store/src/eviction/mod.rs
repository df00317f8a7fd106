//! Eviction, with one byte of state for each key and no list.
//!
//! A hand goes round each shard's cells and ages them. To make room, it runs over some cells, and
//! evicts those whose score reaches the node's *bar*: the score of the worst key in
//! [`CELLS_PER_VICTIM`]. So a hot database, hash tag or shard is passed over unharmed.
//!
//! While there is room the hand moves with insertions and with time instead, so that ages and the
//! bar mean something when the first eviction comes.

mod ghosts;
mod ledger;
mod policy;
mod usage;
mod victims;
mod worth;

use ghosts::Ghosts;
pub(crate) use ledger::Ledger;
use ledger::SAMPLES_PER_PASS;
pub(crate) use policy::Access;
use policy::STEADY_FREQUENCY;
pub use policy::{Policy, Rank};
pub(crate) use usage::Usage;
use usage::{Clock, MAX_FREQUENCY};
use victims::Candidate;
use worth::{Costs, Experience, Tally};

use crate::database::Database;
use crate::door::Visit;
use crate::shard::Shard;
use crate::table::Hand;

/// How many cells the hand passes for one eviction.
const CELLS_PER_VICTIM: usize = 16;

/// How many cells the hand owes for an insertion that evicted nothing.
const CELLS_PER_INSERTION: usize = 4;

/// The hand pays what it owes in runs of this many cells.
const AGEING_RUN: usize = 128;

/// On time alone the hand makes a pass a second, but passes no more cells than this on a node.
const MAX_CELLS_PER_SECOND: usize = 400_000;

/// While keys are being evicted, time moves the hand this many times more slowly. Ages then count
/// evictions, so a policy does the same however fast requests come.
const EVICTING_SLOWDOWN: usize = 16;

/// A shard learns at the end of a pass, once its hand has passed this many cells.
const MIN_LESSON_CELLS: usize = 512;

pub(crate) struct Evictor {
    pub policy: Policy,
    hand: Hand,
    hand_db: u8,
    clock: Clock,
    /// The cells that the hand should have passed by now.
    owed: usize,
    /// When the hand last moved for time's sake.
    moved_ms: u64,
    /// The keys that the hand has passed since the last sample for the bar.
    unsampled: usize,
    tally: Tally,
    costs: Costs,
    ghosts: Ghosts,
    /// Scratch space for a run.
    candidates: Vec<Candidate>,
    rng: fastrand::Rng,
}

impl Default for Evictor {
    fn default() -> Self {
        let (policy, hand, hand_db, clock, owed, moved_ms, unsampled) = Default::default();
        let (tally, ghosts, candidates, rng) = Default::default();
        let costs = Experience::default().costs();
        Self {
            policy,
            hand,
            hand_db,
            clock,
            owed,
            moved_ms,
            unsampled,
            tally,
            costs,
            ghosts,
            candidates,
            rng,
        }
    }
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

impl Shard {
    /// Moves the hand for the insertions since it last moved.
    #[inline]
    pub(crate) fn age_with_insertions(&mut self, visit: Visit<'_>) {
        if self.evictor.owed >= AGEING_RUN {
            // In a small shard a whole run would age each key many times over.
            let cells = std::mem::take(&mut self.evictor.owed).min(self.keys());
            self.turn_hand(visit, cells, None);
        }
    }

    /// Moves the hand for the time since it last moved.
    pub(crate) fn age_with_time(&mut self, visit: Visit<'_>) {
        let per_second = self.keys().min(MAX_CELLS_PER_SECOND / visit.store.shard_count());
        let elapsed_ms = visit.now_ms.abs_diff(self.evictor.moved_ms).min(1000) as usize;
        let is_evicting = visit.store.ledger.is_evicting(visit.now_ms);
        let cells =
            per_second * elapsed_ms / 1000 / if is_evicting { EVICTING_SLOWDOWN } else { 1 };
        if cells > 0 || per_second == 0 {
            self.evictor.moved_ms = visit.now_ms;
            self.turn_hand(visit, cells, None);
        }
    }

    /// How many keys the policy may evict.
    fn eligible_keys(&self) -> usize {
        match self.evictor.policy.volatile_only {
            true => self.each_database().map(|(_, database)| database.entries.expiring).sum(),
            false => self.keys(),
        }
    }

    /// What `keys` of this shard stand for on the whole node, going by bytes.
    fn on_node(&self, visit: Visit<'_>, keys: usize) -> usize {
        let shares = visit.store.used_bytes() as f64 / self.bytes().max(1) as f64;
        (keys as f64 * shares.max(1.0)) as usize
    }

    /// Ages the next `count` cells, which must exist. With a `search`, only keys that may be evicted
    /// count, and those that reach its bar are added to its list.
    fn turn_hand(
        &mut self,
        visit: Visit<'_>,
        mut count: usize,
        mut search: Option<(u64, &mut Vec<Candidate>)>,
    ) {
        let keys_per_sample = self.on_node(visit, self.eligible_keys()) / SAMPLES_PER_PASS;
        let Policy { rank, volatile_only } = self.evictor.policy;
        let skips = volatile_only && search.is_some();
        while count > 0 {
            let Evictor { hand, hand_db, clock, unsampled, tally, costs, .. } = &mut self.evictor;
            let (db, highest_rising) = (*hand_db, clock.highest_rising());
            if let Some(Some(database)) = self.databases.get_mut(usize::from(db)) {
                let Database { tables, entries } = &mut **database;
                count = tables.turn(hand, count, skips, |id, cell| {
                    let cell = cell.with_usage(rank.aged(cell.usage(), highest_rising));
                    tally.note_passed(cell.usage());
                    if volatile_only && !cell.is_volatile() {
                        return cell;
                    }
                    *unsampled += 1;
                    if *unsampled > keys_per_sample {
                        *unsampled = 0;
                        visit.store.ledger.sample(rank.score(cell, costs, entries));
                    }
                    if let Some((bar, found)) = &mut search {
                        let score = rank.score(cell, costs, entries);
                        if score >= *bar {
                            found.push(Candidate { db, id, cell, score });
                        }
                    }
                    cell
                });
            }
            if count > 0 {
                self.move_hand_to_next_database(visit);
            }
        }
    }

    fn move_hand_to_next_database(&mut self, visit: Visit<'_>) {
        self.evictor.hand = Hand::default();
        self.evictor.hand_db += 1;
        if usize::from(self.evictor.hand_db) < self.databases.len() {
            return;
        }
        self.evictor.hand_db = 0;
        self.evictor.clock.start_pass(visit.now_ms);
        if self.evictor.tally.cells() >= MIN_LESSON_CELLS {
            let tally = std::mem::take(&mut self.evictor.tally);
            self.evictor.costs = visit.store.ledger.learn(&tally, self.on_node(visit, self.keys()));
        }
    }
}

//! Making room under the limit: from what has expired in any shard, and only then by eviction.

use crate::key::ShardSet;
use crate::shard::Shard;
use crate::store::Store;

/// The most that one call frees, which takes well under a millisecond.
const STEP_BYTES: usize = 128 * 1024;

/// The most runs of a hand in one call.
const STEP_RUNS: usize = 128;

/// After this many runs in which no key reached the bar, the next one takes its worst key anyway.
const MAX_DRY_RUNS: usize = 32;

/// What a write frees beyond its own size, while the store is far over its limit.
const TOLL_BYTES: usize = 16 * 1024;

/// Eviction is cheaper in batches, so it goes a thousandth below the limit, but at most this far.
const MAX_SLACK_BYTES: usize = 8 * 1024;

/// The outcome of making room for a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// The write may go ahead.
    Enough,
    /// More must be evicted, or a shard is busy. Let others run, and ask again.
    Later,
    /// Nothing more can be evicted.
    Full,
}

/// What one writer has freed for its next write, less what its last ones added past the limit.
///
/// So a large write goes ahead although others keep taking the room that it makes, and a short
/// request that adds a lot, such as COPY, cannot outrun eviction.
#[derive(Debug, Default)]
pub struct Credit(isize);

impl Credit {
    /// Notes that a write has added `bytes`, and left the store over its limit.
    pub fn spend(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub_unsigned(bytes);
    }
}

/// One bounded attempt to make room.
struct Clearing<'a> {
    store: &'a Store,
    now_ms: u64,
    incoming: usize,
    /// How many more bytes it may free.
    allowance: usize,
}

impl Store {
    /// Evicts for a write of about `incoming` bytes. The caller must hold no shard.
    ///
    /// Far over the limit, as when it has just been lowered, a writer need only free more than it
    /// adds. Upkeep does the rest.
    pub fn make_room(&self, incoming: usize, now_ms: u64, credit: &mut Credit) -> Room {
        if incoming > self.budget.limit() {
            return Room::Full;
        }
        let toll = incoming.saturating_sub_signed(credit.0).saturating_add(TOLL_BYTES);
        let allowance = toll.min(STEP_BYTES);
        let mut clearing = Clearing { store: self, now_ms, incoming, allowance };
        let room = match clearing.run() {
            Room::Later if clearing.allowance == 0 && allowance == toll => Room::Enough,
            room => room,
        };
        let freed = (allowance - clearing.allowance) as isize;
        credit.0 = if room == Room::Later { credit.0 + freed } else { 0 };
        room
    }

    /// One short step towards the limit. Returns whether more is waiting.
    pub(crate) fn evict_surplus(&self, now_ms: u64) -> bool {
        Clearing { store: self, now_ms, incoming: 0, allowance: STEP_BYTES }.run() == Room::Later
    }
}

impl Clearing<'_> {
    fn run(&mut self) -> Room {
        if self.wanted(0) > 0 && !self.store.ledger.is_swept(self.now_ms) {
            self.expire();
        }
        let is_barren = self.wanted(0) > 0 && !self.evict();
        match self.store.has_room(self.incoming) {
            true => Room::Enough,
            false if is_barren => Room::Full,
            false => Room::Later,
        }
    }

    /// How much more to free now, to end up `slack` bytes below what is needed.
    fn wanted(&self, slack: usize) -> usize {
        self.store.budget.excess(self.incoming.saturating_add(slack)).min(self.allowance)
    }

    /// Sweeps the shards until there is room. Once all are clean, they stay so for a millisecond.
    fn expire(&mut self) {
        let visit = self.store.own_visit(self.now_ms);
        let mut is_clean = true;
        for index in self.shards() {
            while let wanted @ 1.. = self.wanted(0) {
                let freed = self.free_in(index, |shard| shard.expire_for_room(visit, wanted));
                is_clean &= freed.is_some();
                if freed < Some(wanted) {
                    break;
                }
            }
        }
        if is_clean && self.wanted(0) > 0 {
            self.store.ledger.note_swept(self.now_ms);
        }
    }

    /// Evicts from one shard at a time. Returns false if none has anything that may go.
    fn evict(&mut self) -> bool {
        let visit = self.store.own_visit(self.now_ms);
        let full_slack = (self.store.budget.limit() / 1024).min(MAX_SLACK_BYTES);
        let (mut barren, mut dry_runs, mut slack) = (ShardSet::NONE, 0, 0);
        self.store.ledger.note_eviction(self.now_ms);
        for _ in 0..STEP_RUNS {
            let wanted @ 1.. = self.wanted(slack) else { break };
            let Some(index) = self.shards().find(|&it| !barren.covers(ShardSet::only(it))) else {
                return false;
            };
            let freed = self.free_in(index, |shard| {
                // Where few keys may go, the whole slack would take too many of them.
                slack = full_slack * shard.eligible_keys() / shard.keys().max(1);
                shard.evict(visit, wanted, dry_runs >= MAX_DRY_RUNS).unwrap_or_else(|| {
                    barren = barren | ShardSet::only(index);
                    0
                })
            });
            let Some(freed) = freed else { break };
            dry_runs = if freed == 0 { dry_runs + 1 } else { 0 };
        }
        true
    }

    /// All shards, from one that is picked in proportion to its bytes.
    fn shards(&self) -> impl Iterator<Item = usize> + use<> {
        let picked = self.store.budget.pick_shard();
        (picked..self.store.shard_count()).chain(0..picked)
    }

    /// Lets `free` work on a shard, unless that is busy. Returns how many bytes it freed.
    fn free_in(&mut self, index: usize, free: impl FnOnce(&mut Shard) -> usize) -> Option<usize> {
        let mut shard = self.store.try_lock(index)?;
        let freed = free(&mut shard);
        // An advance that the shard has not used is room too.
        self.store.budget.draw(index, shard.bytes());
        self.allowance = self.allowance.saturating_sub(freed);
        Some(freed)
    }
}

//! What moves the hand, and what it does to the cells that it passes.

use super::ledger::SAMPLES_PER_PASS;
use super::victims::Search;
use super::worth::Tally;
use super::{Evictor, Policy, Rank};
use crate::database::Database;
use crate::door::Visit;
use crate::shard::Shard;
use crate::table::{Cell, Hand, Row};

/// The hand pays what it owes in runs of this many cells.
const AGEING_RUN: usize = 128;

/// On time alone the hand makes a pass a second, but passes no more cells than this on a node.
const MAX_CELLS_PER_SECOND: usize = 400_000;

/// While keys are being evicted, time moves the hand this many times more slowly. Ages then count
/// evictions, so a policy does the same however fast requests come.
const EVICTING_SLOWDOWN: usize = 16;

/// A shard learns at the end of a pass, once its hand has passed this many cells.
const MIN_LESSON_CELLS: usize = 512;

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
    pub(crate) fn eligible_keys(&self) -> usize {
        match self.evictor.policy.volatile_only {
            true => self.each_database().map(|(_, database)| database.entries.expiring).sum(),
            false => self.keys(),
        }
    }

    /// What `keys` of this shard stand for on the whole node, going by bytes.
    pub(super) fn on_node(&self, visit: Visit<'_>, keys: usize) -> usize {
        let shares = visit.store.used_bytes() as f64 / self.bytes().max(1) as f64;
        (keys as f64 * shares.max(1.0)) as usize
    }

    /// Ages about `count` cells, which must exist. A `search` passes only keys that may go.
    pub(super) fn turn_hand(
        &mut self,
        visit: Visit<'_>,
        mut count: usize,
        mut search: Option<&mut Search>,
    ) {
        let keys_per_sample = self.on_node(visit, self.eligible_keys()) / SAMPLES_PER_PASS + 1;
        let policy @ Policy { rank, volatile_only } = self.evictor.policy;
        let skips = volatile_only && search.is_some();
        while count > 0 {
            let Evictor { hand, hand_db, clock, until_sample, tally, costs, .. } =
                &mut self.evictor;
            if let Some(Some(database)) = self.databases.get_mut(usize::from(*hand_db)) {
                let Database { tables, entries } = &mut **database;
                let highest_rising = clock.highest_rising();
                count = tables.turn(hand, count, skips, |id, row| {
                    let keys = if skips {
                        let is_volatile = |bytes: &&mut _| Cell::from_bytes(**bytes).is_volatile();
                        age(row.iter_mut().filter(is_volatile), rank, highest_rising, tally)
                    } else {
                        age(row.iter_mut(), rank, highest_rising, tally)
                    };
                    let eligible = || cells(row).filter(|&cell| policy.may_evict(cell));
                    let eligible_keys =
                        if volatile_only && !skips { eligible().count() } else { keys };
                    while *until_sample < eligible_keys {
                        let cell = eligible().nth(*until_sample).expect("it was counted");
                        visit.store.ledger.sample(rank.score(cell, costs, entries));
                        *until_sample += keys_per_sample;
                    }
                    *until_sample = (*until_sample - eligible_keys).min(keys_per_sample);
                    if let Some(search) = &mut search {
                        search.consider(policy, (*hand_db, id), cells(row), costs, entries);
                    }
                    keys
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

/// Gaps included.
#[inline]
fn cells(row: &Row) -> impl Iterator<Item = Cell> + Clone {
    row.iter().copied().map(Cell::from_bytes)
}

/// Ages cells, and returns how many there are. A branch for the gaps could not be predicted.
#[inline]
fn age<'a>(
    row: impl Iterator<Item = &'a mut [u8; Cell::BYTES]>,
    rank: Rank,
    highest_rising: u8,
    tally: &mut Tally,
) -> usize {
    let mut keys = 0;
    for bytes in row {
        let cell = Cell::from_bytes(*bytes);
        let is_key = !cell.is_empty();
        let usage = rank.aged(cell.usage(), is_key & (cell.usage().age() <= highest_rising));
        *bytes = cell.with_usage(usage).to_bytes();
        tally.note_passed(usage, is_key);
        keys += usize::from(is_key);
    }
    keys
}

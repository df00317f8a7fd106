//! Picks victims among the cells that the hand passes, and removes them.

use std::cmp::Reverse;

use super::usage::MAX_FREQUENCY;
use super::worth::Costs;
use super::{CELLS_PER_VICTIM, Policy, Rank};
use crate::change::Event;
use crate::database::Entries;
use crate::door::Visit;
use crate::key::hash_of;
use crate::shard::Shard;
use crate::table::{Cell, SegmentId};

/// A run is meant to find no more victims than this.
const MAX_RUN_VICTIMS: usize = 16;

#[derive(Clone, Copy)]
struct Candidate {
    db: u8,
    id: SegmentId,
    cell: Cell,
    score: u64,
}

/// The keys of one run that reach the bar.
#[derive(Default)]
pub(super) struct Search {
    bar: u64,
    found: Vec<Candidate>,
}

impl Search {
    /// Looks at some `cells` of a segment, which may have gaps among them.
    #[inline]
    pub fn consider(
        &mut self,
        policy: Policy,
        (db, id): (u8, SegmentId),
        cells: impl Iterator<Item = Cell> + Clone,
        costs: &Costs,
        entries: &Entries,
    ) {
        let bar = self.bar;
        let mut add = |cell, score| {
            if score >= bar && policy.may_evict(cell) {
                self.found.push(Candidate { db, id, cell, score });
            }
        };
        match policy.rank {
            // The default has a loop of its own, whose one branch is seldom taken.
            Rank::Adaptive => {
                cells.for_each(|it| add(it, Rank::Adaptive.score(it, costs, entries)))
            }
            rank => {
                let eligible = cells.filter(|&cell| policy.may_evict(cell));
                if rank == Rank::Deadline {
                    eligible.clone().for_each(|cell| entries.prefetch(cell.handle()));
                }
                eligible.for_each(|it| add(it, rank.score(it, costs, entries)));
            }
        }
    }

    /// The `most` keys with the highest scores, the highest first.
    fn worst(&mut self, most: usize) -> &[Candidate] {
        self.found.sort_unstable_by_key(|candidate| Reverse(candidate.score));
        &self.found[..most.min(self.found.len())]
    }
}

impl Rank {
    /// How much a key that the hand has just passed deserves to go.
    #[inline(always)]
    pub(super) fn score(self, cell: Cell, costs: &Costs, entries: &Entries) -> u64 {
        let usage = cell.usage();
        match self {
            // The bits of positive floats are ordered like their values.
            Self::Adaptive => (costs.of(usage) * cell.rough_bytes() as f32).to_bits().into(),
            Self::Recency | Self::Modification => usage.age().into(),
            Self::Frequency => {
                u64::from(MAX_FREQUENCY - usage.frequency()) << u8::BITS | u64::from(usage.age())
            }
            Self::Deadline => entries.get(cell.handle()).deadline_ms().map_or(0, |at_ms| !at_ms),
            Self::Random | Self::Never => fastrand::u32(..).into(),
        }
    }
}

impl Shard {
    /// Moves the hand for one run, and evicts about `wanted` bytes of the keys that reach the bar.
    /// If it `insists`, it evicts the worst key even if none does.
    ///
    /// Returns how many bytes it freed, or `None` if no key may go.
    pub(crate) fn evict(
        &mut self,
        visit: Visit<'_>,
        wanted: usize,
        insists: bool,
    ) -> Option<usize> {
        let (policy, eligible) = (self.evictor.policy, self.eligible_keys());
        if eligible == 0 || policy.rank == Rank::Never {
            self.drop_databases(|_, database| database.tables.keys() == 0);
            return None;
        }
        // A run depends on nothing that it finds, so the hands of all shards keep the same pace.
        let victims = wanted.div_ceil(self.bytes() / self.keys()).min(MAX_RUN_VICTIMS);
        let cells = eligible.min(victims * CELLS_PER_VICTIM);
        // So few keys are all in one run, whose worst is then the node's.
        let insists = insists || self.on_node(visit, eligible) <= CELLS_PER_VICTIM;
        let mut search = std::mem::take(&mut self.evictor.search);
        search.bar = if insists { 0 } else { visit.store.ledger.bar() };
        search.found.clear();
        self.turn_hand(visit, cells, Some(&mut search));
        let victims = search.worst(if insists { 1 } else { 4 * MAX_RUN_VICTIMS });
        let freed = self.remove_victims(visit, victims, wanted);
        (self.evictor.search, self.evictor.owed) = (search, 0);
        Some(freed)
    }

    fn remove_victims(&mut self, visit: Visit<'_>, victims: &[Candidate], wanted: usize) -> usize {
        for victim in victims.iter().take(MAX_RUN_VICTIMS * 2) {
            self.database(victim.db).inspect(|data| data.entries.prefetch(victim.cell.handle()));
        }
        let ghosts = if self.evictor.policy.rank == Rank::Adaptive { self.keys() } else { 0 };
        let mut freed = 0;
        for &Candidate { db, id, cell, .. } in victims {
            let Some(mut door) = self.door(visit, db).filter(|_| freed < wanted) else { break };
            let Some(spot) = door.database.tables.find_again(id, cell) else { continue };
            let entry = door.database.entry(&spot);
            freed += entry.memory_bytes();
            door.evictor.ghosts.remember(hash_of(entry.key()), cell.usage().frequency(), ghosts);
            door.evictor.tally.note_evicted(cell.usage());
            door.stats.evicted_keys += 1;
            door.delete(spot, Event::EVICTED);
        }
        freed
    }
}

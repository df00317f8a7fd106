//! Active expiry.
//!
//! There is no timer for each key, which would cost more memory than a small key itself. Instead
//! each segment (some dozens of keys) knows its earliest deadline, and a database keeps its
//! segments ordered by that. Sweeping a segment that is due reads its timed entries, removes those
//! that have expired, and finds the next deadline.
//!
//! Where keys expire all the time, sweeping at once would read a segment for each key. So sweeps
//! come in *rounds*: a round takes what was due when it began, and the next one waits in proportion
//! to the entries that were read in vain, for at most [`MAX_REST_MS`].

use smallvec::SmallVec;

use crate::door::{Door, Visit};
use crate::entry::earliest;
use crate::heap::Handle;
use crate::shard::Shard;
use crate::table::SegmentId;

/// The longest wait between rounds.
const MAX_REST_MS: u64 = 400;

/// A round earns a millisecond of rest for each so many entries that it read and left.
const READS_PER_REST_MS: usize = 200;

/// The most members of one collection that a sweep removes.
const MEMBERS_PER_SWEEP: usize = 512;

/// The state of a shard's rounds.
#[derive(Default)]
pub(crate) struct Rounds {
    /// When the running round began.
    began_ms: Option<u64>,
    read_in_vain: usize,
    next_ms: u64,
}

/// What a sweep did.
#[derive(Clone, Copy)]
struct Sweep {
    read: usize,
    removed: usize,
}

impl Shard {
    /// Goes on with the round for about `budget` entries. Returns whether it has more to do.
    pub(crate) fn expire_some(&mut self, visit: Visit<'_>, mut budget: usize) -> bool {
        // A clock that was set back must not put expiry off.
        let is_resting =
            (visit.now_ms + 1..=visit.now_ms + MAX_REST_MS).contains(&self.rounds.next_ms);
        if self.rounds.began_ms.is_none() && is_resting {
            return false;
        }
        let began_ms = visit.now_ms.min(*self.rounds.began_ms.get_or_insert(visit.now_ms));
        while let Some(sweep) = self.sweep_one(visit, began_ms) {
            self.rounds.read_in_vain += sweep.read.saturating_sub(sweep.removed);
            budget = budget.saturating_sub(1 + sweep.read + sweep.removed);
            if budget == 0 {
                return true;
            }
        }
        let reads = self.rounds.read_in_vain * visit.store.shard_count();
        let rest_ms = MAX_REST_MS.min((reads / READS_PER_REST_MS) as u64);
        self.rounds = Rounds { next_ms: visit.now_ms + rest_ms, ..Rounds::default() };
        false
    }

    /// Frees about `wanted` bytes of what has expired. Returns how many it freed, which is less if
    /// there is no more. Reading an entry counts as a byte, so that the work is bounded.
    pub(crate) fn expire_for_room(&mut self, visit: Visit<'_>, wanted: usize) -> usize {
        let (before, mut read, mut freed) = (self.bytes(), 0, 0);
        while freed < wanted
            && let Some(sweep) = self.sweep_one(visit, visit.now_ms)
        {
            read += 1 + sweep.read;
            freed = before.saturating_sub(self.bytes()).max(read);
        }
        freed
    }

    /// Sweeps one segment that was due before `before_ms`, if there is one.
    fn sweep_one(&mut self, visit: Visit<'_>, before_ms: u64) -> Option<Sweep> {
        let (db, (_, id)) = self.first_due().filter(|(_, (due_ms, _))| *due_ms < before_ms)?;
        Some(self.door(visit, db)?.sweep(id))
    }
}

impl Door<'_> {
    fn sweep(&mut self, id: SegmentId) -> Sweep {
        let (tables, entries) = (&self.database.tables, &self.database.entries);
        let timed = || tables.cells(id).filter(|cell| cell.is_timed()).map(|cell| cell.handle());
        let read = timed().map(|handle| entries.prefetch(handle)).count();
        let mut due = SmallVec::<[Handle; 32]>::new();
        let mut next_ms = None;
        for handle in timed() {
            match entries.get(handle).due_ms() {
                Some(due_ms) if due_ms < self.visit.now_ms => due.push(handle),
                later_ms => next_ms = earliest(next_ms, later_ms),
            }
        }
        self.database.tables.set_due(id, next_ms);
        let fields_before = self.stats.expired_fields;
        for &handle in &due {
            // Whatever is left of a collection makes its segment due again.
            self.expire(self.database.spot_of(id.slot, handle), MEMBERS_PER_SWEEP);
        }
        Sweep { read, removed: due.len() + (self.stats.expired_fields - fields_before) as usize }
    }
}

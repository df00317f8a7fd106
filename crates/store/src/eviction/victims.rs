//! How victims are found: among all keys, among those with a deadline, or by deadline.

use std::ops::Bound;

use smallvec::SmallVec;

use super::{Rank, WINDOW};
use crate::database::Database;
use crate::entry::earliest;
use crate::shard::Shard;
use crate::table::{Cell, SegmentId};

/// The most victims that are picked at once.
const BATCH: usize = 8;

/// A volatile policy looks at no more segments than this, once it has a candidate.
const VOLATILE_SEGMENTS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Victim {
    pub db: u8,
    pub id: SegmentId,
    pub cell: Cell,
}

/// The highest-scoring candidate so far.
#[derive(Default)]
struct Best(Option<(u32, Victim)>);

impl Best {
    #[inline]
    fn is_beaten_by(&self, score: u32) -> bool {
        self.0.is_none_or(|(best, _)| score > best)
    }

    fn victim(self) -> Option<Victim> {
        self.0.map(|(_, victim)| victim)
    }
}

impl Shard {
    /// Picks about `count` victims, and prefetches their entries.
    pub(super) fn pick_victims(&mut self, now_ms: u64, count: usize) -> SmallVec<[Victim; BATCH]> {
        let policy = self.evictor.policy;
        let mut victims = SmallVec::new();
        for _ in 0..count.clamp(1, BATCH) {
            let victim = match policy.rank {
                Rank::Never => None,
                // The same key would be the soonest each time.
                Rank::Deadline if !victims.is_empty() => None,
                Rank::Deadline => self.soonest_to_expire(),
                _ if policy.volatile_only => self.worst_volatile(now_ms),
                _ => self.worst_in_window(now_ms),
            };
            let Some(victim) = victim else { break };
            self.database(victim.db).inspect(|data| data.entries.prefetch(victim.cell.handle()));
            victims.push(victim);
        }
        victims
    }

    fn worst_in_window(&mut self, now_ms: u64) -> Option<Victim> {
        let rank = self.evictor.policy.rank;
        let mut best = Best::default();
        self.turn_hand(now_ms, WINDOW.min(self.keys()), |db, id, cell| {
            let score = rank.score(cell.usage());
            if best.is_beaten_by(score) {
                best.0 = Some((score, Victim { db, id, cell }));
            }
        });
        best.victim()
    }

    /// Goes round the segments that have deadlines, so it is quick however few they are.
    fn worst_volatile(&mut self, now_ms: u64) -> Option<Victim> {
        let db = self.volatile_database()?;
        self.turn_hand(now_ms, WINDOW.min(self.keys()), |_, _, _| {});
        let (evictor, database) = (&mut self.evictor, self.databases[usize::from(db)].as_deref()?);
        let due = database.tables.due();
        let start = evictor.volatile_hand;
        let round =
            due.range((Bound::Excluded(start), Bound::Unbounded)).chain(due.range(..=start));
        let (mut best, mut seen) = (Best::default(), 0);
        for (segments, &(due_ms, id)) in round.enumerate() {
            if best.0.is_some() && (seen >= WINDOW || segments >= VOLATILE_SEGMENTS) {
                break;
            }
            evictor.volatile_hand = (due_ms, id);
            for cell in database.tables.cells(id).filter(|cell| cell.is_timed()) {
                seen += 1;
                let score = evictor.policy.rank.score(cell.usage());
                if best.is_beaten_by(score) && deadline_ms(database, cell).is_some() {
                    best.0 = Some((score, Victim { db, id, cell }));
                }
            }
        }
        best.victim()
    }

    /// A database picked in proportion to its keys with a deadline.
    fn volatile_database(&mut self) -> Option<u8> {
        let total: usize = self.each_database().map(|(_, data)| data.entries.expiring).sum();
        let point = (total > 0).then(|| self.evictor.rng.usize(..total))?;
        let mut passed = 0;
        self.each_database().find_map(|(db, database)| {
            passed += database.entries.expiring;
            (passed > point).then_some(db)
        })
    }

    fn soonest_to_expire(&mut self) -> Option<Victim> {
        let databases = (0..).zip(&mut self.databases);
        let candidates = databases.filter_map(|(db, database)| {
            let (deadline_ms, id, cell) = soonest_in(database.as_deref_mut()?)?;
            Some((deadline_ms, Victim { db, id, cell }))
        });
        candidates.min_by_key(|(deadline_ms, _)| *deadline_ms).map(|(_, victim)| victim)
    }
}

/// A timed cell may be a hash of which only fields expire.
fn deadline_ms(database: &Database, cell: Cell) -> Option<u64> {
    database.entries.get(cell.handle()).deadline_ms()
}

/// The key that expires first. A segment's due time may be too early, and is corrected on the way.
fn soonest_in(database: &mut Database) -> Option<(u64, SegmentId, Cell)> {
    let mut after = Bound::Unbounded;
    while database.entries.expiring > 0 {
        let (due_ms, id) = *database.tables.due().range((after, Bound::Unbounded)).next()?;
        let timed = || database.tables.cells(id).filter(|cell| cell.is_timed());
        timed().for_each(|cell| database.entries.prefetch(cell.handle()));
        let true_due_ms = timed().map(|cell| database.entries.get(cell.handle()).due_ms());
        let true_due_ms = true_due_ms.fold(None, earliest);
        let deadlines = timed().filter_map(|cell| Some((deadline_ms(database, cell)?, id, cell)));
        let soonest = deadlines.min_by_key(|(deadline_ms, ..)| *deadline_ms);
        database.tables.set_due(id, true_due_ms);
        if soonest.is_some() && database.tables.due().contains(&(due_ms, id)) {
            return soonest;
        }
        after = Bound::Excluded((due_ms, id));
    }
    None
}

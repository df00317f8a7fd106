//! What the shards of a node have in common, so that all judge their keys alike.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::CELLS_PER_VICTIM;
use super::worth::{Costs, Experience, Tally};

/// How many scores are sampled while all hands make one pass.
pub(super) const SAMPLES_PER_PASS: usize = 128;

/// More than a pass, so that they always include the cold parts of the node.
const SAMPLES: usize = 2 * SAMPLES_PER_PASS;

/// A node counts as evicting for this long after an eviction.
const EVICTING_MS: u64 = 1000;

/// How far the time of one core's commands may lag behind another's.
const MAX_LAG_MS: u64 = 10;

/// Its locks are taken last, and held for microseconds.
#[derive(Default)]
pub(crate) struct Ledger {
    bar: AtomicU64,
    evicted_ms: AtomicU64,
    /// When no shard was last seen to have anything expired.
    swept_ms: AtomicU64,
    samples: Mutex<Samples>,
    experience: Mutex<Experience>,
}

/// A ring of the latest scores.
#[derive(Default)]
struct Samples {
    scores: Vec<u64>,
    taken: usize,
}

impl Ledger {
    /// The score that a key must reach to be evicted.
    pub(super) fn bar(&self) -> u64 {
        self.bar.load(Relaxed)
    }

    /// Notes the score of some key that a hand has passed, and now and then moves the bar.
    #[cold]
    pub(super) fn sample(&self, score: u64) {
        let Samples { scores, taken } = &mut *self.samples.lock();
        match scores.get_mut(*taken % SAMPLES) {
            Some(oldest) => *oldest = score,
            None => scores.push(score),
        }
        *taken += 1;
        if taken.is_multiple_of(CELLS_PER_VICTIM) {
            let below = scores.len() - scores.len() / CELLS_PER_VICTIM;
            self.bar.store(*scores.clone().select_nth_unstable(below).1, Relaxed);
        }
    }

    /// Adds what a shard has seen to the experience of a node with `keys` keys.
    pub(super) fn learn(&self, tally: &Tally, keys: usize) -> Costs {
        let mut experience = self.experience.lock();
        experience.add(tally, keys);
        experience.costs()
    }

    /// Starts afresh, for a policy with other scores.
    pub fn forget(&self) {
        *self.samples.lock() = Samples::default();
        *self.experience.lock() = Experience::default();
        self.bar.store(0, Relaxed);
    }

    pub fn note_eviction(&self, now_ms: u64) {
        self.evicted_ms.store(now_ms, Relaxed);
    }

    pub(super) fn is_evicting(&self, now_ms: u64) -> bool {
        now_ms.abs_diff(self.evicted_ms.load(Relaxed)) < EVICTING_MS
    }

    pub fn note_swept(&self, now_ms: u64) {
        self.swept_ms.store(now_ms, Relaxed);
    }

    /// Whether nothing is left that had expired by `now_ms`.
    pub fn is_swept(&self, now_ms: u64) -> bool {
        (now_ms..now_ms + MAX_LAG_MS).contains(&self.swept_ms.load(Relaxed))
    }
}

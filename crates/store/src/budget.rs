//! The node's one memory budget.
//!
//! Shards draw on it in small advances, so that cores seldom write to the same counter. What is
//! drawn is never less than what is used, so a limit on the one holds for the other.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// An advance is a thousandth of what the shard holds, up to this.
const MAX_ADVANCE_BYTES: usize = 8 * 1024;

/// Has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct Counter(AtomicUsize);

pub(crate) struct Budget {
    /// `usize::MAX` for no limit.
    limit: Counter,
    drawn: Counter,
    peak: Counter,
    drawn_by_shard: Box<[Counter]>,
}

impl Budget {
    pub fn new(shards: usize) -> Self {
        Self {
            limit: Counter(usize::MAX.into()),
            drawn: Counter::default(),
            peak: Counter::default(),
            drawn_by_shard: (0..shards).map(|_| Counter::default()).collect(),
        }
    }

    #[inline]
    pub fn limit(&self) -> usize {
        self.limit.0.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: Option<usize>) {
        self.limit.0.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }

    #[inline]
    pub fn drawn(&self) -> usize {
        self.drawn.0.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.0.load(Relaxed)
    }

    /// By how much `incoming` more bytes would pass the limit.
    #[inline]
    pub fn excess(&self, incoming: usize) -> usize {
        self.drawn().saturating_add(incoming).saturating_sub(self.limit())
    }

    /// Notes that a shard, which the caller holds, now uses `bytes`.
    #[inline]
    pub fn cover(&self, shard: usize, bytes: usize) {
        let advance = (bytes / 1024).min(MAX_ADVANCE_BYTES);
        let drawn = self.drawn_by_shard[shard].0.load(Relaxed);
        if !(bytes..=bytes + 2 * advance).contains(&drawn) {
            // Near the limit, a whole advance would cause evictions that nothing needs.
            let room = self.limit().saturating_sub(self.drawn().saturating_sub(drawn) + bytes);
            self.draw(shard, bytes + advance.min(room / (2 * self.drawn_by_shard.len())));
        }
    }

    /// Sets what a shard, which the caller holds, has drawn.
    pub fn draw(&self, shard: usize, bytes: usize) {
        let change = bytes.wrapping_sub(self.drawn_by_shard[shard].0.swap(bytes, Relaxed));
        let total = self.drawn.0.fetch_add(change, Relaxed).wrapping_add(change);
        if total > self.peak() {
            self.peak.0.fetch_max(total, Relaxed);
        }
    }

    /// A shard picked at random, in proportion to its bytes.
    pub fn pick_shard(&self) -> usize {
        let mut point = fastrand::usize(..self.drawn().max(1));
        let holds_point = |shard: &Counter| match point.checked_sub(shard.0.load(Relaxed)) {
            Some(rest) => {
                point = rest;
                false
            }
            None => true,
        };
        self.drawn_by_shard.iter().position(holds_point).unwrap_or(0)
    }
}

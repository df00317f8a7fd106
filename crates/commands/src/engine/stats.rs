//! What each core counts. Readers add the cores up.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::Server;
use crate::table::TABLE;

/// The most error codes that a core tells apart. Scripts can invent any number.
const MAX_ERROR_CODES: usize = 128;
const MAX_ERROR_CODE_BYTES: usize = 32;

/// A number that one thread writes and any may read, so it needs no locked instruction.
#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, amount: u64) {
        self.set(self.get() + amount);
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A count that one thread raises, and that any may read or reset.
#[derive(Default)]
pub(crate) struct Tally {
    total: Counter,
    at_reset: Counter,
}

impl Tally {
    #[inline]
    pub fn add(&self, amount: u64) {
        self.total.add(amount);
    }

    pub fn get(&self) -> u64 {
        self.total.get().saturating_sub(self.at_reset.get())
    }

    fn reset(&self) {
        self.at_reset.set(self.total.get());
    }
}

/// Counts durations in buckets, eight to each doubling. Unlike a library's histogram, it can be
/// read while its core writes it without a lock.
pub(crate) struct Histogram([Tally; Self::BUCKETS]);

impl Histogram {
    const STEP_BITS: u32 = 3;
    /// Enough for 18 minutes.
    pub const BUCKETS: usize = 38 << Self::STEP_BITS;

    #[inline]
    fn bucket(duration_ns: u64) -> usize {
        let shift = (duration_ns | 1 << Self::STEP_BITS).ilog2() - Self::STEP_BITS;
        (((shift as usize) << Self::STEP_BITS) + (duration_ns >> shift) as usize)
            .min(Self::BUCKETS - 1)
    }

    /// The longest duration that `bucket` counts.
    pub fn highest_ns(bucket: usize) -> u64 {
        let shift = (bucket >> Self::STEP_BITS).saturating_sub(1);
        (((bucket - (shift << Self::STEP_BITS)) as u64 + 1) << shift) - 1
    }
}

#[derive(Default)]
pub(crate) struct CommandStats {
    pub calls: Tally,
    pub duration_ns: Tally,
    /// Calls that ran and answered an error.
    pub failed: Tally,
    /// Requests that were refused before they ran.
    pub rejected: Tally,
    latencies: OnceLock<Box<Histogram>>,
}

impl CommandStats {
    #[inline]
    pub fn add_latency(&self, duration_ns: u64, calls: u64) {
        let new = || Box::new(Histogram(std::array::from_fn(|_| Tally::default())));
        self.latencies.get_or_init(new).0[Histogram::bucket(duration_ns)].add(calls);
    }

    fn buckets(&self) -> impl Iterator<Item = &Tally> {
        self.latencies.get().into_iter().flat_map(|histogram| &histogram.0)
    }
}

#[repr(align(128))]
pub(crate) struct CoreStats {
    /// By command id.
    pub commands: Box<[CommandStats]>,
    pub connections: Tally,
    pub rejected_connections: Tally,
    pub input_bytes: Tally,
    pub output_bytes: Tally,
    /// Error replies, by their code.
    errors: Mutex<BTreeMap<Box<[u8]>, u64>>,
}

impl Default for CoreStats {
    fn default() -> Self {
        Self {
            commands: TABLE.all().iter().map(|_| CommandStats::default()).collect(),
            connections: Tally::default(),
            rejected_connections: Tally::default(),
            input_bytes: Tally::default(),
            output_bytes: Tally::default(),
            errors: Mutex::default(),
        }
    }
}

impl CoreStats {
    /// Counts an error reply. One whose first word is no plain code counts as `ERR`.
    #[cold]
    pub fn count_error(&self, text: &[u8]) {
        let word = text.split(|&byte| byte == b' ').next().unwrap_or_default();
        let is_code = (1..=MAX_ERROR_CODE_BYTES).contains(&word.len());
        let mut errors = self.errors.lock();
        let has_place = errors.len() < MAX_ERROR_CODES || errors.contains_key(word);
        let code = if is_code && has_place { word } else { b"ERR" };
        *errors.entry(code.into()).or_default() += 1;
    }
}

impl Server {
    /// The sum of one count over all cores.
    pub(crate) fn total(&self, tally: impl Fn(&CoreStats) -> &Tally) -> u64 {
        self.stats.iter().map(|core| tally(core).get()).sum()
    }

    pub(crate) fn total_calls(&self) -> u64 {
        self.stats.iter().flat_map(|core| &core.commands).map(|stats| stats.calls.get()).sum()
    }

    /// The buckets of a command's [`Histogram`], over all cores.
    pub(crate) fn latencies(&self, command_id: usize) -> [u64; Histogram::BUCKETS] {
        let mut sums = [0; _];
        for core in &self.stats {
            let buckets = core.commands[command_id].buckets();
            sums.iter_mut().zip(buckets).for_each(|(sum, bucket)| *sum += bucket.get());
        }
        sums
    }

    pub(crate) fn errors(&self) -> BTreeMap<Box<[u8]>, u64> {
        let mut sums = BTreeMap::new();
        for (code, count) in self.stats.iter().flat_map(|core| core.errors.lock().clone()) {
            *sums.entry(code).or_default() += count;
        }
        sums
    }

    pub(crate) fn reset_stats(&self) {
        for core in &self.stats {
            core.errors.lock().clear();
            let CoreStats { connections, rejected_connections, input_bytes, output_bytes, .. } =
                core;
            [connections, rejected_connections, input_bytes, output_bytes]
                .into_iter()
                .for_each(Tally::reset);
            for stats in &core.commands {
                let counts = [&stats.calls, &stats.duration_ns, &stats.failed, &stats.rejected];
                counts.into_iter().chain(stats.buckets()).for_each(Tally::reset);
            }
        }
    }
}

/// Rates over the last period of housekeeping.
#[derive(Default)]
pub(crate) struct Rates {
    sampled_ms: u64,
    totals: [u64; 3],
    /// Commands, input bytes and output bytes.
    pub per_second: [f64; 3],
}

impl Rates {
    pub fn sample(&mut self, server: &Server) {
        let now_ms = server.now_ms();
        let seconds = now_ms.saturating_sub(self.sampled_ms).max(1) as f64 / 1000.0;
        let bytes = [server.total(|it| &it.input_bytes), server.total(|it| &it.output_bytes)];
        let totals = [server.total_calls(), bytes[0], bytes[1]];
        self.per_second =
            std::array::from_fn(|n| totals[n].saturating_sub(self.totals[n]) as f64 / seconds);
        (self.sampled_ms, self.totals) = (now_ms, totals);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_ends_within_an_eighth_of_what_it_counts() {
        for duration_ns in (0..2000).chain([999_999, 1 << 39]) {
            let highest_ns = Histogram::highest_ns(Histogram::bucket(duration_ns));
            assert!((duration_ns..=duration_ns + duration_ns / 8).contains(&highest_ns));
        }
    }
}

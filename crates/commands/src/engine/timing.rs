//! Times commands, and keeps the slow log and the latency monitor's samples.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;

use hotslot_settings::Settings;

use super::context::Context;
use super::limits::TURN_NS;
use crate::table::{Args, Command, Flags};

/// The slow log keeps this much of a request.
const LOGGED_ARGUMENTS: usize = 32;
const LOGGED_ARGUMENT_BYTES: usize = 128;

/// The latency monitor keeps this many seconds' samples of an event.
const LATENCY_SAMPLES: usize = 160;

/// After a core has timed this many calls of a brief command, it times one in [`SAMPLE_STRIDE`].
const CALLS_BEFORE_SAMPLING: u64 = 10_000;

/// A prime, so that the sample does not keep step with a client's pipeline.
const SAMPLE_STRIDE: u64 = 61;

/// No brief command takes this long. Under a lower threshold for slowness, every call is timed.
const BRIEF_LIMIT_NS: u64 = 1_000_000;

pub(crate) struct SlowCommand {
    pub id: u64,
    pub unix_s: u64,
    pub duration_us: u64,
    pub args: Vec<Vec<u8>>,
    pub address: SocketAddr,
    pub client_name: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Spikes {
    /// The worst latency in milliseconds of each Unix second that had one, the oldest first.
    pub samples: VecDeque<(u64, u64)>,
    pub worst_ms: u64,
}

/// What was slow.
#[derive(Default)]
pub(crate) struct SlowRecords {
    /// The newest first.
    pub log: VecDeque<SlowCommand>,
    logged: u64,
    /// By the name of the event.
    pub spikes: BTreeMap<&'static str, Spikes>,
}

/// The durations from which a command goes into the slow log, and to the latency monitor.
#[inline]
fn thresholds_us(settings: &Settings) -> (u64, u64) {
    let slow_us = u64::try_from(settings.slowlog_log_slower_than_us).unwrap_or(u64::MAX);
    match settings.latency_monitor_threshold_ms {
        0 => (slow_us, u64::MAX),
        spike_ms => (slow_us, spike_ms.saturating_mul(1000)),
    }
}

/// What a batch needs to time its commands.
pub(super) struct Stopwatch {
    /// When the last command ended, if it was timed. The next begins then, which saves a reading.
    tick: Option<u64>,
    /// The duration from which a command is recorded as slow.
    slow_ns: u64,
}

impl Stopwatch {
    #[inline]
    pub fn new(settings: &Settings) -> Self {
        let (slow_us, spike_us) = thresholds_us(settings);
        Self { tick: None, slow_ns: slow_us.min(spike_us).saturating_mul(1000) }
    }

    /// Notes that time has passed which belongs to no command.
    #[inline]
    pub fn forget(&mut self) {
        self.tick = None;
    }
}

/// A call that is being timed.
pub(super) struct Timing {
    began: u64,
    /// How many calls it stands for.
    weight: u64,
}

impl Context<'_> {
    /// Starts to time a call, unless it is left out of a sample.
    #[inline(always)]
    pub(super) fn start_timing(&mut self, command: &Command) -> Option<Timing> {
        let calls = self.stats[command.id].calls.get();
        let is_sampled = command.flags.contains(Flags::BRIEF)
            && calls >= CALLS_BEFORE_SAMPLING
            && self.stopwatch.slow_ns >= BRIEF_LIMIT_NS;
        let tick = self.stopwatch.tick.take();
        if is_sampled && !calls.is_multiple_of(SAMPLE_STRIDE) {
            return None;
        }
        let began = tick.unwrap_or_else(|| self.server.clock.raw());
        Some(Timing { began, weight: if is_sampled { SAMPLE_STRIDE } else { 1 } })
    }

    pub(super) fn stop_timing(&mut self, command: &Command, args: Args<'_>, timing: &Timing) {
        let ended = *self.stopwatch.tick.insert(self.server.clock.raw());
        let duration_ns = self.server.clock.delta_as_nanos(timing.began, ended);
        self.session.turn_ns += duration_ns * timing.weight;
        if self.session.turn_ns >= TURN_NS {
            self.is_stale.set(true);
        }
        let stats = &self.stats[command.id];
        stats.duration_ns.add(duration_ns * timing.weight);
        if self.settings.latency_tracking {
            stats.add_latency(duration_ns, timing.weight);
        }
        if duration_ns >= self.stopwatch.slow_ns {
            self.record_slow(command, args, duration_ns / 1000);
        }
    }

    #[cold]
    fn record_slow(&self, command: &Command, args: Args<'_>, duration_us: u64) {
        // The command may have been a CONFIG SET of these very settings.
        let settings = self.server.settings();
        let (slow_us, spike_us) = thresholds_us(&settings);
        let (unix_s, client) = (self.now_ms() / 1000, &self.session.client);
        let mut records = self.server.slow.lock();
        if duration_us >= slow_us {
            let (id, address) = (records.logged, client.address);
            let (args, client_name) = (abridged(command, args), client.name.lock().clone());
            records.log.push_front(SlowCommand {
                id,
                unix_s,
                duration_us,
                args,
                address,
                client_name,
            });
            records.log.truncate(settings.slowlog_max_len);
            records.logged += 1;
        }
        if duration_us >= spike_us {
            let event =
                if command.flags.contains(Flags::FAST) { "fast-command" } else { "command" };
            records.spikes.entry(event).or_default().add(unix_s, duration_us / 1000);
        }
    }
}

impl Spikes {
    pub fn add(&mut self, unix_s: u64, latency_ms: u64) {
        self.worst_ms = self.worst_ms.max(latency_ms);
        match self.samples.back_mut() {
            Some((second, worst_ms)) if *second == unix_s => *worst_ms = latency_ms.max(*worst_ms),
            _ => self.samples.push_back((unix_s, latency_ms)),
        }
        if self.samples.len() > LATENCY_SAMPLES {
            self.samples.pop_front();
        }
    }
}

/// The arguments as others may see them: without passwords.
pub(crate) fn redacted<'a>(command: &Command, args: Args<'a>) -> impl Iterator<Item = &'a [u8]> {
    let name = command.name;
    args.iter().enumerate().map(move |(position, &argument)| {
        let follows = |word: &[u8], distance: usize| {
            position > distance && args[position - distance].eq_ignore_ascii_case(word)
        };
        let is_secret = match name {
            "auth" => position > 0,
            "hello" => follows(b"auth", 1) || follows(b"auth", 2),
            "config|set" => follows(b"requirepass", 1),
            _ => false,
        };
        if is_secret { b"(redacted)" } else { argument }
    })
}

fn abridged(command: &Command, args: Args<'_>) -> Vec<Vec<u8>> {
    let kept = if args.len() > LOGGED_ARGUMENTS { LOGGED_ARGUMENTS - 1 } else { args.len() };
    let shorten = |argument: &[u8]| match argument.split_at_checked(LOGGED_ARGUMENT_BYTES) {
        Some((start, rest @ [_, ..])) => {
            [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => argument.to_vec(),
    };
    let more = (kept < args.len()).then(|| format!("... ({} more arguments)", args.len() - kept));
    redacted(command, args).take(kept).map(shorten).chain(more.map(String::into_bytes)).collect()
}

//! Times commands, and keeps the slow log and the latency monitor's samples.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;

use hotslot_settings::Settings;

use super::context::Context;
use crate::table::{Args, Command, Flags};

/// The slow log keeps this much of a request.
const LOGGED_ARGUMENTS: usize = 32;
const LOGGED_ARGUMENT_BYTES: usize = 128;

/// The latency monitor keeps this many seconds' samples of an event.
const LATENCY_SAMPLES: usize = 160;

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

impl Context<'_> {
    /// Counts a call that began at the tick `began`. Its end is the next command's beginning, so
    /// the CPU's counter is read once for each.
    #[inline(always)]
    pub(super) fn count_call(&mut self, command: &Command, args: Args<'_>, began: u64) {
        self.tick = self.server.clock.raw();
        let duration_ns = self.server.clock.delta_as_nanos(began, self.tick);
        let stats = &self.core.stats().commands[command.id];
        stats.calls.add(1);
        stats.duration_ns.add(duration_ns);
        if self.settings.latency_tracking {
            stats.add_latency(duration_ns);
        }
        let (slow_us, spike_us) = thresholds_us(self.settings);
        if duration_ns >= slow_us.min(spike_us).saturating_mul(1000) {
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

//! How much output a client may have waiting, and how long it may keep its core.

use hotslot_settings::{OutputLimit, Settings};

use super::Client;
use super::activity::Modes;

/// A pipeline whose commands have taken this long lets the core's other connections go first.
pub(super) const TURN_NS: u64 = 1_000_000;

/// Requests stop running while this much output waits, so a slow reader costs little memory.
pub(super) const OUTPUT_HIGH_WATER_BYTES: usize = 256 * 1024;

/// The same, for the large values that replies keep alive.
pub(super) const OUTPUT_HIGH_WATER_VALUES: usize = 16;

/// The most that one reply may take.
pub(super) fn reply_limit_bytes(settings: &Settings) -> usize {
    // Earlier replies share the buffer.
    ceiling_bytes(settings.client_output_buffer_limit.normal, settings)
        .map_or(usize::MAX, |bytes| (bytes as usize).saturating_add(2 * OUTPUT_HIGH_WATER_BYTES))
}

fn ceiling_bytes(limit: OutputLimit, settings: &Settings) -> Option<u64> {
    let limits = [limit.hard_bytes, settings.maxmemory_clients_bytes()];
    limits.into_iter().filter(|&bytes| bytes > 0).min()
}

/// Holds one client to `client-output-buffer-limit`.
#[derive(Default)]
pub(super) struct OutputGuard {
    /// When the client is closed, unless it is back under the soft limit by then.
    pub deadline_ms: Option<u64>,
}

impl OutputGuard {
    /// Closes a client for which `unsent_bytes` are too many.
    pub fn check(&mut self, client: &Client, unsent_bytes: u64, settings: &Settings, now_ms: u64) {
        let limits = &settings.client_output_buffer_limit;
        let is_subscribed = client.activity.modes().contains(Modes::SUBSCRIBED);
        let limit = if is_subscribed { limits.pubsub } else { limits.normal };
        client.activity.mailbox.limit_bytes.set(ceiling_bytes(limit, settings).unwrap_or(0));
        let reaches = |limit_bytes| (1..=unsent_bytes).contains(&limit_bytes);
        self.deadline_ms = reaches(limit.soft_bytes)
            .then(|| self.deadline_ms.unwrap_or(now_ms + limit.soft_s * 1000 + 1));
        if reaches(limit.hard_bytes) || self.deadline_ms.is_some_and(|due_ms| due_ms <= now_ms) {
            client.kill();
        }
    }
}

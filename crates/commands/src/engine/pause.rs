//! CLIENT PAUSE.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Server;
use crate::table::Flags;

#[derive(Default)]
pub(crate) struct Pause {
    /// Never before `all_until_ms`.
    writes_until_ms: AtomicU64,
    all_until_ms: AtomicU64,
}

impl Pause {
    /// Holds writes, or all commands, back. An earlier pause is not shortened.
    pub fn extend(&self, until_ms: u64, holds_all: bool) {
        self.writes_until_ms.fetch_max(until_ms, Relaxed);
        self.all_until_ms.fetch_max(if holds_all { until_ms } else { 0 }, Relaxed);
    }

    #[inline]
    pub fn is_on(&self, now_ms: u64) -> bool {
        now_ms < self.writes_until_ms.load(Relaxed)
    }

    /// When a command with `flags` may run, if not now.
    pub fn end_ms(&self, flags: Flags, now_ms: u64) -> Option<u64> {
        let writes = flags.intersects(Flags::WRITE | Flags::MAY_WRITE);
        let until_ms = if writes { &self.writes_until_ms } else { &self.all_until_ms };
        Some(until_ms.load(Relaxed)).filter(|&until_ms| now_ms < until_ms)
    }
}

impl Server {
    pub(crate) fn unpause(&self) {
        self.pause.all_until_ms.store(0, Relaxed);
        if self.pause.writes_until_ms.swap(0, Relaxed) > 0 {
            self.clients.iter().for_each(|client| client.signal());
        }
    }
}

//! What each core counts. Readers add the cores up.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::table::TABLE;

/// A count that one thread raises and any may read, so it needs no locked instruction.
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

#[derive(Default)]
pub(crate) struct CommandStats {
    pub calls: Counter,
    /// Calls that ran and answered an error.
    pub failed: Counter,
    /// Requests that were refused before they ran.
    pub rejected: Counter,
}

#[repr(align(128))]
pub(crate) struct CoreStats {
    /// By command id.
    pub commands: Box<[CommandStats]>,
    pub connections: Counter,
    pub rejected_connections: Counter,
    pub input_bytes: Counter,
    pub output_bytes: Counter,
}

impl Default for CoreStats {
    fn default() -> Self {
        Self {
            commands: TABLE.all().iter().map(|_| CommandStats::default()).collect(),
            connections: Counter::default(),
            rejected_connections: Counter::default(),
            input_bytes: Counter::default(),
            output_bytes: Counter::default(),
        }
    }
}

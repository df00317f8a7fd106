//! What a client is in the middle of, where other cores can see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use bitflags::bitflags;
use parking_lot::Mutex;

use super::Client;
use super::blocking::Waiter;
use super::mail::Mailbox;
use super::observers::Tracker;
use super::stats::Counter;

bitflags! {
    /// The states that change how a client's requests are dispatched. Most clients are in none.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Modes: u8 {
        const MULTI = 1 << 0;
        const SUBSCRIBED = 1 << 1;
        const MONITOR = 1 << 2;
        const TRACKING = 1 << 3;
        /// CLIENT CACHING has made an exception for the next command.
        const CACHING = 1 << 4;
        const REPLY_OFF = 1 << 5;
        const SKIP_NEXT_REPLY = 1 << 6;
        const SKIP_THIS_REPLY = 1 << 7;
    }
}

impl Modes {
    /// The running command gets no reply.
    pub const MUTED: Self = Self::REPLY_OFF.union(Self::SKIP_THIS_REPLY);
}

/// Tells whether the peer has closed a connection.
type HangUpProbe = Box<dyn Fn() -> bool + Send>;

#[derive(Default)]
pub(crate) struct Activity {
    /// Only the client's own core changes them.
    modes: AtomicU8,
    pub mailbox: Mailbox,
    /// By audience.
    pub subscriptions: [Counter; 3],
    pub queued_commands: Counter,
    pub watched_keys: Counter,
    /// Set while it is blocked and has no answer.
    pub waiter: Mutex<Option<Arc<Waiter>>>,
    pub tracker: Mutex<Option<Tracker>>,
    pub(super) hang_up_probe: Mutex<Option<HangUpProbe>>,
}

impl Activity {
    #[inline]
    pub fn modes(&self) -> Modes {
        Modes::from_bits_retain(self.modes.load(Relaxed))
    }

    pub fn set(&self, modes: Modes, is_on: bool) {
        let mut all = self.modes();
        all.set(modes, is_on);
        self.modes.store(all.bits(), Relaxed);
    }

    #[inline]
    pub fn gets_mail(&self) -> bool {
        self.modes().intersects(Modes::SUBSCRIBED | Modes::MONITOR | Modes::TRACKING)
    }

    pub fn is_blocked(&self) -> bool {
        self.waiter.lock().is_some()
    }

    /// The id of the client that gets its invalidations: 0 for itself, and -1 without tracking.
    pub fn redirect_id(&self) -> i64 {
        let tracker = self.tracker.lock();
        tracker.as_ref().map_or(-1, |it| it.redirect.as_ref().map_or(0, |(_, id)| *id as i64))
    }

    /// Whether it is silent because it waits for the node.
    pub fn is_listening(&self) -> bool {
        self.modes().intersects(Modes::SUBSCRIBED | Modes::MONITOR) || self.is_blocked()
    }
}

impl Client {
    /// Gives other cores a way to see that the peer has hung up before its own core has noticed.
    /// They ask before they pop an element for it.
    pub fn set_hang_up_probe(&self, probe: impl Fn() -> bool + Send + 'static) {
        *self.activity.hang_up_probe.lock() = Some(Box::new(probe));
    }

    pub(super) fn has_gone(&self) -> bool {
        if self.activity.hang_up_probe.lock().as_ref().is_some_and(|has_hung_up| has_hung_up()) {
            self.kill();
        }
        self.is_killed()
    }
}

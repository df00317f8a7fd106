//! The state that a client's commands give its connection, and that only its own core sees.

use std::sync::Arc;

use hotslot_store::{Credit, ShardSet};

use super::activity::Modes;
use super::blocking::{Waiter, Wanted};
use super::long_reply::LongReply;
use super::observers::{Subscriptions, Watched};
use super::transaction::Transaction;
use super::{Client, Server};

pub(crate) struct Session {
    pub client: Arc<Client>,
    pub is_authenticated: bool,
    /// The connection closes once its replies are sent, and runs nothing more.
    pub is_closing: bool,
    /// How long its commands have taken since it last had to wait.
    pub(super) turn_ns: u64,
    /// The last command's reply, if it has yet to be written.
    pub(super) long_reply: Option<LongReply>,
    pub transaction: Option<Box<Transaction>>,
    /// Whether memory was not full when its transaction started to run.
    pub(super) had_room_at_exec: bool,
    pub watched: Option<Watched>,
    pub subscriptions: Subscriptions,
    /// What the running command has asked to block for.
    pub(super) wanted: Option<Box<Wanted>>,
    /// Set from when it blocks until its answer is in its output.
    pub(super) waiter: Option<Arc<Waiter>>,
    /// When its block or pause ends at the latest, while it is in one.
    pub(super) resume_ms: u64,
    /// Its next command must first serve the waiters there, whom its last one fed.
    pub(super) owed_shards: ShardSet,
    pub(super) credit: Credit,
}

impl Session {
    pub fn new(client: Arc<Client>, is_authenticated: bool) -> Self {
        Self {
            client,
            is_authenticated,
            is_closing: false,
            turn_ns: 0,
            long_reply: None,
            transaction: None,
            had_room_at_exec: true,
            watched: None,
            subscriptions: Subscriptions::default(),
            wanted: None,
            waiter: None,
            resume_ms: u64::MAX,
            owed_shards: ShardSet::NONE,
            credit: Credit::default(),
        }
    }

    /// Ends its transaction, watches, subscriptions, tracking and monitoring.
    pub fn leave_all_modes(&mut self, server: &Server) {
        self.end_transaction(server);
        self.unsubscribe_from_all(server);
        server.track(&self.client, None);
        server.observers.tracking.remove(&self.client);
        server.observers.monitors.set(&self.client, false);
        self.client.activity.set(Modes::all(), false);
    }

    /// The memory that its requests have left behind.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.transaction.as_ref().map_or(0, |transaction| transaction.heap_bytes())
            + self.watched.as_ref().map_or(0, |watched| watched.bytes)
            + self.waiter.as_ref().map_or(0, |waiter| waiter.heap_bytes())
            + self.subscriptions.bytes
    }
}

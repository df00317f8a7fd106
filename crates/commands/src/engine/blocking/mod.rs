//! How a client blocks, and how it is served.
//!
//! A write marks a key that has waiters as ready. Whoever holds the shards next, which is nearly
//! always the writer, runs the waiters' commands again for them, in the order of their coming, and
//! hands them the replies. No other command runs on those shards until that is done, so none sees
//! an element that a waiter is owed.

#[cfg(test)]
mod tests;

use std::mem;
use std::sync::Arc;

use hotslot_collections::Kind;
use hotslot_resp::{OwnedRequest, Protocol, Reply};
use hotslot_store::{InterestGuard, ShardSet};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::activity::Modes;
use super::limits::reply_limit_bytes;
use super::observers::{Next, Ready};
use super::{Client, Context, Server, Session};
use crate::error::{Error, Outcome};
use crate::table::{Args, Command};

/// What a blocking command that found nothing waits for.
pub(crate) struct Block<'a> {
    /// It is run again when one of these keys is written and holds a `kind`.
    pub keys: &'a [&'a [u8]],
    pub kind: Kind,
    /// It is also run again when a key goes or changes type, so that it can answer an error.
    pub needs_keys: bool,
    /// `None` is for ever. When the time is up, the client gets a null array.
    pub timeout_ms: Option<u64>,
    /// What to run again, if not the same request. XREAD pins its `$` down this way.
    pub retry: Option<OwnedRequest>,
}

/// A [`Block`] that outlives its request.
pub(crate) struct Wanted {
    pub keys: OwnedRequest,
    pub kind: Kind,
    pub needs_keys: bool,
    /// The first millisecond at which the time is up.
    pub deadline_ms: u64,
    retry: Option<OwnedRequest>,
    /// Writes the answer when the time is up.
    unserved: fn(&mut Reply),
}

/// A blocked client.
pub(crate) struct Waiter {
    pub client: Arc<Client>,
    pub db: u8,
    /// Its place in every queue.
    pub ticket: u64,
    pub wanted: Wanted,
    pub shards: ShardSet,
    command: &'static Command,
    request: OwnedRequest,
    protocol: Protocol,
    is_muted: bool,
    /// Locked while its command runs, so that it is either served or gives up, never both.
    answer: Mutex<Option<Reply>>,
    _interest: InterestGuard,
}

impl Waiter {
    pub fn heap_bytes(&self) -> usize {
        self.request.heap_bytes() + self.wanted.keys.heap_bytes()
    }

    /// Ends the wait with an error, or else as if its time were up. Returns whether it still waited.
    pub fn give_up(&self, server: &Server, error: Option<&Error>) -> bool {
        self.answer_with(server, || {
            let mut reply = Reply::new(self.protocol, usize::MAX);
            match error {
                Some(error) => reply.error(error.text()),
                None => (self.wanted.unserved)(&mut reply),
            }
            Some(reply)
        })
    }

    /// Lets `make` try for an answer, unless there is one. Returns whether it made one.
    fn answer_with(&self, server: &Server, make: impl FnOnce() -> Option<Reply>) -> bool {
        let mut answer = self.answer.lock();
        if answer.is_some() {
            return false;
        }
        let Some(reply) = make() else { return false };
        *answer = Some(reply);
        server.observers.blocked.leave(self);
        *self.client.activity.waiter.lock() = None;
        drop(answer);
        self.client.signal();
        true
    }

    /// Writes the answer to the client's output, if there is one. Returns whether there was.
    pub(super) fn collect(&self, out: &mut Reply) -> bool {
        let answer = self.answer.lock();
        // The answer was held to the limit as it was made.
        out.set_limit(usize::MAX);
        let heard = answer.iter().filter(|_| !self.is_muted);
        heard.flat_map(Reply::chunks).for_each(|chunk| out.raw(chunk));
        answer.is_some()
    }
}

impl Context<'_> {
    /// Makes the client wait. A nested command cannot, and answers a null array instead.
    pub fn block(&mut self, block: Block<'_>) -> Outcome {
        self.block_or(block, Reply::null_array)
    }

    /// Like [`Self::block`], with another answer in place of the null array.
    pub fn block_or(&mut self, block: Block<'_>, unserved: fn(&mut Reply)) -> Outcome {
        if self.is_nested {
            unserved(self.out);
            return Ok(());
        }
        // The current millisecond is partly gone, and a timeout must not be early.
        let start_ms = self.now_ms() + 1;
        self.session.wanted = Some(Box::new(Wanted {
            keys: block.keys.iter().collect(),
            kind: block.kind,
            needs_keys: block.needs_keys,
            deadline_ms: block.timeout_ms.map_or(u64::MAX, |ms| start_ms.saturating_add(ms)),
            retry: block.retry,
            unserved,
        }));
        Ok(())
    }

    /// Queues the client, if the command that has just run asked to block.
    pub(super) fn start_waiting(&mut self, command: &'static Command, args: Args<'_>) {
        let Some(mut wanted) = self.session.wanted.take() else { return };
        let (client, observers) = (&self.session.client, &self.server.observers);
        let waiter = Arc::new(Waiter {
            client: Arc::clone(client),
            db: self.keyspace.db,
            ticket: observers.blocked.new_ticket(),
            request: wanted.retry.take().unwrap_or_else(|| args.iter().collect()),
            wanted: *wanted,
            shards: self.keyspace.held(),
            command,
            protocol: self.out.protocol,
            is_muted: client.activity.modes().intersects(Modes::MUTED),
            answer: Mutex::default(),
            _interest: observers.interest.hold(),
        });
        observers.blocked.enter(&waiter);
        *client.activity.waiter.lock() = Some(Arc::clone(&waiter));
        self.session.waiter = Some(waiter);
        self.is_stale.set(true);
    }

    /// Takes `shards`, once the waiters that come first there are served. Returns whether it could.
    #[inline(always)]
    pub(super) fn take_shards(&mut self, shards: ShardSet) -> bool {
        self.keyspace.acquire(shards)
            && (!self.server.observers.blocked.has_ready() || self.queue_behind_waiters(shards))
    }

    #[inline(never)]
    fn queue_behind_waiters(&mut self, shards: ShardSet) -> bool {
        while self.serve_waiters(shards) {
            if self.keyspace.held() == shards {
                return true;
            }
            if !self.keyspace.acquire(shards) {
                break;
            }
        }
        false
    }

    /// Serves the waiters that use any of `shards`, and those whom they feed in turn. It may end up
    /// holding other shards. Returns false if one was busy, and the rest is left to the next command.
    #[inline(never)]
    pub(super) fn serve_waiters(&mut self, shards: ShardSet) -> bool {
        let blocked = &self.server.observers.blocked;
        let mut scope = shards | mem::take(&mut self.session.owed_shards);
        while let Some(next) = blocked.next(scope, self.keyspace.held()) {
            match next {
                Next::Serve(ready) => {
                    scope = scope | ready.shards;
                    self.serve_key(&ready);
                }
                Next::Acquire(needed) if self.keyspace.acquire(needed) => {}
                Next::Acquire(_) => {
                    self.session.owed_shards = scope;
                    return false;
                }
            }
        }
        true
    }

    fn serve_key(&mut self, ready: &Ready) {
        let own = (self.keyspace.db, self.keyspace.touches);
        self.keyspace.db = ready.db;
        let (server, mut from_ticket) = (self.server, 0);
        loop {
            let kind = self.keyspace.current(&ready.key).map(|entry| entry.kind());
            let Some(waiter) = server.observers.blocked.first(ready, from_ticket, kind) else {
                break;
            };
            from_ticket = waiter.ticket + 1;
            if waiter.client.has_gone() {
                waiter.give_up(server, None);
            } else {
                waiter.answer_with(server, || self.run_for(&waiter));
            }
        }
        (self.keyspace.db, self.keyspace.touches) = own;
        self.keyspace.set_client_id(self.session.client.id);
    }

    /// Runs a waiter's command in its name. Returns the reply, unless it would block again.
    fn run_for(&mut self, waiter: &Waiter) -> Option<Reply> {
        let session = Session::new(Arc::clone(&waiter.client), true);
        let own_session = mem::replace(self.session, session);
        let reply = Reply::new(waiter.protocol, reply_limit_bytes(self.settings));
        let own_command = self.command;
        let own_out = mem::replace(self.out, reply);
        self.keyspace.touches = waiter.client.no_touch.get() == 0;
        self.keyspace.set_client_id(waiter.client.id);
        let args: SmallVec<[_; 8]> = waiter.request.args().collect();
        // It was counted, and shown to monitors, when it first ran.
        self.execute(waiter.command, &args);
        self.command = own_command;
        let reply = mem::replace(self.out, own_out);
        mem::replace(self.session, own_session).wanted.is_none().then_some(reply)
    }
}

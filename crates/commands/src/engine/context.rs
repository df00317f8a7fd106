//! All that a command's function can reach.

use hotslot_resp::{Reply, Shared};
use hotslot_settings::Settings;
use hotslot_store::{Keyspace, Text, Value};

use super::server::{Core, Server};
use super::session::Session;
use super::topology::Topology;
use crate::error::{Error, Outcome};
use crate::table::Command;

pub(crate) struct Context<'a> {
    /// The keys, through the shards that the command's declaration asks for.
    pub keyspace: Keyspace<'a>,
    pub out: &'a mut Reply,
    pub session: &'a mut Session,
    pub core: &'a Core,
    pub server: &'a Server,
    pub settings: &'a Settings,
    pub topology: &'a Topology,
    /// The command that is running.
    pub command: &'static Command,
    /// Whether it is part of a transaction or script, and so must neither block nor let go.
    pub is_nested: bool,
    /// Whether the batch must end: `settings` or the time are out of date, or the client blocks.
    pub is_stale: std::cell::Cell<bool>,
    /// This core's, by command id.
    pub(super) stats: &'a [super::CommandStats],
    pub(super) stopwatch: super::timing::Stopwatch,
    /// The arguments that lie in buffers of their own.
    pub(super) large: &'a [Shared],
    /// Suspends the fiber, if the command runs on one.
    pub(super) pause: Option<&'a dyn Fn()>,
}

impl Context<'_> {
    /// The Unix time, which stands still while a command, transaction or script runs.
    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.keyspace.now_ms()
    }

    /// An argument as a string to store. A large one is not copied.
    #[inline]
    pub fn value<'v>(&self, argument: &'v [u8]) -> Value<'v> {
        match self.large.iter().find(|large| std::ptr::eq(large.as_slice(), argument)) {
            Some(large) => Value::shared(Shared::clone(large)),
            None => Value::string(argument),
        }
    }

    /// Answers with the string at `key`, or null. Returns whether there was one.
    #[inline(always)]
    pub fn reply_string(&mut self, key: &[u8]) -> Outcome<bool> {
        let text = self.keyspace.string(key)?;
        match text {
            Some(Text::Inline(bytes)) => self.out.bulk(bytes),
            Some(Text::Shared(bytes)) => self.out.bulk_shared(bytes),
            None => self.out.null(),
        }
        Ok(text.is_some())
    }

    /// Checks that a string may grow to `len` bytes.
    pub fn check_string_len(&self, len: u64) -> Outcome<usize> {
        const TOO_LONG: Error =
            Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
        usize::try_from(len)
            .ok()
            .filter(|&len| len <= self.settings.proto_max_bulk_len)
            .ok_or(TOO_LONG)
    }

    /// The error for a wrong number of arguments that the arity does not catch.
    pub fn arity_error(&self) -> Error {
        Error::arity(self.command.name)
    }

    /// Writes out the client's mail, unless that would put it inside another reply.
    pub fn collect_mail(&mut self) {
        if !self.is_nested {
            self.session.client.collect_mail(self.out);
        }
    }

    /// Lets the core serve its other connections once. The shards stay held, so nobody sees the
    /// command half done. It does nothing unless the command is declared with `Flags::PAUSES`.
    pub fn pause(&self) {
        self.is_stale.set(true);
        self.pause.inspect(|pause| pause());
    }

    /// Like [`Self::pause`], but others can use the shards meanwhile, unless the command is nested.
    pub fn let_others_in(&mut self) {
        if !self.is_nested {
            self.without_shards(Self::pause);
        }
    }

    /// Lets go of the shards while `work` runs.
    pub(super) fn without_shards<T>(&mut self, work: impl FnOnce(&Self) -> T) -> T {
        let shards = self.keyspace.held();
        self.keyspace.release();
        let result = work(self);
        while !self.take_shards(shards) {
            self.pause();
        }
        self.keyspace.set_now_ms(self.server.now_ms());
        result
    }

    /// Switches the connection to database `db`.
    pub fn select(&mut self, db: u8) {
        self.session.client.db.set(db.into());
        self.keyspace.db = db;
    }
}

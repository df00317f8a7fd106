//! The way of one request: check it, route it, make room, take its shards, and run it.

use hotslot_settings::MaxmemoryPolicy;
use hotslot_store::{Key, Room, ShardSet};

use super::batch::Call;
use super::connection::Wait;
use super::context::Context;
use super::topology::Port;
use crate::error::{Error, Outcome};
use crate::table::{Args, Command, Flags, Scope, TABLE};

/// Why a request does not run now.
enum Stop {
    /// It never will.
    Refused(Error),
    /// It is to be dispatched again.
    Wait(Wait),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// Answers a request, or says what it must wait for, in which case nothing has happened.
#[inline(always)]
pub(super) fn dispatch<'a>(cx: &mut Context<'a>, call: Call<'a>) -> Result<(), Wait> {
    match admit(cx, &call) {
        Ok(command) => {
            cx.keyspace.expect(call.keys);
            cx.session.client.last_command.set(command.id as u64 + 1);
            cx.run(command, call.args);
            if command.flags.contains(Flags::WRITE) || command.scope != Scope::Keys {
                keep_within_limit(cx);
            }
        }
        Err(Stop::Refused(error)) => refuse(cx, &call, &error),
        Err(Stop::Wait(wait)) => return Err(wait),
    }
    Ok(())
}

#[inline(always)]
fn admit(cx: &mut Context<'_>, call: &Call<'_>) -> Result<&'static Command, Stop> {
    let command = checked(call.command, call.args)?;
    if !cx.session.is_authenticated
        && cx.settings.requirepass.is_some()
        && !command.flags.contains(Flags::NO_AUTH)
    {
        return Err(Error::new("NOAUTH Authentication required.").into());
    }
    let port = cx.session.client.port;
    cx.topology.route(port, call.keys.iter().map(|wanted| wanted.key.slot()))?;
    cx.server.scripting.slow.check_not_busy(command)?;
    if command.flags.contains(Flags::PAUSES) && cx.pause.is_none() {
        return Err(Stop::Wait(Wait::Fiber));
    }
    if command.flags.contains(Flags::DENYOOM) && !cx.server.store().has_room(call.bytes) {
        make_room(cx, call.bytes)?;
    }
    let shards = cx.shards_for(command, call.keys.iter().map(|wanted| &wanted.key));
    if !cx.keyspace.acquire(shards) {
        return Err(Stop::Wait(Wait::Turn));
    }
    Ok(command)
}

/// Checks that a command exists and takes this many arguments.
#[inline(always)]
fn checked(command: Option<&'static Command>, args: Args<'_>) -> Outcome<&'static Command> {
    match command {
        Some(command) if command.accepts(args.len()) => Ok(command),
        Some(command) => Err(Error::arity(command.name)),
        None => Err(TABLE.unknown(args)),
    }
}

#[cold]
fn refuse(cx: &mut Context<'_>, call: &Call<'_>, error: &Error) {
    // A web page can make a browser send HTTP here, with commands in its body.
    if [b"POST".as_slice(), b"Host:"].iter().any(|word| call.args[0].eq_ignore_ascii_case(word)) {
        cx.session.is_closing = true;
        return;
    }
    call.command.inspect(|command| cx.core.stats().commands[command.id].rejected.add(1));
    cx.reply_error(error);
}

fn make_room(cx: &mut Context<'_>, incoming_bytes: usize) -> Result<(), Stop> {
    cx.keyspace.release();
    match cx.server.store().make_room(incoming_bytes, cx.now_ms()) {
        Room::Enough => Ok(()),
        Room::Later => Err(Stop::Wait(Wait::Turn)),
        Room::Full => Err(Error::OUT_OF_MEMORY.into()),
    }
}

/// A write can take more than its request's length, as when a table grows.
#[inline]
fn keep_within_limit(cx: &mut Context<'_>) {
    cx.keyspace.settle();
    if !cx.server.store().has_room(0) {
        // What cannot be evicted now is left to upkeep.
        let _ = make_room(cx, 0);
    }
}

impl Context<'_> {
    /// The shards that `command` needs for `keys`.
    #[inline(always)]
    pub fn shards_for<'k>(
        &self,
        command: &Command,
        keys: impl Iterator<Item = &'k Key<'k>>,
    ) -> ShardSet {
        let store = self.server.store();
        let declared = keys.fold(ShardSet::NONE, |shards, key| shards | store.shard_of(key));
        let has_slot = self.session.client.port != Port::Plain && declared != ShardSet::NONE;
        match command.scope {
            Scope::Keys => declared,
            Scope::Open if has_slot => declared,
            Scope::Open | Scope::Node => store.all_shards(),
        }
    }

    /// Runs a command whose shards are held, and writes its reply or its error.
    #[inline(always)]
    pub fn run(&mut self, command: &'static Command, args: Args<'_>) {
        const TOO_LARGE: Error =
            Error::new("ERR the reply is larger than the limit on a client's output buffer");
        self.command = command;
        let (mark, began) = (self.out.mark(), self.tick);
        let outcome = (command.run)(self, args);
        self.count_call(command, args, began);
        if outcome.is_err() || self.out.overflowed() {
            self.core.stats().commands[command.id].failed.add(1);
            self.out.truncate(mark);
            self.reply_error(&outcome.err().unwrap_or(TOO_LARGE));
        }
    }

    #[cold]
    fn reply_error(&mut self, error: &Error) {
        self.core.stats().count_error(error.text());
        self.out.error(error.text());
    }

    /// Checks that a command of `Scope::Open` may use a key that it did not declare.
    ///
    /// `slot` is the one that the command is bound to on the cluster port. The first key sets it.
    pub fn check_undeclared(&self, key: &[u8], slot: &mut Option<u16>) -> Outcome {
        let key = self.keyspace.hashed(key);
        if !self.topology.is_mine(key.slot()) {
            return Err(Error::new(
                "ERR Script attempted to access a non local key in a cluster node",
            ));
        }
        let is_bound = self.session.client.port != Port::Plain;
        if is_bound && *slot.get_or_insert(key.slot()) != key.slot()
            || !self.keyspace.held().covers(self.server.store().shard_of(&key))
        {
            return Err(Error::new(
                "ERR Script attempted to access keys that do not hash to the same slot",
            ));
        }
        Ok(())
    }

    /// Checks that a script holds the shards for a command, whose arity has been checked.
    #[inline]
    pub fn check_reach(
        &self,
        command: &Command,
        args: Args<'_>,
        slot: &mut Option<u16>,
    ) -> Outcome {
        let mut allowed = Ok(());
        command.each_key(args, |key, _| {
            if allowed.is_ok() {
                allowed = self.check_undeclared(key, slot);
            }
        });
        allowed?;
        if !self.keyspace.held().covers(self.shards_for(command, [].iter()))
            && command.keys.is_empty()
        {
            return Err(Error::new(
                "ERR a script with keys cannot use the whole node on the cluster port",
            ));
        }
        Ok(())
    }

    /// Runs a command inside the running one, and writes its reply or its error.
    #[inline]
    pub fn call(&mut self, command: &'static Command, args: Args<'_>) {
        let outer = (self.command, std::mem::replace(&mut self.is_nested, true));
        self.tick = self.server.clock.raw();
        self.run(command, args);
        (self.command, self.is_nested) = outer;
    }

    /// Makes room for a command that learns only as it starts whether it may grow, and returns
    /// whether there is some. Others may use the shards meanwhile.
    pub fn find_room(&mut self, incoming_bytes: usize) -> bool {
        let store = self.server.store();
        if store.has_room(incoming_bytes) {
            return true;
        }
        if self.is_nested {
            // Nothing can be evicted until the transaction ends.
            return self.settings.maxmemory_policy != MaxmemoryPolicy::NoEviction;
        }
        self.without_shards(|cx| {
            loop {
                match store.make_room(incoming_bytes, cx.now_ms()) {
                    Room::Later => cx.pause(),
                    room => break room == Room::Enough,
                }
            }
        })
    }
}

//! The way of one request: check it, route it, make room, take its shards, and run it.

use hotslot_store::{Key, Readiness, Room, ShardSet};

use super::activity::Modes;
use super::batch::Call;
use super::connection::Wait;
use super::context::Context;
use super::modes;
use super::topology::Port;
use crate::error::{Error, Outcome};
use crate::table::{Acl, Args, Command, Flags, Scope, TABLE};

/// Why a request does not run now.
pub(super) enum Stop {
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

/// What a command, or a whole transaction, needs before it can run.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub flags: Flags,
    pub shards: ShardSet,
    /// About how much it may add to the store.
    pub bytes: usize,
}

/// Whether nothing about the client or the node stands in the way of a command.
#[inline]
pub(super) fn is_ordinary(cx: &Context<'_>) -> bool {
    cx.session.client.activity.modes().is_empty()
        && (cx.session.is_authenticated || cx.settings.requirepass.is_none())
        && !cx.server.scripting.slow.is_any_busy()
}

/// Answers a request, or says what it must wait for, in which case nothing has happened.
///
/// Most requests use one key of this node and come from a client that [`is_ordinary`], which such a
/// request cannot change. They need no more vetting than that.
#[inline(always)]
pub(super) fn dispatch<'a>(
    cx: &mut Context<'a>,
    call: Call<'a>,
    client_is_ordinary: &mut bool,
) -> Result<(), Wait> {
    if let (Some(command), [only]) = (call.command, call.keys)
        && *client_is_ordinary
        && command.scope == Scope::Keys
        && !command.flags.contains(Flags::PUBSUB)
        && cx.topology.is_mine(only.key.slot())
    {
        let shards = cx.server.store().shard_of(&only.key);
        let prepared = prepare(cx, Needs { flags: command.flags, shards, bytes: call.bytes });
        return match prepared.and_then(|()| ready_keys(cx, command, &call)) {
            Ok(()) => {
                perform(cx, command, call, command.flags);
                Ok(())
            }
            stop => conclude(cx, &call, stop),
        };
    }
    let result = dispatch_any(cx, call);
    *client_is_ordinary = is_ordinary(cx);
    result
}

#[inline(never)]
fn dispatch_any<'a>(cx: &mut Context<'a>, call: Call<'a>) -> Result<(), Wait> {
    if !cx.session.client.activity.modes().is_empty() {
        return modes::dispatch(cx, call);
    }
    let outcome = attempt(cx, call);
    conclude(cx, &call, outcome)
}

#[inline(always)]
fn attempt<'a>(cx: &mut Context<'a>, call: Call<'a>) -> Result<(), Stop> {
    let command = vet(cx, &call)?;
    route(cx, command, &call)?;
    prepare(cx, cx.needs(command, &call))?;
    ready_keys(cx, command, &call)?;
    perform(cx, command, call, command.flags);
    Ok(())
}

/// Checks that this client may send the request.
#[inline(always)]
pub(super) fn vet(cx: &Context<'_>, call: &Call<'_>) -> Outcome<&'static Command> {
    let command = checked(call.command, call.args)?;
    if !cx.session.is_authenticated
        && cx.settings.requirepass.is_some()
        && !command.flags.contains(Flags::NO_AUTH)
    {
        return Err(Error::new("NOAUTH Authentication required."));
    }
    Ok(command)
}

/// Checks that the request is for this node, and that the node can take it.
#[inline(always)]
pub(super) fn route(cx: &Context<'_>, command: &Command, call: &Call<'_>) -> Outcome {
    let port = cx.session.client.port;
    cx.topology.route(port, call.keys.iter().map(|wanted| wanted.key.slot()))?;
    cx.server.scripting.slow.check_not_busy(command)
}

#[inline(always)]
pub(super) fn prepare(cx: &mut Context<'_>, needs: Needs) -> Result<(), Stop> {
    if needs.flags.contains(Flags::PAUSES) && cx.pause.is_none() {
        return Err(Stop::Wait(Wait::Fiber));
    }
    ensure_room(cx, needs.flags, needs.bytes)?;
    if !cx.take_shards(needs.shards) {
        return Err(Stop::Wait(Wait::Turn));
    }
    wait_out_pause(cx, needs.flags)
}

/// Puts a command off while one of its keys would make it stall the shard.
#[inline(always)]
pub(super) fn ready_keys(
    cx: &mut Context<'_>,
    command: &Command,
    call: &Call<'_>,
) -> Result<(), Stop> {
    for wanted in if command.acl.contains(Acl::STRING) { &[] } else { call.keys } {
        match cx.keyspace.get_ready(&wanted.key, wanted.for_write) {
            Readiness::Ready => {}
            Readiness::Expiring => return Err(Stop::Wait(Wait::Rest)),
            Readiness::BeingRead => return Err(Stop::Wait(Wait::Turn)),
        }
    }
    Ok(())
}

#[inline(always)]
pub(super) fn ensure_room(cx: &mut Context<'_>, flags: Flags, bytes: usize) -> Result<(), Stop> {
    if flags.contains(Flags::DENYOOM) && !cx.server.store().has_room(bytes) {
        wait_out_pause(cx, flags)?;
        make_room(cx, bytes)?;
    }
    Ok(())
}

#[inline(always)]
pub(super) fn wait_out_pause(cx: &mut Context<'_>, flags: Flags) -> Result<(), Stop> {
    if cx.server.pause.is_on(cx.now_ms())
        && let Some(end_ms) = cx.server.pause.end_ms(flags, cx.now_ms())
    {
        cx.session.resume_ms = end_ms;
        return Err(Stop::Wait(Wait::Signal));
    }
    Ok(())
}

/// Runs a prepared request that does what `flags` say, and sees to what follows from it.
#[inline(always)]
pub(super) fn perform<'a>(
    cx: &mut Context<'a>,
    command: &'static Command,
    call: Call<'a>,
    flags: Flags,
) {
    cx.keyspace.expect(call.keys);
    cx.session.client.last_command.set(command.id as u64 + 1);
    cx.run(command, call.args);
    if flags.intersects(Flags::WRITE | Flags::MAY_WRITE | Flags::BLOCKING)
        || command.scope != Scope::Keys
    {
        if flags.contains(Flags::BLOCKING) {
            cx.start_waiting(command, call.args);
        }
        let blocked = &cx.server.observers.blocked;
        if blocked.has_ready() && !cx.serve_waiters(cx.keyspace.held()) {
            blocked.nudge();
        }
        keep_within_limit(cx);
    }
}

#[inline(always)]
pub(super) fn conclude(
    cx: &mut Context<'_>,
    call: &Call<'_>,
    outcome: Result<(), Stop>,
) -> Result<(), Wait> {
    match outcome {
        Ok(()) => {}
        Err(Stop::Refused(error)) => refuse(cx, call, error),
        Err(Stop::Wait(wait)) => return Err(wait),
    }
    Ok(())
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
fn refuse(cx: &mut Context<'_>, call: &Call<'_>, error: Error) {
    // A web page can make a browser send HTTP here, with commands in its body.
    if [b"POST".as_slice(), b"Host:"].iter().any(|word| call.args[0].eq_ignore_ascii_case(word)) {
        cx.session.is_closing = true;
        return;
    }
    call.command.inspect(|command| cx.core.stats().commands[command.id].rejected.add(1));
    let error = modes::abort(cx, call.command, error);
    cx.reply_error(&error);
}

fn make_room(cx: &mut Context<'_>, incoming_bytes: usize) -> Result<(), Stop> {
    cx.keyspace.release();
    match cx.server.store().make_room(incoming_bytes, cx.now_ms(), &mut cx.session.credit) {
        Room::Enough => Ok(()),
        Room::Later => Err(Stop::Wait(Wait::Turn)),
        Room::Full => Err(Error::OUT_OF_MEMORY.into()),
    }
}

/// A write can take more than its request's length, as when a table grows.
#[inline]
fn keep_within_limit(cx: &mut Context<'_>) {
    let store = cx.server.store();
    let before_bytes = store.used_bytes();
    cx.keyspace.settle();
    if !store.has_room(0) {
        cx.session.credit.spend(store.used_bytes().saturating_sub(before_bytes));
        // What cannot be evicted now is left to upkeep, or to the client's next write.
        let _ = make_room(cx, 0);
    }
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn needs(&self, command: &Command, call: &Call<'_>) -> Needs {
        let shards = self.shards_for(command, call.keys.iter().map(|wanted| &wanted.key));
        Needs { flags: command.flags, shards, bytes: call.bytes }
    }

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
        // A transaction is shown after its commands, by EXEC itself.
        if self.server.observers.monitors.any() && command.name != "exec" {
            let is_from_script = self.is_nested && self.command.acl.contains(Acl::SCRIPTING);
            self.show_monitors(command, args, is_from_script);
        }
        let timing = self.start_timing(command);
        self.execute(command, args);
        if let Some(timing) = timing {
            self.stop_timing(command, args, &timing);
        }
        self.stats[command.id].calls.add(1);
    }

    /// The part of [`Self::run`] that is repeated for a blocked client.
    #[inline(always)]
    pub(super) fn execute(&mut self, command: &'static Command, args: Args<'_>) {
        self.command = command;
        let mark = self.out.mark();
        let outcome = (command.run)(self, args);
        if outcome.is_err() || self.out.overflowed() {
            self.stats[command.id].failed.add(1);
            self.out.truncate(mark);
            self.reply_error(&outcome.err().unwrap_or(Error::REPLY_TOO_LARGE));
        }
        if self.session.client.activity.modes().contains(Modes::TRACKING) {
            self.remember_reads(command, args);
        }
    }

    #[cold]
    fn reply_error(&mut self, error: &Error) {
        self.core.stats().count_error(error.text());
        let mark = self.out.mark();
        self.out.error(error.text());
        // An error that quotes an argument can itself be too large.
        if self.out.overflowed() {
            self.out.truncate(mark);
            self.out.error(Error::REPLY_TOO_LARGE.text());
        }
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
        self.stopwatch.forget();
        self.run(command, args);
        (self.command, self.is_nested) = outer;
    }

    /// Makes room for a command that learns only as it starts whether it may grow, and returns
    /// whether there is some. Others may use the shards meanwhile.
    pub fn find_room(&mut self, incoming_bytes: usize) -> bool {
        if self.is_nested {
            return self.session.had_room_at_exec;
        }
        let store = self.server.store();
        if store.has_room(incoming_bytes) {
            return true;
        }
        let mut credit = std::mem::take(&mut self.session.credit);
        self.without_shards(|cx| {
            loop {
                match store.make_room(incoming_bytes, cx.now_ms(), &mut credit) {
                    Room::Later => cx.pause(),
                    room => break room == Room::Enough,
                }
            }
        })
    }
}

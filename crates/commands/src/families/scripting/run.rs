//! One run of a script or function: what it may do, and the commands that it calls.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hotslot_lua::{Flags as Declared, Host, Vm};
use hotslot_resp::Protocol;

use super::interpreter::Compiled;
use super::slow::{SlowScript, Species};
use crate::engine::Port;
use crate::prelude::*;
use crate::table::TABLE;

/// How long a script keeps its core from serving other connections.
const PAUSE_INTERVAL: Duration = Duration::from_millis(1);

/// A buffer for replies that has grown past this is freed after the script.
const MAX_IDLE_REPLY_BYTES: usize = 64 * 1024;

/// A request to run a script: `name script numkeys [key ...] [arg ...]`.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    species: Species,
    request: Args<'a>,
    keys: Args<'a>,
    args: Args<'a>,
}

impl<'a> Invocation<'a> {
    #[inline]
    pub fn new(species: Species, request: Args<'a>, key_count: i64) -> Outcome<Self> {
        let key_count = usize::try_from(key_count)
            .or(Err(Error::new("ERR Number of keys can't be negative")))?;
        let (keys, args) = request[3..]
            .split_at_checked(key_count)
            .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))?;
        Ok(Self { species, request, keys, args })
    }

    /// Runs `code`, and writes its reply. `replies` is a buffer for the commands that it calls.
    pub fn run(
        self,
        cx: &mut Context<'_>,
        vm: &mut Vm,
        replies: &mut Reply,
        code: &Compiled,
    ) -> Outcome {
        let mut run = Run::admit(cx, self, code.flags, replies)?;
        let outcome = match self.species {
            Species::Script => vm.eval(&code.function, self.keys, self.args, &mut run),
            Species::Function => vm.call(&code.function, self.keys, self.args, &mut run),
        };
        drop(run);
        Ok(outcome.write(cx.out)?)
    }
}

/// The server, as one script sees it. Meanwhile the context's output is the script's buffer.
struct Run<'r, 'a> {
    cx: &'r mut Context<'a>,
    invocation: Invocation<'r>,
    /// The client's own output and database, which it gets back at the end.
    client_out: &'r mut Reply,
    client_db: u8,
    longest_reply_bytes: usize,
    is_read_only: bool,
    /// Whether memory was full at the start, and the script did not declare `allow-oom`.
    must_not_grow: bool,
    has_written: bool,
    /// On the cluster port, the slot that it is bound to.
    slot: Option<u16>,
    may_change_slot: bool,
    /// When it first ticked, and when it last paused. Most scripts never read the clock.
    times: Option<(Instant, Instant)>,
    slow: Option<Arc<SlowScript>>,
}

impl<'r, 'a> Run<'r, 'a> {
    /// Checks what a script declares against the state of the node. One without a header declares
    /// nothing, and is only checked command by command.
    #[inline]
    fn admit(
        cx: &'r mut Context<'a>,
        invocation: Invocation<'r>,
        declared: Option<Declared>,
        replies: &'r mut Reply,
    ) -> Outcome<Self> {
        let declares = |flag| declared.is_some_and(|declared| declared.contains(flag));
        let is_cluster = cx.session.client.port != Port::Plain;
        if is_cluster && declares(Declared::NO_CLUSTER) {
            return Err(Error::new("ERR Can not run script on cluster, 'no-cluster' flag is set."));
        }
        let is_ro_command = cx.command.flags.contains(Flags::READONLY);
        if is_ro_command && declared.is_some() && !declares(Declared::NO_WRITES) {
            return Err(Error::new(
                "ERR Can not execute a script with write flag using *_ro command.",
            ));
        }
        let is_read_only = is_ro_command || declares(Declared::NO_WRITES);
        let request_bytes = invocation.request[3..].iter().map(|argument| argument.len()).sum();
        let must_not_grow =
            !is_read_only && !cx.find_room(request_bytes) && !declares(Declared::ALLOW_OOM);
        if must_not_grow && declared.is_some() {
            return Err(Error::OUT_OF_MEMORY);
        }
        let slot =
            invocation.keys.first().filter(|_| is_cluster).map(|key| hotslot_store::slot_of(key));
        mem::swap(cx.out, replies);
        Ok(Self {
            client_db: cx.keyspace.db,
            cx,
            invocation,
            client_out: replies,
            longest_reply_bytes: 0,
            is_read_only,
            must_not_grow,
            has_written: false,
            slot,
            may_change_slot: slot.is_none()
                && (declared.is_none() || declares(Declared::ALLOW_CROSS_SLOT_KEYS)),
            times: None,
            slow: None,
        })
    }

    fn try_call(&mut self, args: Args<'_>) -> Outcome {
        let command = TABLE.find(args).ok_or_else(|| match TABLE.named(args[0]) {
            Some(_) => TABLE.unknown(args),
            None => Error::new("ERR Unknown command called from script"),
        })?;
        let checked = self.check(command, args);
        checked.inspect_err(|_| self.cx.core.stats().commands[command.id].rejected.add(1))?;
        self.cx.call(command, args);
        Ok(())
    }

    #[inline]
    fn check(&mut self, command: &Command, args: Args<'_>) -> Outcome {
        if !command.accepts(args.len()) {
            return Err(Error::new("ERR Wrong number of args calling command from script"));
        }
        if command.flags.contains(Flags::NOSCRIPT) {
            return Err(Error::new("ERR This Redis command is not allowed from script"));
        }
        let writes = command.flags.contains(Flags::WRITE);
        if writes && self.is_read_only {
            return Err(Error::new("ERR Write commands are not allowed from read-only scripts."));
        }
        // After its first write a script must be able to finish.
        if self.must_not_grow && !self.has_written && command.flags.contains(Flags::DENYOOM) {
            return Err(Error::OUT_OF_MEMORY);
        }
        self.slot.take_if(|_| self.may_change_slot);
        self.cx.check_reach(command, args, &mut self.slot)?;
        if writes && self.slow.as_ref().is_some_and(|slow| !slow.start_writing()) {
            return Err(Error::new(self.invocation.species.killed_error()));
        }
        self.has_written |= writes;
        Ok(())
    }

    /// Lets the core serve others, who can now see and kill the script.
    #[cold]
    fn pause(&mut self, started: Instant) -> Result<(), &'static str> {
        let (all, Invocation { species, request, .. }) =
            (&self.cx.server.scripting.slow, self.invocation);
        let slow =
            self.slow.get_or_insert_with(|| all.add(species, request, started, self.has_written));
        let threshold_ms = self.cx.settings.busy_reply_threshold_ms;
        if threshold_ms > 0
            && started.elapsed().as_millis() >= threshold_ms.into()
            && all.declare_busy(slow)
        {
            tracing::warn!(threshold_ms, "a script is past busy-reply-threshold; others get BUSY");
        }
        self.cx.pause();
        if slow.is_killed() { Err(species.killed_error()) } else { Ok(()) }
    }
}

impl Host for Run<'_, '_> {
    fn call(&mut self, args: &[&[u8]], protocol: Protocol) -> &[u8] {
        self.cx.out.clear();
        self.cx.out.protocol = protocol;
        if let Err(error) = self.try_call(args) {
            self.cx.out.error(error.text());
        }
        let reply = self.cx.out.contiguous();
        self.longest_reply_bytes = self.longest_reply_bytes.max(reply.len());
        reply
    }

    fn permits(&mut self, args: &[&[u8]]) -> Option<bool> {
        TABLE.find(args).map(|_| true)
    }

    fn tick(&mut self) -> Result<(), &'static str> {
        let now = Instant::now();
        let (started, paused) = *self.times.get_or_insert((now, now));
        if now - paused < PAUSE_INTERVAL {
            return Ok(());
        }
        let verdict = self.pause(started);
        self.times = Some((started, Instant::now()));
        verdict
    }
}

impl Drop for Run<'_, '_> {
    fn drop(&mut self) {
        self.cx.out.clear();
        if self.longest_reply_bytes > MAX_IDLE_REPLY_BYTES {
            self.cx.out.swap_memory(&mut Vec::new());
        }
        mem::swap(self.cx.out, self.client_out);
        self.cx.select(self.client_db);
        self.slow.as_ref().inspect(|slow| self.cx.server.scripting.slow.remove(slow));
    }
}

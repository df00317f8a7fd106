//! A client's connection as a state machine: bytes in, replies out, and no I/O.

use std::net::SocketAddr;
use std::sync::Arc;

use hotslot_resp::{Assembler, Limits, OwnedRequest, Protocol, Reply, Shared};
use hotslot_settings::Settings;
use hotslot_store::Keyspace;

use super::batch::Batch;
use super::client::Client;
use super::context::Context;
use super::dispatch::{dispatch, is_ordinary};
use super::limits::{
    OUTPUT_HIGH_WATER_BYTES, OUTPUT_HIGH_WATER_VALUES, OutputGuard, TURN_NS, reply_limit_bytes,
};
use super::server::{Core, Server};
use super::session::Session;
use super::timing::Stopwatch;
use super::topology::{Port, Topology};
use crate::table::TABLE;

/// What a connection needs before [`Connection::process`] can do more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// More input, or a signal.
    Input,
    /// It is blocked or paused: a signal, or the time of [`Connection::alarm_ms`].
    Signal,
    /// Its output must be sent first.
    Output,
    /// A shard is busy. The core should serve others, and try again.
    Turn,
    /// It has had the core for long enough, and goes on once the others have been served.
    Rest,
    /// The next command must run on a fiber.
    Fiber,
    /// Nothing: it closes once its output is sent.
    Close,
}

/// One client's connection.
pub struct Connection {
    server: Arc<Server>,
    session: Session,
    assembler: Assembler,
    /// A request that has left the assembler but could not run yet.
    pending: Option<OwnedRequest>,
    out: Reply,
    guard: OutputGuard,
}

impl Connection {
    /// Registers a client. If there are too many, it gets an error and is closed.
    pub fn open(core: &Core, port: Port, address: SocketAddr, local_address: SocketAddr) -> Self {
        let server = Arc::clone(&core.server);
        let settings = server.settings();
        let client = Arc::new(Client::new(&server, port, address, local_address));
        let mut session = Session::new(Arc::clone(&client), settings.requirepass.is_none());
        let mut out = Reply::new(Protocol::Resp2, usize::MAX);
        if server.clients.len() < settings.maxclients {
            server.clients.insert(client.id, client);
            core.stats().connections.add(1);
        } else {
            out.error("ERR max number of clients reached");
            session.is_closing = true;
            core.stats().rejected_connections.add(1);
        }
        Self {
            server,
            session,
            assembler: Assembler::default(),
            pending: None,
            out,
            guard: OutputGuard::default(),
        }
    }

    /// What other threads see of it.
    #[inline]
    pub fn client(&self) -> &Arc<Client> {
        &self.session.client
    }

    /// The replies that wait to be sent.
    #[inline]
    pub fn output(&mut self) -> &mut Reply {
        &mut self.out
    }

    /// Notes that `bytes` of output have been sent.
    #[inline]
    pub fn sent(&mut self, core: &Core, bytes: usize) {
        self.out.consume(bytes);
        if !self.out.is_empty() {
            self.note_progress();
        }
        core.stats().output_bytes.add(bytes as u64);
    }

    /// Notes that `bytes` of input have arrived.
    #[inline]
    pub fn received(&mut self, core: &Core, bytes: usize) {
        core.stats().input_bytes.add(bytes as u64);
    }

    /// The buffer of a large argument that is arriving, to read into without a copy.
    #[inline]
    pub fn large_argument(&mut self) -> Option<&mut Vec<u8>> {
        self.assembler.large_argument()
    }

    /// Accounts for its buffers, and for `backlog_bytes` of input that wait outside it, before it
    /// waits. A connection that is past a limit is killed.
    #[inline]
    pub fn account(&mut self, backlog_bytes: usize) {
        let pending_bytes = self.pending.as_ref().map_or(0, OwnedRequest::heap_bytes);
        let input_bytes = backlog_bytes + pending_bytes + self.assembler.heap_bytes();
        let client = &self.session.client;
        let mail_bytes = client.activity.mailbox.bytes();
        let mut output_bytes = self.out.copied_bytes() + mail_bytes;
        if self.out.shared_values() > 0 {
            // A value stays in memory for a slow reader, even once its key has gone.
            output_bytes += self.out.share_bytes();
        }
        client.input_bytes.set(input_bytes as u64);
        client.output_bytes.set(output_bytes as u64);
        self.server.charge(client, input_bytes + self.session.heap_bytes() + output_bytes);
        if output_bytes > 0 || self.guard.deadline_ms.is_some() || client.activity.gets_mail() {
            let unsent_bytes = self.out.chunks().map(<[u8]>::len).sum::<usize>() + mail_bytes;
            let (settings, now_ms) = (self.server.settings.load(), self.server.now_ms());
            self.guard.check(client, unsent_bytes as u64, &settings, now_ms);
        }
        if backlog_bytes > 0
            && backlog_bytes > self.limits(&self.server.settings.load()).request_bytes
        {
            self.session.client.kill();
        }
    }

    /// The Unix time at which it must be accounted for and processed as if signalled.
    #[inline]
    pub fn alarm_ms(&self) -> Option<u64> {
        let alarm_ms = self.session.resume_ms.min(self.guard.deadline_ms.unwrap_or(u64::MAX));
        (alarm_ms < u64::MAX).then_some(alarm_ms)
    }

    /// Runs the requests in `input`, and leaves there what it did not get to.
    ///
    /// On a fiber, `pause` suspends it until the core has served its other connections.
    pub fn process(&mut self, core: &Core, input: &mut &[u8], pause: Option<&dyn Fn()>) -> Wait {
        self.session.resume_ms = u64::MAX;
        self.session.turn_ns = 0;
        loop {
            if let Err(wait) = self.step(core, input, pause) {
                return wait;
            }
        }
    }

    /// Runs one batch, or assembles one request.
    fn step(
        &mut self,
        core: &Core,
        input: &mut &[u8],
        pause: Option<&dyn Fn()>,
    ) -> Result<(), Wait> {
        if self.session.long_reply.is_some() {
            let pause = pause.ok_or(Wait::Fiber)?;
            self.session
                .long_reply
                .take()
                .into_iter()
                .for_each(|it| it.write(&mut self.out, pause));
        }
        check_ready(&self.session, &self.out)?;
        self.session.client.collect_mail(&mut self.out);
        if self.session.waiter.is_some() {
            return self.wait_for_answer(core);
        }
        if input.is_empty() && self.pending.is_none() && self.assembler.is_idle() {
            return Err(Wait::Input);
        }
        if self.session.turn_ns >= TURN_NS {
            return Err(Wait::Rest);
        }
        let settings = core.server.settings.load();
        let limits = self.limits(&settings);
        let pending = self.pending.take();
        let mut batch = core.batch.take().recycle();
        match &pending {
            Some(request) => batch.add(request),
            None if self.assembler.is_idle() => batch.parse(input, &limits),
            None => {}
        }
        if batch.is_empty() {
            core.batch.set(batch.recycle());
            return self.assemble(input, &limits);
        }
        let large = pending.as_ref().map_or(&[][..], OwnedRequest::large);
        let (done_bytes, result) = self.run(core, &settings, &mut batch, large, pause);
        core.batch.set(batch.recycle());
        match pending {
            None => *input = &input[done_bytes..],
            Some(request) if done_bytes == 0 => self.pending = Some(request),
            Some(_) => {}
        }
        result
    }

    /// Ends a block if its answer has come, or its time is up.
    #[inline(never)]
    fn wait_for_answer(&mut self, core: &Core) -> Result<(), Wait> {
        let Some(waiter) = self.session.waiter.clone() else { return Ok(()) };
        let (server, mut wait) = (core.server(), Wait::Signal);
        if server.observers.blocked.has_ready() && waiter.client.activity.is_blocked() {
            let (settings, topology) = (server.settings.load(), server.topology.load());
            if !self.context(core, &settings, &topology, &[], None).serve_waiters(waiter.shards) {
                wait = Wait::Turn;
            }
        }
        let now_ms = server.now_ms();
        if now_ms >= waiter.wanted.deadline_ms {
            waiter.give_up(server, None);
        }
        self.session.client.active_ms.set(now_ms);
        if !waiter.collect(&mut self.out) {
            self.session.resume_ms = waiter.wanted.deadline_ms;
            return Err(wait);
        }
        self.session.waiter = None;
        Ok(())
    }

    fn assemble(&mut self, input: &mut &[u8], limits: &Limits) -> Result<(), Wait> {
        match self.assembler.feed(input, limits) {
            Ok(Some(request)) => self.pending = Some(request).filter(|it| it.args().len() > 0),
            Ok(None) => {
                self.note_progress();
                return Err(Wait::Input);
            }
            Err(error) => {
                self.out.error(format!("ERR Protocol error: {error}"));
                self.session.is_closing = true;
            }
        }
        Ok(())
    }

    /// Runs a batch as far as it can. Returns the length of the requests that are done with.
    #[inline(never)]
    fn run(
        &mut self,
        core: &Core,
        settings: &Settings,
        batch: &mut Batch<'_>,
        large: &[Shared],
        pause: Option<&dyn Fn()>,
    ) -> (usize, Result<(), Wait>) {
        let server = core.server();
        let topology = server.topology.load();
        let mut cx = self.context(core, settings, &topology, large, pause);
        cx.keyspace.prefetch(batch.keys_to_prefetch());
        if batch.members().len() > 1 {
            cx.keyspace.prefetch_members(batch.members());
        }
        let mut is_ordinary = is_ordinary(&cx);
        let mut done_bytes = 0;
        for call in batch.calls() {
            if let Err(wait) = dispatch(&mut cx, call, &mut is_ordinary) {
                return (done_bytes, Err(wait));
            }
            done_bytes += call.bytes;
            if cx.is_stale.get() || check_ready(cx.session, cx.out).is_err() {
                break;
            }
        }
        (done_bytes, Ok(()))
    }

    #[inline(always)]
    fn context<'a>(
        &'a mut self,
        core: &'a Core,
        settings: &'a Settings,
        topology: &'a Topology,
        large: &'a [Shared],
        pause: Option<&'a dyn Fn()>,
    ) -> Context<'a> {
        let server = core.server();
        let keyspace = self.keyspace(server);
        self.session.client.active_ms.set(keyspace.now_ms());
        self.out.set_limit(reply_limit_bytes(settings));
        Context {
            keyspace,
            out: &mut self.out,
            session: &mut self.session,
            core,
            server,
            settings,
            topology,
            stats: &core.stats().commands,
            command: &TABLE.all()[0],
            is_nested: false,
            is_stale: false.into(),
            stopwatch: Stopwatch::new(settings),
            large,
            pause,
        }
    }

    /// The store as this client sees it now.
    #[inline(always)]
    fn keyspace<'a>(&self, server: &'a Server) -> Keyspace<'a> {
        let client = &self.session.client;
        let mut keyspace = Keyspace::new(server.store(), server.now_ms(), client.id);
        keyspace.db = client.db.get() as u8;
        keyspace.touches = client.no_touch.get() == 0;
        keyspace
    }

    /// A client that is part way through a request or a reply is not idle.
    fn note_progress(&self) {
        self.session.client.active_ms.set(self.server.now_ms());
    }

    fn limits(&self, settings: &Settings) -> Limits {
        if self.session.is_authenticated || settings.requirepass.is_none() {
            Limits::new(settings.proto_max_bulk_len, settings.client_query_buffer_limit)
        } else {
            Limits::UNAUTHENTICATED
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let (server, session) = (&self.server, &mut self.session);
        // Others may still know of it.
        session.client.kill();
        session.waiter.take().inspect(|waiter| _ = waiter.give_up(server, None));
        *session.client.activity.hang_up_probe.lock() = None;
        session.leave_all_modes(server);
        self.server.charge(&self.session.client, 0);
        self.server.clients.remove(&self.session.client.id);
    }
}

/// Checks that the next request may run.
#[inline]
fn check_ready(session: &Session, out: &Reply) -> Result<(), Wait> {
    if session.is_closing {
        Err(Wait::Close)
    } else if out.copied_bytes() >= OUTPUT_HIGH_WATER_BYTES
        || out.shared_values() >= OUTPUT_HIGH_WATER_VALUES
    {
        Err(Wait::Output)
    } else {
        Ok(())
    }
}

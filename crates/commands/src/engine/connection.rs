//! A client's connection as a state machine: bytes in, replies out, and no I/O.

use std::net::SocketAddr;
use std::sync::Arc;

use hotslot_resp::{Assembler, Limits, OwnedRequest, Protocol, Reply, Shared};
use hotslot_settings::Settings;
use hotslot_store::Keyspace;

use super::batch::Batch;
use super::client::Client;
use super::context::Context;
use super::dispatch::dispatch;
use super::server::{Core, Server};
use super::session::Session;
use super::topology::Port;
use crate::table::TABLE;

/// Requests stop running while this much output waits, so a slow reader costs little memory.
const OUTPUT_HIGH_WATER_BYTES: usize = 256 * 1024;

/// The same, for the large values that replies keep alive.
const OUTPUT_HIGH_WATER_VALUES: usize = 16;

/// What a connection needs before [`Connection::process`] can do more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// More input, or a signal.
    Input,
    /// Its output must be sent first.
    Output,
    /// A shard is busy. The core should serve others, and try again.
    Turn,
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
        Self { server, session, assembler: Assembler::default(), pending: None, out }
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
        self.server.charge(&self.session.client, input_bytes + self.out.copied_bytes());
        if backlog_bytes > 0
            && backlog_bytes > self.limits(&self.server.settings.load()).request_bytes
        {
            self.session.client.kill();
        }
    }

    /// Runs the requests in `input`, and leaves there what it did not get to.
    ///
    /// On a fiber, `pause` suspends it until the core has served its other connections.
    pub fn process(&mut self, core: &Core, input: &mut &[u8], pause: Option<&dyn Fn()>) -> Wait {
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
        check_ready(&self.session, &self.out)?;
        if input.is_empty() && self.pending.is_none() && self.assembler.is_idle() {
            return Err(Wait::Input);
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
        let (done_bytes, result) = self.run(core, &settings, &batch, large, pause);
        core.batch.set(batch.recycle());
        match pending {
            None => *input = &input[done_bytes..],
            Some(request) if done_bytes == 0 => self.pending = Some(request),
            Some(_) => {}
        }
        result
    }

    fn assemble(&mut self, input: &mut &[u8], limits: &Limits) -> Result<(), Wait> {
        match self.assembler.feed(input, limits) {
            Ok(Some(request)) => self.pending = Some(request).filter(|it| it.args().len() > 0),
            Ok(None) => return Err(Wait::Input),
            Err(error) => {
                self.out.error(format!("ERR Protocol error: {error}"));
                self.session.is_closing = true;
            }
        }
        Ok(())
    }

    /// Runs a batch as far as it can. Returns the length of the requests that are done with.
    #[inline]
    fn run(
        &mut self,
        core: &Core,
        settings: &Settings,
        batch: &Batch<'_>,
        large: &[Shared],
        pause: Option<&dyn Fn()>,
    ) -> (usize, Result<(), Wait>) {
        let server = core.server();
        let now_ms = server.now_ms();
        self.session.client.active_ms.set(now_ms);
        self.out.set_limit(reply_limit_bytes(settings));
        let topology = server.topology.load();
        let mut cx = Context {
            keyspace: Keyspace::new(server.store(), now_ms, self.session.client.id),
            out: &mut self.out,
            session: &mut self.session,
            core,
            server,
            settings,
            topology: &topology,
            command: &TABLE.all()[0],
            is_nested: false,
            is_stale: false.into(),
            tick: 0,
            large,
            pause,
        };
        cx.keyspace.db = cx.session.client.db.get() as u8;
        cx.keyspace.touches = cx.session.client.no_touch.get() == 0;
        if batch.keys().len() > 1 {
            cx.keyspace.prefetch(batch.keys());
        }
        cx.tick = server.clock.raw();
        let mut done_bytes = 0;
        for call in batch.calls() {
            if let Err(wait) =
                check_ready(cx.session, cx.out).and_then(|()| dispatch(&mut cx, call))
            {
                return (done_bytes, Err(wait));
            }
            done_bytes += call.bytes;
            if cx.is_stale.get() {
                break;
            }
        }
        (done_bytes, Ok(()))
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

/// The most that one reply may take.
fn reply_limit_bytes(settings: &Settings) -> usize {
    let limits =
        [settings.client_output_buffer_limit.normal.hard_bytes, settings.maxmemory_clients_bytes()];
    let tightest = limits.into_iter().filter(|&bytes| bytes > 0).min();
    // Earlier replies share the buffer.
    tightest
        .map_or(usize::MAX, |bytes| (bytes as usize).saturating_add(2 * OUTPUT_HIGH_WATER_BYTES))
}

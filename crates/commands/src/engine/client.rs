//! What other threads can see of a connection, and how they get its attention.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::Waker;

use parking_lot::Mutex;

use super::Server;
use super::activity::Activity;
use super::stats::Counter;
use super::topology::Port;

/// A connection's public face.
pub struct Client {
    pub(crate) id: u64,
    pub(crate) port: Port,
    pub(crate) address: SocketAddr,
    pub(crate) local_address: SocketAddr,
    pub(crate) connected_ms: u64,
    pub(crate) active_ms: Counter,
    /// The memory that its buffers held when it last had to wait.
    buffer_bytes: Counter,
    /// The parts of that which held input and output.
    pub(crate) input_bytes: Counter,
    pub(crate) output_bytes: Counter,
    pub(crate) name: Mutex<Vec<u8>>,
    pub(crate) library_name: Mutex<Vec<u8>>,
    pub(crate) library_version: Mutex<Vec<u8>>,
    pub(crate) db: Counter,
    /// One more than the id of its last command.
    pub(crate) last_command: Counter,
    pub(crate) is_resp3: Counter,
    pub(crate) no_touch: Counter,
    pub(crate) no_evict: Counter,
    pub(crate) activity: Activity,
    killed: AtomicBool,
    signalled: AtomicBool,
    waker: OnceLock<Waker>,
}

impl Client {
    pub(super) fn new(
        server: &Server,
        port: Port,
        address: SocketAddr,
        local_address: SocketAddr,
    ) -> Self {
        let client = Self {
            id: server.new_client_id(),
            port,
            address,
            local_address,
            connected_ms: server.now_ms(),
            active_ms: Counter::default(),
            buffer_bytes: Counter::default(),
            input_bytes: Counter::default(),
            output_bytes: Counter::default(),
            name: Mutex::default(),
            library_name: Mutex::default(),
            library_version: Mutex::default(),
            db: Counter::default(),
            last_command: Counter::default(),
            is_resp3: Counter::default(),
            no_touch: Counter::default(),
            no_evict: Counter::default(),
            activity: Activity::default(),
            killed: AtomicBool::new(false),
            signalled: AtomicBool::new(false),
            waker: OnceLock::new(),
        };
        client.active_ms.set(client.connected_ms);
        client
    }

    /// Names the task that serves the connection, which is woken by each signal.
    pub fn attach(&self, waker: Waker) {
        self.waker.get_or_init(|| waker);
    }

    /// Whether there was a signal since the last call. The connection must then be processed.
    #[inline]
    pub fn take_signal(&self) -> bool {
        self.signalled.load(Ordering::Relaxed) && self.signalled.swap(false, Ordering::Acquire)
    }

    /// Whether the connection must close at once, without sending what waits.
    #[inline]
    pub fn is_killed(&self) -> bool {
        self.killed.load(Ordering::Relaxed)
    }

    /// Has the connection processed soon, although it has no input.
    pub(crate) fn signal(&self) {
        if !self.signalled.swap(true, Ordering::Release) {
            self.waker.get().inspect(|waker| waker.wake_by_ref());
        }
    }

    pub(crate) fn kill(&self) {
        self.killed.store(true, Ordering::Relaxed);
        self.signal();
    }

    pub(crate) fn buffer_bytes(&self) -> usize {
        self.buffer_bytes.get() as usize
    }
}

/// The memory in all clients' buffers. It has its own budget, so slow clients evict no data.
#[derive(Default)]
pub(crate) struct ClientMemory(AtomicUsize);

impl ClientMemory {
    pub fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Server {
    /// Notes that a client's buffers now hold `bytes`. Past the budget, the largest is closed.
    #[inline]
    pub(crate) fn charge(&self, client: &Client, bytes: usize) {
        let before = client.buffer_bytes();
        if bytes != before {
            client.buffer_bytes.set(bytes as u64);
            self.client_memory.0.fetch_add(bytes.wrapping_sub(before), Ordering::Relaxed);
            let budget = self.settings.load().maxmemory_clients_bytes();
            if bytes > before && budget > 0 && self.client_memory.bytes() as u64 > budget {
                self.close_largest_client();
            }
        }
    }

    #[cold]
    fn close_largest_client(&self) {
        let sizes = self
            .clients
            .iter()
            .filter(|client| client.no_evict.get() == 0)
            .map(|client| (client.buffer_bytes(), client.id));
        if let Some(client) = sizes.max().and_then(|(_, id)| self.clients.get(&id)) {
            client.kill();
        }
    }

    /// Closes the connections that have been idle for longer than `timeout` by their own choice.
    pub(super) fn close_idle_clients(&self) {
        let timeout_ms = self.settings.load().timeout_s * 1000;
        if timeout_ms > 0 && !self.pause.is_on(self.now_ms().saturating_sub(timeout_ms)) {
            let oldest_ms = self.now_ms().saturating_sub(timeout_ms);
            let idle = self.clients.iter().filter(|client| client.active_ms.get() < oldest_ms);
            idle.filter(|client| !client.activity.is_listening()).for_each(|client| client.kill());
        }
    }
}

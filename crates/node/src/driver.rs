//! Drives a [`Connection`] with a socket: one read, one run and one write to a turn.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hotslot_commands::{Connection, Port, Wait};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::task::yield_now;
use tokio::time::{Sleep, sleep};

use crate::backlog::Backlog;
use crate::cores::{READ_BYTES, Worker};

/// More output than this is sent at once, while it is in the CPU's cache, and not with a burst.
const MAX_BURST_BYTES: usize = 4096;

/// The most pieces in one vectored write.
const MAX_WRITE_CHUNKS: usize = 64;

/// The most that is sent before others get their turn. A quick reader never fills the socket.
const MAX_WRITE_BYTES: usize = 1024 * 1024;

/// A shard that is still busy after this many turns is held by something slow.
const EAGER_TURNS: u32 = 64;
const BUSY_SHARD_RETRY: Duration = Duration::from_millis(1);

/// Serves a client until it leaves.
pub(crate) async fn serve(
    worker: Rc<Worker>,
    port: Port,
    stream: std::net::TcpStream,
) -> io::Result<()> {
    let mut driver = Box::new(Driver::new(worker, port, stream)?);
    driver.connection.client().attach(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    let mut busy_turns = 0;
    loop {
        let turn = poll_fn(|cx| driver.poll_turn(cx)).await?;
        busy_turns = if driver.wait == Wait::Turn { busy_turns + 1 } else { 0 };
        match turn {
            Turn::Last => return Ok(()),
            Turn::Short if driver.has_small_output() => let_ready_tasks_run().await,
            Turn::Short => {}
            Turn::Full if busy_turns > EAGER_TURNS => sleep(BUSY_SHARD_RETRY).await,
            Turn::Full => yield_now().await,
            Turn::OnFiber => driver = driver.run_on_fiber().await?,
        }
    }
}

/// Replies go out once every connection that is ready has run. A write that wakes its reader costs
/// more than one that finds it awake, and in a burst only the first does.
async fn let_ready_tasks_run() {
    let mut has_waited = false;
    poll_fn(|cx| match std::mem::replace(&mut has_waited, true) {
        true => Poll::Ready(()),
        false => {
            cx.waker().wake_by_ref();
            Poll::Pending
        }
    })
    .await;
}

/// How a turn ended.
enum Turn {
    /// The connection has nothing more to do yet.
    Short,
    /// It has more, but the others come first.
    Full,
    /// It goes on on a fiber.
    OnFiber,
    /// It is over.
    Last,
}

struct Driver {
    worker: Rc<Worker>,
    stream: TcpStream,
    connection: Connection,
    backlog: Backlog,
    /// What the connection last said that it needs.
    wait: Wait,
    /// The client has sent all that it ever will.
    at_end: bool,
    /// The connection's output is in memory borrowed from the core.
    has_output_memory: bool,
    /// The time of the connection's alarm, and its timer.
    alarm: Option<(u64, Pin<Box<Sleep>>)>,
    has_hang_up_probe: bool,
}

impl Driver {
    fn new(worker: Rc<Worker>, port: Port, stream: std::net::TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        if let seconds @ 1.. = worker.core.server().settings().tcp_keepalive_s {
            // Linux takes no more than this, and drops a silent peer after nine probes.
            let idle = Duration::from_secs(seconds.min(i16::MAX as u64));
            let interval = (idle / 9).max(Duration::from_secs(1));
            let keepalive = TcpKeepalive::new().with_time(idle).with_interval(interval);
            SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
        }
        let (address, local_address) = (stream.peer_addr()?, stream.local_addr()?);
        Ok(Self {
            stream: TcpStream::from_std(stream)?,
            connection: Connection::open(&worker.core, port, address, local_address),
            worker,
            backlog: Backlog::default(),
            // A connection may start with something to say.
            wait: Wait::Output,
            at_end: false,
            has_output_memory: false,
            alarm: None,
            has_hang_up_probe: false,
        })
    }

    fn poll_turn(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Turn>> {
        if self.flush(cx)? {
            return Poll::Ready(Ok(Turn::Full));
        }
        let is_signalled = self.connection.client().take_signal() | self.poll_alarm(cx);
        if self.connection.client().is_killed() {
            return Poll::Ready(Ok(Turn::Last));
        }
        let is_flushed = self.connection.output().is_empty();
        let was_full = match self.wait {
            Wait::Signal if self.at_end => return Poll::Ready(Ok(Turn::Last)),
            Wait::Input if self.backlog.bytes() > 0 => self.run_backlog(None),
            Wait::Input | Wait::Signal if is_signalled => self.answer_signal(cx)?,
            Wait::Output if is_flushed => self.run_backlog(None),
            Wait::Turn | Wait::Rest | Wait::Fiber => self.run_backlog(None),
            Wait::Close if is_flushed => return Poll::Ready(Ok(Turn::Last)),
            Wait::Input if is_flushed && self.at_end => return Poll::Ready(Ok(Turn::Last)),
            // Mail piles up while it does not read, and must be accounted for.
            _ if is_signalled => false,
            _ if self.at_end => return Poll::Pending,
            _ => ready!(self.poll_read(cx))?,
        };
        if self.wait == Wait::Fiber {
            return Poll::Ready(Ok(Turn::OnFiber));
        }
        if self.wait == Wait::Signal && !self.has_hang_up_probe {
            self.lend_hang_up_probe();
        }
        if was_full || !matches!(self.wait, Wait::Input | Wait::Signal) {
            self.flush(cx)?;
            return Poll::Ready(Ok(Turn::Full));
        }
        Poll::Ready(Ok(Turn::Short))
    }

    fn has_small_output(&mut self) -> bool {
        (1..=MAX_BURST_BYTES).contains(&self.connection.output().copied_bytes())
    }

    /// Whether the time of the connection's alarm has come.
    #[inline]
    fn poll_alarm(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(due_ms) = self.connection.alarm_ms() else {
            self.alarm = None;
            return false;
        };
        self.alarm.take_if(|(set_ms, _)| *set_ms != due_ms);
        let (_, timer) = self.alarm.get_or_insert_with(|| {
            let left_ms = due_ms.saturating_sub(self.worker.core.server().now_ms());
            (due_ms, Box::pin(sleep(Duration::from_millis(left_ms))))
        });
        timer.as_mut().poll(cx).is_ready() && self.alarm.take().is_some()
    }

    /// It reads first, so that a flood of mail cannot shut the client's own requests out.
    fn answer_signal(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        let was_full = !self.at_end && self.poll_read(cx)? == Poll::Ready(true);
        Ok(match self.wait {
            Wait::Signal if self.at_end => false,
            Wait::Input | Wait::Signal => self.run_backlog(None) | was_full,
            _ => was_full,
        })
    }

    /// The probe has a handle of its own, so that it can never meet a socket that has been closed.
    #[cold]
    fn lend_hang_up_probe(&mut self) {
        let Ok(socket) = SockRef::from(&self.stream).try_clone() else { return };
        let stream = std::net::TcpStream::from(socket);
        self.has_hang_up_probe = true;
        self.connection.client().set_hang_up_probe(move || match stream.peek(&mut [0]) {
            Ok(bytes) => bytes == 0,
            Err(error) => error.kind() != io::ErrorKind::WouldBlock,
        });
    }

    /// Reads once, and runs what came if the connection waits for it. Returns whether it was a lot.
    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<bool>> {
        let worker = Rc::clone(&self.worker);
        let mut memory = worker.input.borrow_mut();
        let mut buffer = ReadBuf::new(&mut memory);
        let runs = self.wait == Wait::Input;
        let bytes = match self.connection.large_argument().filter(|_| runs) {
            Some(argument) => ready!(pin!(self.stream.read_buf(argument)).poll(cx))?,
            None => {
                ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer))?;
                buffer.filled().len()
            }
        };
        self.at_end = bytes == 0;
        self.connection.received(&worker.core, bytes);
        let mut input = buffer.filled();
        if runs {
            self.borrow_output_memory();
            self.wait = self.connection.process(&worker.core, &mut input, None);
        }
        self.backlog.push(input);
        Poll::Ready(Ok(bytes >= READ_BYTES))
    }

    /// Runs a piece of the backlog. Returns whether there is more.
    fn run_backlog(&mut self, pause: Option<&dyn Fn()>) -> bool {
        self.borrow_output_memory();
        let core = &self.worker.core;
        self.wait = self.backlog.run(|input| self.connection.process(core, input, pause));
        self.backlog.bytes() > 0
    }

    async fn run_on_fiber(mut self: Box<Self>) -> io::Result<Box<Self>> {
        let worker = Rc::clone(&self.worker);
        let driver = (worker.stacks)
            .run(move |pause| {
                self.run_backlog(Some(pause));
                self
            })
            .await?;
        if driver.backlog.bytes() > 0 {
            yield_now().await;
        } else {
            let_ready_tasks_run().await;
        }
        Ok(driver)
    }

    /// Sends what the socket takes, and accounts for what is left. Returns whether it was a lot.
    fn flush(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        let mut allowed_bytes = MAX_WRITE_BYTES;
        while !self.connection.output().is_empty() && allowed_bytes > 0 {
            let (output, stream) = (self.connection.output(), Pin::new(&mut self.stream));
            let mut room = allowed_bytes;
            let written = if output.shared_values() == 0 {
                stream.poll_write(cx, fit(output.contiguous(), &mut room))
            } else {
                let chunks = output.chunks().take(MAX_WRITE_CHUNKS);
                let chunks = chunks.map(|chunk| IoSlice::new(fit(chunk, &mut room)));
                stream.poll_write_vectored(cx, &chunks.collect::<Vec<_>>())
            };
            let Poll::Ready(bytes) = written? else { break };
            allowed_bytes -= bytes;
            self.connection.sent(&self.worker.core, bytes);
        }
        self.return_output_memory();
        self.connection.account(self.backlog.bytes());
        Ok(allowed_bytes == 0)
    }

    fn borrow_output_memory(&mut self) {
        if !self.has_output_memory && self.connection.output().is_empty() {
            self.connection.output().swap_memory(&mut self.worker.take_output());
            self.has_output_memory = true;
        }
    }

    fn return_output_memory(&mut self) {
        if self.has_output_memory && self.connection.output().is_empty() {
            let mut memory = Vec::new();
            self.connection.output().swap_memory(&mut memory);
            self.worker.keep_output(memory);
            self.has_output_memory = false;
        }
    }
}

/// As much of `bytes` as there is room for, which it takes.
#[inline]
fn fit<'a>(bytes: &'a [u8], room: &mut usize) -> &'a [u8] {
    let len = bytes.len().min(*room);
    *room -= len;
    &bytes[..len]
}

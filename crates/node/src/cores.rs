//! A thread for each core, and how connections get to one.

use std::cell::RefCell;
use std::io;
use std::net::TcpStream;
use std::rc::Rc;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hotslot_commands::{Core, Port, Server};
use hotslot_control::Survey;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local, yield_now};
use tokio::time::sleep;

use crate::survey::take_surveys;
use crate::{driver, fiber};

/// The most that is read from a socket, and run, before others get their turn.
pub(crate) const READ_BYTES: usize = 64 * 1024;

/// The most memory that a core keeps in empty output buffers.
const MAX_SPARE_OUTPUT_BYTES: usize = 1024 * 1024;

/// How often a core with nothing waiting looks for upkeep.
const UPKEEP_PERIOD: Duration = Duration::from_millis(100);

const HOUSEKEEPING_PERIOD: Duration = Duration::from_secs(1);

/// How long to wait after accepting has failed, as it does when no file can be opened.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// How many accepted connections may wait for a core. Further ones wait in the kernel.
const ARRIVAL_QUEUE: usize = 256;

type Arrival = (Port, TcpStream);

/// What the connections of one core share. They borrow its buffers, so an idle one holds none.
pub(crate) struct Worker {
    pub core: Core,
    pub input: RefCell<Box<[u8]>>,
    /// Empty output buffers, and their capacity in all.
    outputs: RefCell<(Vec<Vec<u8>>, usize)>,
    pub stacks: fiber::Stacks,
}

pub(crate) struct Cores {
    threads: Vec<JoinHandle<()>>,
    /// Dropping it stops the cores.
    running: watch::Sender<()>,
}

impl Cores {
    /// Starts the cores. The first also accepts, and deals the connections out in turn.
    pub fn start(
        server: &Arc<Server>,
        mut listeners: Vec<(Port, std::net::TcpListener)>,
        surveys: mpsc::UnboundedReceiver<Survey>,
    ) -> io::Result<Self> {
        let queues = (0..server.settings().threads).map(|_| mpsc::channel(ARRIVAL_QUEUE));
        let (senders, receivers): (Vec<_>, Vec<_>) = queues.unzip();
        let (running, stopping) = watch::channel(());
        let (mut threads, mut surveys) = (Vec::new(), Some(surveys));
        for (index, arrivals) in receivers.into_iter().enumerate() {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let _inside = runtime.enter();
            let listeners =
                listeners.drain(..).map(|(port, it)| Ok((port, TcpListener::from_std(it)?)));
            let listeners = listeners.collect::<io::Result<Vec<_>>>()?;
            drop(_inside);
            let (server, senders, mut stopping) =
                (server.clone(), senders.clone(), stopping.clone());
            let surveys = surveys.take();
            let thread =
                std::thread::Builder::new().name(format!("core-{index}")).spawn(move || {
                    let tasks = LocalSet::new();
                    if let Some(surveys) = surveys {
                        tasks.spawn_local(take_surveys(Arc::clone(&server), surveys));
                    }
                    if index == 0 {
                        tasks.spawn_local(keep_house(Arc::clone(&server)));
                    }
                    for (port, listener) in listeners {
                        tasks.spawn_local(accept(port, listener, senders.clone()));
                    }
                    let worker = Rc::new(Worker::new(Core::new(server, index)));
                    tasks.spawn_local(keep_up(Rc::clone(&worker)));
                    tasks.spawn_local(welcome(worker, arrivals));
                    let _ = tasks.block_on(&runtime, stopping.changed());
                });
            threads.push(thread?);
        }
        Ok(Self { threads, running })
    }

    /// Closes all connections, each between two commands, and waits for the threads.
    pub fn stop(self) {
        drop(self.running);
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

impl Worker {
    fn new(core: Core) -> Self {
        let input = RefCell::new(vec![0; READ_BYTES].into_boxed_slice());
        Self { core, input, outputs: RefCell::default(), stacks: fiber::Stacks::default() }
    }

    #[inline]
    pub fn take_output(&self) -> Vec<u8> {
        let (buffers, bytes) = &mut *self.outputs.borrow_mut();
        let buffer = buffers.pop().unwrap_or_default();
        *bytes -= buffer.capacity();
        buffer
    }

    #[inline]
    pub fn keep_output(&self, buffer: Vec<u8>) {
        let (buffers, bytes) = &mut *self.outputs.borrow_mut();
        if buffer.capacity() > 0 && *bytes + buffer.capacity() <= MAX_SPARE_OUTPUT_BYTES {
            *bytes += buffer.capacity();
            buffers.push(buffer);
        }
    }
}

async fn accept(port: Port, listener: TcpListener, cores: Vec<mpsc::Sender<Arrival>>) {
    for core in cores.iter().cycle() {
        match listener.accept().await.and_then(|(stream, _)| stream.into_std()) {
            Ok(stream) => drop(core.send((port, stream)).await),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn welcome(worker: Rc<Worker>, mut arrivals: mpsc::Receiver<Arrival>) {
    while let Some((port, stream)) = arrivals.recv().await {
        let worker = Rc::clone(&worker);
        spawn_local(async move {
            if let Err(error) = driver::serve(worker, port, stream).await {
                tracing::debug!("a connection ended: {error}");
            }
        });
    }
}

/// Upkeep goes in short steps, with a turn for every connection between them.
async fn keep_up(worker: Rc<Worker>) {
    loop {
        while worker.core.upkeep() {
            yield_now().await;
        }
        sleep(UPKEEP_PERIOD).await;
    }
}

async fn keep_house(server: Arc<Server>) {
    loop {
        sleep(HOUSEKEEPING_PERIOD).await;
        server.keep_house();
    }
}

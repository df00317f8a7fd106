//! Plays a tape over many connections from one thread, allocating nothing on the way.

use std::io::{ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use crate::check::Checker;
use crate::client::{Client, PATIENCE, Subscriber};
use crate::server::Server;
use crate::tape::Tape;

/// How a load is offered.
#[derive(Clone, Copy)]
pub struct Traffic {
    pub connections: usize,
    pub pipeline: usize,
}

impl Traffic {
    /// Calls `append` until a tape has `commands` commands or is too large, and every connection
    /// has the same number of batches.
    pub fn record(self, commands: usize, mut append: impl FnMut(&mut Tape)) -> Rc<Tape> {
        const MAX_TAPE_BYTES: usize = 256 << 20;
        let mut tape = Tape::default();
        while tape.batches.len() * self.pipeline < commands && tape.bytes() < MAX_TAPE_BYTES {
            for _ in 0..self.connections {
                while tape.open_commands() < self.pipeline {
                    append(&mut tape);
                }
                tape.end_batch();
            }
        }
        Rc::new(tape)
    }
}

/// What one run measured.
pub struct Sample {
    commands: usize,
    wall: Duration,
    server_cpu: Duration,
    client_cpu: Duration,
    round_trips_ns: Histogram<u64>,
}

impl Sample {
    pub fn thousands_per_cpu_second(&self) -> f64 {
        self.commands as f64 / self.server_cpu.as_secs_f64() / 1e3
    }

    pub fn thousands_per_second(&self) -> f64 {
        self.commands as f64 / self.wall.as_secs_f64() / 1e3
    }

    pub fn server_busy_percent(&self) -> f64 {
        self.server_cpu.div_duration_f64(self.wall) * 100.0
    }

    pub fn client_busy_percent(&self) -> f64 {
        self.client_cpu.div_duration_f64(self.wall) * 100.0
    }

    pub fn round_trip_us(&self, percentile: f64) -> f64 {
        self.round_trips_ns.value_at_percentile(percentile) as f64 / 1e3
    }
}

/// A connection with one batch in flight. Of N senders, each plays every Nth batch.
struct Sender {
    client: Client,
    batch: usize,
    checker: Checker,
    sent_bytes: usize,
    sent_at: Instant,
    awaits_room: bool,
}

/// Connections to one server. Each run goes on from where the last one stopped on the tape.
pub struct Load<'a> {
    server: &'a Server,
    tape: Rc<Tape>,
    /// An event's number is an index into `senders`, and past their end into `subscribers`.
    epoll: OwnedFd,
    senders: Vec<Sender>,
    subscribers: Vec<Subscriber>,
}

impl<'a> Load<'a> {
    pub fn connect(
        server: &'a Server,
        port: u16,
        traffic: Traffic,
        tape: Rc<Tape>,
    ) -> Result<Self> {
        let epoll = epoll::create(CreateFlags::CLOEXEC)?;
        let mut load = Self { server, tape, epoll, senders: Vec::new(), subscribers: Vec::new() };
        for batch in 0..traffic.connections {
            let mut client = Client::connect(port)?;
            // Waiting for an answer keeps thousands of connections from overflowing the backlog.
            client.run("PING => +PONG")?;
            load.watch(&client)?;
            load.senders.push(Sender {
                client,
                batch,
                checker: Checker::default(),
                sent_bytes: 0,
                sent_at: Instant::now(),
                awaits_room: false,
            });
        }
        Ok(load)
    }

    /// Adds a subscriber that gets one message for every command on the tape.
    pub fn add_subscriber(&mut self, subscriber: Subscriber) -> Result<()> {
        self.watch(&subscriber.client)?;
        self.subscribers.push(subscriber);
        Ok(())
    }

    fn watch(&self, client: &Client) -> Result<()> {
        client.stream.set_nonblocking(true)?;
        let number = EventData::new_u64((self.senders.len() + self.subscribers.len()) as u64);
        Ok(epoll::add(&self.epoll, &client.stream, number, EventFlags::IN)?)
    }

    /// Keeps every connection busy for `duration`, then waits for what is still in flight.
    pub fn run(&mut self, duration: Duration) -> Result<Sample> {
        let mut round_trips_ns = Histogram::new_with_max(PATIENCE.as_nanos() as u64, 3)?;
        let mut events = Vec::with_capacity(self.senders.len() + self.subscribers.len());
        let (mut commands, mut heard, mut in_flight) = (0, 0, self.senders.len());
        let patience = PATIENCE.try_into()?;
        let server_before = self.server.cpu_time()?;
        let (client_before, start) = (own_cpu_time()?, Instant::now());
        (0..self.senders.len()).try_for_each(|index| self.begin(index, Instant::now()))?;
        while in_flight > 0 || heard < commands * self.subscribers.len() {
            epoll::wait(&self.epoll, spare_capacity(&mut events), Some(&patience))?;
            ensure!(!events.is_empty(), "no reply within {PATIENCE:?}");
            for event in events.drain(..) {
                let index = event.data.u64() as usize;
                if let Some(index) = index.checked_sub(self.senders.len()) {
                    heard += self.subscribers[index].hear()?;
                } else if let Some(answered) = self.advance(index, event.flags)? {
                    let now = Instant::now();
                    let round_trip = now - self.senders[index].sent_at;
                    round_trips_ns.saturating_record(round_trip.as_nanos() as u64);
                    commands += answered;
                    if now - start < duration { self.begin(index, now)? } else { in_flight -= 1 }
                }
            }
        }
        let (client_cpu, wall) = (own_cpu_time()? - client_before, start.elapsed());
        let server_cpu = self.server.cpu_time()? - server_before;
        Ok(Sample { commands, wall, server_cpu, client_cpu, round_trips_ns })
    }

    fn begin(&mut self, index: usize, now: Instant) -> Result<()> {
        let sender = &mut self.senders[index];
        sender.checker = Checker::new(&self.tape.batches[sender.batch]);
        (sender.sent_bytes, sender.sent_at) = (0, now);
        self.send(index)
    }

    fn send(&mut self, index: usize) -> Result<()> {
        let sender = &mut self.senders[index];
        let request = self.tape.request(&self.tape.batches[sender.batch]);
        sender.sent_bytes += match sender.client.stream.write(&request[sender.sent_bytes..]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            written => written?,
        };
        if sender.awaits_room != (sender.sent_bytes < request.len()) {
            sender.awaits_room = !sender.awaits_room;
            let mut flags = EventFlags::IN;
            flags.set(EventFlags::OUT, sender.awaits_room);
            let number = EventData::new_u64(index as u64);
            epoll::modify(&self.epoll, &sender.client.stream, number, flags)?;
        }
        Ok(())
    }

    /// Handles a sender's event. If that ends its batch, gives the batch's number of commands.
    fn advance(&mut self, index: usize, flags: EventFlags) -> Result<Option<usize>> {
        if flags.contains(EventFlags::OUT) {
            self.send(index)?;
        }
        if flags == EventFlags::OUT {
            return Ok(None);
        }
        let stride = self.senders.len();
        let Sender { client, checker, batch, .. } = &mut self.senders[index];
        client.receive()?;
        client.consume(|input| {
            if !checker.feed(&self.tape, input)? {
                return Ok(None);
            }
            ensure!(input.is_empty(), "more replies than commands");
            let commands = self.tape.batches[*batch].commands;
            *batch = (*batch + stride) % self.tape.batches.len();
            Ok(Some(commands))
        })
    }
}

fn own_cpu_time() -> Result<Duration> {
    Ok(nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now()?.into())
}

/// Warms each load up, then runs them in turn, so that a change in the machine touches all alike.
/// A load that fails drops out, and gives its error in place of samples.
pub fn interleave<'a>(
    loads: Vec<Result<Load<'a>>>,
    rounds: usize,
    duration: Duration,
) -> Vec<Result<Vec<Sample>>> {
    let warmed = |mut load: Load<'a>| load.run(duration / 4).map(|_| (load, Vec::new()));
    let mut runs: Vec<_> = loads.into_iter().map(|load| load.and_then(warmed)).collect();
    for _ in 0..rounds {
        for run in &mut runs {
            let Ok((load, samples)) = run else { continue };
            match load.run(duration) {
                Ok(sample) => samples.push(sample),
                Err(error) => *run = Err(error),
            }
        }
    }
    runs.into_iter().map(|run| run.map(|(_, samples)| samples)).collect()
}

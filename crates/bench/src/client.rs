//! One blocking connection, for loading data and asking questions.

use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hotslot_resp::Token;
use rustix::buffer::spare_capacity;

use crate::check::{Checker, excerpt};
use crate::tape::Tape;
use crate::template::{Point, Template};

/// How long a server may stay silent before a measurement fails.
pub const PATIENCE: Duration = Duration::from_secs(60);
const READ_BYTES: usize = 64 * 1024;
/// Loading sends about this much at a time, which swells no buffer and holds up no other client.
const LOAD_BATCH_BYTES: usize = 16 * 1024;

pub struct Client {
    pub stream: TcpStream,
    unread: Vec<u8>,
}

impl Client {
    pub fn connect(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { stream, unread: Vec::new() })
    }

    /// Reads from the socket once.
    pub fn receive(&mut self) -> Result<()> {
        self.unread.reserve(READ_BYTES);
        let read = rustix::io::read(&self.stream, spare_capacity(&mut self.unread));
        ensure!(read.context("no reply")? > 0, "the server closed the connection");
        Ok(())
    }

    /// Shows `take` the bytes received so far, and drops those that it moves past.
    pub fn consume<T>(&mut self, take: impl FnOnce(&mut &[u8]) -> Result<T>) -> Result<T> {
        let mut input = &self.unread[..];
        let taken = take(&mut input)?;
        self.unread.drain(..self.unread.len() - input.len());
        Ok(taken)
    }

    /// Sends the tape's open batch, checks its replies, and empties the tape.
    pub fn play(&mut self, tape: &mut Tape) -> Result<()> {
        let mut tape = std::mem::take(tape);
        tape.end_batch();
        let batch = &tape.batches[0];
        self.stream.write_all(tape.request(batch))?;
        let mut checker = Checker::new(batch);
        while !self.consume(|input| checker.feed(&tape, input))? {
            self.receive()?;
        }
        Ok(())
    }

    /// Runs a template that has no placeholders.
    pub fn run(&mut self, text: &str) -> Result<()> {
        self.run_each(text, [Point::default()])
    }

    /// Runs a template once for each point.
    pub fn run_each(&mut self, text: &str, points: impl IntoIterator<Item = Point>) -> Result<()> {
        self.run_groups(text, points.into_iter().map(|point| [point]))
    }

    /// Runs a template over every member of every key. One that names no member runs once for
    /// each key, and one that names no key runs for the first key alone.
    pub fn fill(&mut self, text: &str, keys: Range<usize>, members: usize) -> Result<()> {
        let keys = keys.take(if text.contains("<k") { usize::MAX } else { 1 });
        if !text.contains("<m") && !text.contains("<s") {
            return self.run_each(text, keys.map(Point::key));
        }
        let step = Template::new(text).max_points();
        let groups = keys.flat_map(|key| {
            (0..members).step_by(step).map(move |first| {
                let group = first..members.min(first + step);
                group.map(|member| Point::member(key, member, members)).collect::<Vec<_>>()
            })
        });
        self.run_groups(text, groups)
    }

    fn run_groups(
        &mut self,
        text: &str,
        groups: impl Iterator<Item = impl AsRef<[Point]>>,
    ) -> Result<()> {
        let (mut template, mut tape) = (Template::new(text), Tape::default());
        for points in groups {
            if tape.bytes() >= LOAD_BATCH_BYTES {
                self.play(&mut tape).with_context(|| text.to_owned())?;
            }
            template.append(&mut tape, points.as_ref());
        }
        self.play(&mut tape).with_context(|| text.to_owned())
    }

    /// Reads a reply that is a string, an integer or nil.
    pub fn read_scalar(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let scalar = self.consume(|input| {
                let before = *input;
                Ok(match Token::read(input)? {
                    None => None,
                    Some(Token::NullBulk) => Some(None),
                    Some(Token::Bulk(text)) => Some(Some(text.to_vec())),
                    Some(Token::Int(number)) => Some(Some(number.to_string().into())),
                    Some(_) => bail!("unexpected reply {}", excerpt(before)),
                })
            })?;
            match scalar {
                Some(scalar) => return Ok(scalar),
                None => self.receive()?,
            }
        }
    }

    /// Sends a command whose reply is a string, an integer or nil.
    pub fn ask(&mut self, command: &str) -> Result<Option<Vec<u8>>> {
        self.run(&format!("{command} =>"))?;
        self.read_scalar().with_context(|| command.to_owned())
    }

    pub fn key_count(&mut self) -> Result<usize> {
        Ok(String::from_utf8(self.ask("DBSIZE")?.unwrap_or_default())?.parse()?)
    }

    /// A number from `INFO`, under the first of these names that the server has.
    pub fn info(&mut self, names: &[&str]) -> Result<usize> {
        let text = String::from_utf8(self.ask("INFO")?.unwrap_or_default())?;
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        let field = fields.find(|(name, _)| names.contains(name));
        Ok(field.with_context(|| format!("INFO has no {}", names.join(" or ")))?.1.parse()?)
    }

    pub fn set_maxmemory(&mut self, bytes: usize) -> Result<()> {
        self.run(&format!("CONFIG SET maxmemory {bytes} => +OK"))
    }
}

/// A connection that only listens, to messages that all fit one pattern.
pub struct Subscriber {
    pub client: Client,
    message: Tape,
    checker: Checker,
}

impl Subscriber {
    /// Runs the template `subscribe`. `message` is a template with nothing left of its `=>`.
    pub fn new(mut client: Client, subscribe: &str, message: &str) -> Result<Self> {
        client.run(subscribe)?;
        let mut tape = Tape::default();
        Template::new(message).append(&mut tape, &[Point::default()]);
        tape.end_batch();
        Ok(Self { client, checker: Checker::new(&tape.batches[0]), message: tape })
    }

    /// Reads once, and counts the messages that are now whole.
    pub fn hear(&mut self) -> Result<usize> {
        self.client.receive()?;
        self.client.consume(|input| {
            let mut heard = 0;
            while self.checker.feed(&self.message, input)? {
                self.checker = Checker::new(&self.message.batches[0]);
                heard += 1;
            }
            Ok(heard)
        })
    }
}

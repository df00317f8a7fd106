//! A node without sockets, whose clock moves only when told. Tests read as a transcript:
//!
//! ```text
//! SET k v PX 10   => OK
//! ADVANCE 11
//! MGET k other    => [nil, nil]
//! ```
//!
//! A request is an inline command. Replies are shown as `OK`, `-ERR …`, `12`, `'string'`, `nil`,
//! `nil[]` and `[array]`, and in RESP3 as `null`, `true`, `,1.5`, `{key: value}`, `~[set]` and
//! `>[push]`. An empty request shows what has come meanwhile. In [`Node::check`] each line starts with
//! the name of its client, as in `a: GET k => nil`.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hotslot_resp::Token;
use hotslot_settings::Settings;

use crate::engine::{Connection, Core, Endpoint, Host, Peer, Port, Server, Topology, Usage, Wait};

/// The time at which every test starts.
pub(crate) const START_MS: u64 = 1_700_000_000_000;

/// Checks a transcript against a new node.
#[track_caller]
pub(crate) fn check(transcript: &str) {
    Node::new(&[]).client().check(transcript);
}

pub(crate) fn peer(id: &str, slots: &[RangeInclusive<u16>]) -> Peer {
    Peer {
        id: id.to_owned(),
        internal: Endpoint { host: id.to_owned(), port: 7379 },
        external: Some(Endpoint { host: format!("outside-{id}"), port: 7001 }),
        grpc_port: 8379,
        is_up: true,
        group: slots.first().map(|run| *run.start()),
        epoch: 1,
        slots: slots.to_vec(),
    }
}

struct TestHost(Arc<AtomicU64>);

impl Host for TestHost {
    fn now(&self) -> Duration {
        Duration::from_millis(self.0.load(Ordering::Relaxed))
    }

    fn usage(&self) -> Option<Usage> {
        None
    }

    fn relay(&self, _: &[u8], _: &[u8]) {}

    fn shut_down(&self) {}
}

#[derive(Clone)]
pub(crate) struct Node {
    core: Rc<Core>,
    /// They do the upkeep of their shards.
    other_cores: Rc<[Core]>,
    clock_ms: Arc<AtomicU64>,
}

impl Node {
    /// A node that owns every slot. It has many shards, so that an undeclared key is noticed.
    pub fn new(settings: &[(&str, &str)]) -> Self {
        hotslot_store::make_repeatable(1);
        let mut all = Settings { threads: 4, ..Settings::default() };
        settings.iter().for_each(|(name, value)| all.set(name, value).unwrap());
        let (threads, clock_ms) = (all.threads, Arc::new(AtomicU64::new(START_MS)));
        let server = Server::new(all, Box::new(TestHost(Arc::clone(&clock_ms))));
        server.set_topology(Topology::new("a".to_owned(), vec![peer("a", &[0..=16383])]));
        let other_cores = (1..threads).map(|index| Core::new(Arc::clone(&server), index)).collect();
        Self { core: Rc::new(Core::new(server, 0)), other_cores, clock_ms }
    }

    pub fn server(&self) -> &Server {
        self.core.server()
    }

    pub fn client(&self) -> TestClient {
        self.client_of(Port::Plain)
    }

    pub fn client_of(&self, port: Port) -> TestClient {
        let [address, local] = [50_000, 6379].map(|port| ([127, 0, 0, 1], port).into());
        let connection = Connection::open(&self.core, port, address, local);
        TestClient { node: self.clone(), connection, backlog: Vec::new() }
    }

    /// Checks a transcript of several clients. They connect as they appear, and leave by `HANG UP`.
    #[track_caller]
    pub fn check(&self, transcript: &str) {
        let mut clients = HashMap::new();
        for line in transcript.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (name, line) = line.split_once(':').expect("a line needs its client");
            match line.trim() {
                "HANG UP" => drop(clients.remove(name)),
                line => clients.entry(name).or_insert_with(|| self.client()).check(line),
            }
        }
    }

    /// Moves the clock. Nothing expires until it is looked at, or until [`Self::upkeep`].
    pub fn advance(&self, ms: u64) {
        self.clock_ms.fetch_add(ms, Ordering::Relaxed);
    }

    /// Does all the upkeep that is due.
    pub fn upkeep(&self) {
        for core in self.other_cores.iter().chain([&*self.core]) {
            while core.upkeep() {}
        }
    }
}

pub(crate) struct TestClient {
    node: Node,
    connection: Connection,
    backlog: Vec<u8>,
}

impl TestClient {
    /// Sends bytes, and returns all that comes back without waiting.
    pub fn send(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.send_among(bytes, &|| {})
    }

    /// The same, but `others` runs whenever the connection lets others go first.
    pub fn send_among(&mut self, bytes: &[u8], others: &dyn Fn()) -> Vec<u8> {
        self.backlog.extend(bytes);
        let (mut input, mut output) = (self.backlog.as_slice(), Vec::new());
        loop {
            let wait = self.connection.process(&self.node.core, &mut input, Some(others));
            output.extend(self.connection.output().contiguous());
            self.connection.output().clear();
            self.connection.account(input.len());
            if !matches!(wait, Wait::Output | Wait::Turn | Wait::Rest) {
                self.backlog = input.to_vec();
                return output;
            }
            others();
        }
    }

    pub fn is_killed(&self) -> bool {
        self.connection.client().is_killed()
    }

    /// Runs an inline command, and shows what comes back. Several replies are joined by ` | `.
    pub fn run(&mut self, line: &str) -> String {
        let output = self.send(format!("{line}\r\n").as_bytes());
        let mut rest = output.as_slice();
        let replies = std::iter::from_fn(|| (!rest.is_empty()).then(|| show(&mut rest)));
        replies.collect::<Vec<_>>().join(" | ")
    }

    /// Checks a transcript. `ADVANCE ms` moves the clock, and `UPKEEP` runs upkeep.
    #[track_caller]
    pub fn check(&mut self, transcript: &str) {
        for line in transcript.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if let Some(ms) = line.strip_prefix("ADVANCE ") {
                self.node.advance(ms.parse().unwrap());
            } else if line == "UPKEEP" {
                self.node.upkeep();
            } else {
                let (request, expected) = line.split_once("=>").expect("a line needs its `=>`");
                assert_eq!(self.run(request).trim_end(), expected.trim(), "{request}");
            }
        }
    }
}

fn show(input: &mut &[u8]) -> String {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let token = Token::read(input).unwrap().expect("a whole reply");
    let mut list = |len: usize, each: fn(&mut &[u8]) -> String| {
        (0..len).map(|_| each(input)).collect::<Vec<_>>().join(", ")
    };
    match token {
        Token::Simple(status) => text(status),
        Token::Error(error) => format!("-{}", text(error)),
        Token::Int(value) => value.to_string(),
        Token::Bulk(bytes) | Token::Verbatim(_, bytes) => format!("'{}'", bytes.escape_ascii()),
        Token::NullBulk => "nil".to_owned(),
        Token::NullArray => "nil[]".to_owned(),
        Token::Null => "null".to_owned(),
        Token::Bool(value) => value.to_string(),
        Token::Double(digits) => format!(",{}", text(digits)),
        Token::BigNumber(digits) => format!("({}", text(digits)),
        Token::Array(len) => format!("[{}]", list(len, show)),
        Token::Set(len) => format!("~[{}]", list(len, show)),
        Token::Push(len) => format!(">[{}]", list(len, show)),
        Token::Map(len) => {
            format!("{{{}}}", list(len, |input| format!("{}: {}", show(input), show(input))))
        }
    }
}

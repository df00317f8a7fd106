//! Tests of the store through its public interface.

use std::sync::{Arc, Mutex};

use hotslot_store::{
    Change, Class, Credit, Deadline, Event, Interest, InterestGuard, Keyspace, Observer, Policy,
    Room, Store, Upheaval, Value,
};

mod adaptive;
mod eviction;
mod expiry;
mod memory;
mod model;
mod usage;

const MB: usize = 1024 * 1024;

const SET: Event = Event::new(Class::String, "set");

#[derive(Default)]
struct Recorder(Mutex<Vec<(&'static str, String)>>);

impl Observer for Recorder {
    fn changed(&self, change: Change<'_>) {
        let key = String::from_utf8_lossy(change.key).into_owned();
        self.0.lock().unwrap().push((change.event.name, key));
    }

    fn upheaval(&self, _: Upheaval, _: &Keyspace<'_>) {}
}

/// A store with a clock that moves only when told.
struct Fixture {
    store: Store,
    now_ms: u64,
    recorder: Arc<Recorder>,
    interest: Interest,
    /// The database that keys are in.
    db: u8,
}

impl Fixture {
    fn new(cores: usize) -> Self {
        hotslot_store::make_repeatable(1);
        let (recorder, interest) = (Arc::<Recorder>::default(), Interest::default());
        let store = Store::new(cores, recorder.clone(), interest.clone());
        Self { store, now_ms: 1_700_000_000_000, recorder, interest, db: 0 }
    }

    fn limited(cores: usize, limit_bytes: usize, policy: Policy) -> Self {
        let fixture = Self::new(cores);
        fixture.store.configure(Some(limit_bytes), policy);
        fixture
    }

    fn keyspace(&self) -> Keyspace<'_> {
        let mut keyspace = Keyspace::new(&self.store, self.now_ms, 1);
        assert!(keyspace.acquire(self.store.all_shards()));
        keyspace.db = self.db;
        keyspace
    }

    /// Makes room and writes, as SET does. Returns whether there was room.
    fn set(&self, key: &str, value_bytes: usize, ttl_ms: Option<u64>) -> bool {
        let credit = &mut Credit::default();
        loop {
            match self.store.make_room(key.len() + value_bytes + 32, self.now_ms, credit) {
                Room::Enough => break,
                Room::Later => {}
                Room::Full => return false,
            }
        }
        let deadline = Deadline::from(ttl_ms.map(|ttl_ms| self.now_ms + ttl_ms));
        self.keyspace().set(key.as_bytes(), Value::string(vec![7; value_bytes]), deadline, SET);
        self.store.make_room(0, self.now_ms, credit);
        true
    }

    fn get(&self, key: &str) -> bool {
        self.keyspace().get(key.as_bytes()).is_some()
    }

    fn has(&self, key: &str) -> bool {
        self.keyspace().holds(self.db, key.as_bytes())
    }

    /// How many in 100 of the keys `prefix0`, `prefix1`, … are there.
    fn kept_in_100(&self, prefix: &str, numbers: std::ops::Range<usize>) -> usize {
        numbers.clone().filter(|n| self.has(&format!("{prefix}{n}"))).count() * 100 / numbers.len()
    }

    fn keys(&self) -> usize {
        self.keyspace().size(self.db).keys
    }

    fn upkeep(&self) {
        for shard in 0..self.store.shard_count() {
            while self.store.upkeep(shard, self.now_ms) {}
        }
    }

    fn listen(&self) -> InterestGuard {
        self.interest.hold()
    }

    fn events(&self) -> Vec<(&'static str, String)> {
        std::mem::take(&mut self.recorder.0.lock().unwrap())
    }
}

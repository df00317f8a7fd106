//! The store against a plain map, through growth, shrinking, compaction and scans.

use std::collections::{BTreeMap, BTreeSet};

use hotslot_store::{Deadline, Event, Value, slot_of};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Fixture, SET};

type Stored = (Vec<u8>, Option<u64>);

struct Trial {
    fixture: Fixture,
    model: BTreeMap<Vec<u8>, Stored>,
    rng: fastrand::Rng,
    tags: u32,
    scan: Scan,
    finished_scans: usize,
}

/// A scan that runs a step at a time, between the writes.
#[derive(Default)]
struct Scan {
    cursor: u64,
    /// The keys that have been there since it began.
    steady: BTreeSet<Vec<u8>>,
    seen: Vec<Vec<u8>>,
}

impl Trial {
    fn key(&mut self) -> Vec<u8> {
        let number = self.rng.u32(..3000);
        // Lengths on both sides of each change of header, and one that takes a page to itself.
        let padding = [60, 250, 300, 70_000].get(number as usize % 500).copied().unwrap_or(0);
        format!("{{{}}}{number}{}", number % self.tags, "k".repeat(padding)).into_bytes()
    }

    fn value(&mut self) -> Vec<u8> {
        let len = match self.rng.u8(..100) {
            0 => self.rng.usize(16_380..16_390),
            1..10 => self.rng.usize(..600),
            _ => self.rng.usize(..40),
        };
        vec![self.rng.u8(..); len]
    }

    fn deadline_ms(&mut self) -> Option<u64> {
        match self.rng.u8(..10) {
            0 => Some(self.fixture.now_ms + self.rng.u64(..300)),
            1 => Some(1 << self.rng.u32(47..50)),
            _ => None,
        }
    }

    fn write(&mut self, key: Vec<u8>) {
        let (value, deadline_ms) = (self.value(), self.deadline_ms());
        let mut keyspace = self.fixture.keyspace();
        match (self.rng.u8(..6), self.model.get_mut(&key)) {
            (0, Some(stored)) => {
                assert!(keyspace.set_deadline(&key, deadline_ms));
                stored.1 = deadline_ms;
            }
            (1, Some((old, _))) => {
                old.resize(old.len().max(value.len()), 0);
                old[..value.len()].copy_from_slice(&value);
                let overwrite = |bytes: &mut [u8]| {
                    bytes[..value.len()].copy_from_slice(&value);
                    true
                };
                keyspace.edit_string(&key, value.len(), SET, overwrite).unwrap();
            }
            _ => {
                keyspace.set(&key, Value::string(&value), Deadline::from(deadline_ms), SET);
                self.model.insert(key, (value, deadline_ms));
            }
        }
    }

    fn check(&self, key: &[u8]) {
        let mut keyspace = self.fixture.keyspace();
        let entry = keyspace.get(key);
        let stored = entry.map(|it| (it.string().unwrap().bytes().to_vec(), it.deadline_ms()));
        assert_eq!(stored.as_ref(), self.model.get(key));
    }

    fn pass_time(&mut self) {
        self.fixture.now_ms += 50;
        let now_ms = self.fixture.now_ms;
        self.model.retain(|_, (_, deadline_ms)| deadline_ms.is_none_or(|at_ms| at_ms >= now_ms));
        self.scan.steady.retain(|key| self.model.contains_key(key));
        self.fixture.upkeep();
        self.fixture.keyspace().compact();
    }

    fn scan_step(&mut self) {
        let Scan { cursor, steady, seen } = &mut self.scan;
        *cursor = self.fixture.keyspace().scan(*cursor, 50, |entry| {
            assert!(self.model.contains_key(entry.key()));
            seen.push(entry.key().to_vec());
        });
        if *cursor == 0 {
            seen.retain(|key| steady.contains(key));
            seen.sort();
            assert!(seen.iter().eq(&*steady), "each steady key is seen exactly once");
            self.scan = Scan { steady: self.model.keys().cloned().collect(), ..Scan::default() };
            self.finished_scans += 1;
        }
    }

    /// Changes random keys, of which `deletes_in_100` are deleted.
    fn churn(&mut self, steps: usize, deletes_in_100: u8) {
        for step in 0..steps {
            let key = self.key();
            if self.rng.u8(..100) < deletes_in_100 {
                let was_there = self.fixture.keyspace().remove(&key, Event::DEL);
                assert_eq!(was_there, self.model.remove(&key).is_some());
                self.scan.steady.remove(&key);
            } else {
                self.write(key);
            }
            let other = self.key();
            self.check(&other);
            match step % 400 {
                0 => self.pass_time(),
                100 | 200 | 300 => self.scan_step(),
                _ => {}
            }
        }
    }

    fn check_counts(&mut self) {
        self.fixture.now_ms += 500;
        self.pass_time();
        let keyspace = self.fixture.keyspace();
        let expiring = self.model.values().filter(|(_, deadline)| deadline.is_some()).count();
        let size = keyspace.size(0);
        assert_eq!((size.keys, size.expiring), (self.model.len(), expiring));
        let in_slot = self.model.keys().filter(|key| slot_of(key) == slot_of(b"0")).count();
        assert_eq!(keyspace.count_in_slot(slot_of(b"0")), in_slot);
        let mut shown = 0;
        keyspace.scan_slot(slot_of(b"0"), usize::MAX, |_| shown += 1);
        assert_eq!(shown, in_slot);
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 10,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn the_store_is_a_map(
        seed: u64,
        cores in 1..=2_usize,
        tags in prop::sample::select(&[1, 3, 40, 3000][..]),
    ) {
        let (fixture, rng) = (Fixture::new(cores), fastrand::Rng::with_seed(seed));
        let (model, scan) = Default::default();
        let mut trial = Trial { fixture, model, rng, tags, scan, finished_scans: 0 };
        for (steps, deletes_in_100) in [(4000, 5), (9000, 98), (3000, 20)] {
            trial.churn(steps, deletes_in_100);
            trial.check_counts();
        }
        prop_assert!(trial.finished_scans > 1);
        for key in trial.model.keys() {
            trial.check(key);
            prop_assert!(trial.fixture.keyspace().remove(key, Event::DEL));
        }
        // A key outside the tags keeps its database alive, with nothing else left in it.
        let fresh = Fixture::new(cores);
        prop_assert!(trial.fixture.set("last", 1, None) && fresh.set("last", 1, None));
        trial.fixture.upkeep();
        prop_assert_eq!(trial.fixture.keyspace().memory().used(), fresh.keyspace().memory().used());
    }
}

#[test]
fn a_cursor_of_another_process_restarts_its_slot() {
    let fixture = Fixture::new(1);
    (0..1000).for_each(|n| assert!(fixture.set(&format!("{{tag}}{n}"), 1, None)));
    let keyspace = fixture.keyspace();
    let foreign = keyspace.scan(0, 1, |_| {}) ^ 1 << 50;
    let mut seen = 0;
    assert_eq!(keyspace.scan(foreign, usize::MAX, |_| seen += 1), 0);
    assert_eq!(seen, 1000);
}

//! The queue of blocked clients at each key, and the keys that are ready to serve theirs.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use hotslot_collections::Kind;
use hotslot_store::{Change, Class, DATABASES, ShardSet, Upheaval};
use parking_lot::Mutex;

use super::concerns;
use super::index::{Index, Vacancy};
use crate::engine::blocking::Waiter;

#[derive(Default)]
struct Queue {
    /// By database, and then in the order of their coming.
    waiters: BTreeMap<(u8, u64), Arc<Waiter>>,
    /// How many of them also wait for the key to go.
    needing_key: usize,
    /// The shards that their commands use.
    shards: ShardSet,
    /// A bit for each database in which the key is ready.
    ready_dbs: u16,
}

impl Vacancy for Queue {
    fn is_vacant(&self) -> bool {
        self.waiters.is_empty()
    }
}

impl Queue {
    fn waiters_in(&self, db: u8, from_ticket: u64) -> impl Iterator<Item = &Arc<Waiter>> {
        self.waiters.range((db, from_ticket)..=(db, u64::MAX)).map(|(_, waiter)| waiter)
    }
}

/// A key that has changed since its waiters last looked.
pub(crate) struct Ready {
    pub db: u8,
    pub key: Box<[u8]>,
    /// The shards that its waiters use.
    pub shards: ShardSet,
}

/// The next step in serving waiters.
pub(crate) enum Next {
    Serve(Ready),
    Acquire(ShardSet),
}

#[derive(Default)]
pub(crate) struct Blocked {
    queues: Index<Queue>,
    next_ticket: AtomicU64,
    has_ready: AtomicBool,
    /// Its lock is taken after that of a queue.
    ready: Mutex<VecDeque<Ready>>,
}

impl Blocked {
    pub fn keys(&self) -> usize {
        self.queues.len()
    }

    pub fn new_ticket(&self) -> u64 {
        self.next_ticket.fetch_add(1, Relaxed)
    }

    /// Queues a waiter at its keys, whose shards are held.
    pub fn enter(&self, waiter: &Arc<Waiter>) {
        for key in waiter.wanted.keys.args() {
            self.queues.add(key, |queue| {
                let earlier = queue.waiters.insert((waiter.db, waiter.ticket), Arc::clone(waiter));
                queue.needing_key += usize::from(earlier.is_none() && waiter.wanted.needs_keys);
                queue.shards = queue.shards | waiter.shards;
                // The waiter's own command may have found the key expired.
                if queue.ready_dbs != 0 {
                    let mut all = self.ready.lock();
                    let marks = all.iter_mut().filter(|ready| *ready.key == *key);
                    marks.for_each(|ready| ready.shards = queue.shards);
                }
            });
        }
    }

    pub fn leave(&self, waiter: &Waiter) {
        for key in waiter.wanted.keys.args() {
            self.queues.update(key, |queue| {
                let left = queue.waiters.remove(&(waiter.db, waiter.ticket));
                queue.needing_key -= usize::from(left.is_some() && waiter.wanted.needs_keys);
            });
        }
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        self.has_ready.load(Relaxed)
    }

    /// What to do about the first ready key whose waiters use any shard of `scope`.
    pub fn next(&self, scope: ShardSet, held: ShardSet) -> Option<Next> {
        let mut all = self.ready.lock();
        let first = all.iter().position(|ready| ready.shards.meets(scope))?;
        if !held.covers(all[first].shards) {
            return Some(Next::Acquire(all[first].shards));
        }
        let ready = all.remove(first)?;
        self.has_ready.store(!all.is_empty(), Relaxed);
        drop(all);
        self.queues.update(&ready.key, |queue| queue.ready_dbs &= !(1 << ready.db));
        Some(Next::Serve(ready))
    }

    /// The first waiter from a ticket on that has a use for a key that now holds `kind`.
    pub fn first(&self, at: &Ready, from_ticket: u64, kind: Option<Kind>) -> Option<Arc<Waiter>> {
        self.queues.read(&at.key, |queue| {
            let is_due = |it: &&Arc<Waiter>| it.wanted.needs_keys || Some(it.wanted.kind) == kind;
            let may_be_due = kind.is_some() || queue.needing_key > 0;
            may_be_due.then(|| queue.waiters_in(at.db, from_ticket).find(is_due).cloned())?
        })?
    }

    /// Has each ready key served by its first waiter, for when no command is about to do that.
    pub fn nudge(&self) {
        if !self.has_ready() {
            return;
        }
        let keys: Vec<_> = self.ready.lock().iter().map(|it| (it.db, it.key.clone())).collect();
        for (db, key) in keys {
            self.queues.read(&key, |queue| {
                queue.waiters_in(db, 0).take(1).for_each(|waiter| waiter.client.signal());
            });
        }
    }

    #[inline]
    pub(super) fn changed(&self, change: Change<'_>) {
        // An unannounced change feeds nobody, and may be the doing of a waiter that found nothing.
        if change.event.class != Class::Unannounced {
            self.mark_ready(change.db, change.key);
        }
    }

    pub(super) fn upheaval(&self, upheaval: Upheaval) {
        let mut keys = Vec::new();
        self.queues.each(|key, _| keys.push(key.to_vec()));
        for db in (0..DATABASES).filter(|&db| concerns(upheaval, db)) {
            keys.iter().for_each(|key| self.mark_ready(db, key));
        }
    }

    #[inline]
    fn mark_ready(&self, db: u8, key: &[u8]) {
        self.queues.update(key, |queue| {
            if queue.ready_dbs & 1 << db == 0 && queue.waiters_in(db, 0).next().is_some() {
                queue.ready_dbs |= 1 << db;
                let mut all = self.ready.lock();
                all.push_back(Ready { db, key: key.into(), shards: queue.shards });
                self.has_ready.store(true, Relaxed);
            }
        });
    }
}

//! The keys that clients WATCH.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hotslot_store::{Change, InterestGuard, Keyspace, ShardSet, Upheaval};

use super::concerns;
use super::index::Index;
use crate::engine::{Context, Server, Session};

/// About what a watch takes, besides two copies of its key.
const WATCH_BYTES: usize = 160;

struct Watch {
    db: u8,
    /// Whether the key was there when the watch began.
    existed: bool,
    is_broken: Arc<AtomicBool>,
}

#[derive(Default)]
pub(crate) struct Watches(Index<Vec<Watch>>);

impl Watches {
    pub fn keys(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn changed(&self, change: Change<'_>) {
        self.0.read(change.key, |watches| {
            for watch in watches.iter().filter(|watch| watch.db == change.db) {
                watch.is_broken.store(true, Ordering::Relaxed);
            }
        });
    }

    /// A key that is absent both before and after has not changed.
    pub(super) fn upheaval(&self, upheaval: Upheaval, before: &Keyspace<'_>) {
        self.0.each(|key, watches| {
            let is_swapped_in = matches!(upheaval, Upheaval::Swap(a, b)
                if before.holds(a, key) || before.holds(b, key));
            for watch in watches.iter().filter(|watch| concerns(upheaval, watch.db)) {
                watch.is_broken.fetch_or(watch.existed || is_swapped_in, Ordering::Relaxed);
            }
        });
    }
}

/// The keys that one client watches.
pub(crate) struct Watched {
    keys: Vec<(u8, Box<[u8]>)>,
    pub shards: ShardSet,
    pub bytes: usize,
    is_broken: Arc<AtomicBool>,
    _interest: InterestGuard,
}

impl Watched {
    pub fn is_broken(&self) -> bool {
        self.is_broken.load(Ordering::Relaxed)
    }
}

impl Context<'_> {
    /// Watches a key whose shard is held.
    pub fn watch(&mut self, key: &[u8]) {
        let (db, existed) = (self.keyspace.db, self.keyspace.current(key).is_some());
        let observers = &self.server.observers;
        let watched = self.session.watched.get_or_insert_with(|| Watched {
            keys: Vec::new(),
            shards: ShardSet::NONE,
            bytes: 0,
            is_broken: Arc::default(),
            _interest: observers.interest.hold(),
        });
        observers.watches.0.add(key, |watches| {
            let is_broken = Arc::clone(&watched.is_broken);
            if !watches.iter().any(|it| it.db == db && Arc::ptr_eq(&it.is_broken, &is_broken)) {
                watches.push(Watch { db, existed, is_broken });
                watched.keys.push((db, key.into()));
                watched.bytes += WATCH_BYTES + 2 * key.len();
            }
        });
        watched.shards = watched.shards | self.server.store().shard_of(&self.keyspace.hashed(key));
        self.session.client.activity.watched_keys.set(watched.keys.len() as u64);
    }

    /// Whether a watched key has changed or expired. Their shards must be held.
    pub fn is_watch_broken(&mut self) -> bool {
        let Some(watched) = &self.session.watched else { return false };
        let own_db = self.keyspace.db;
        for (db, key) in &watched.keys {
            self.keyspace.db = *db;
            // This announces an expiry that nobody has noticed yet.
            self.keyspace.current(key);
        }
        self.keyspace.db = own_db;
        watched.is_broken()
    }
}

impl Session {
    pub fn unwatch(&mut self, server: &Server) {
        let Some(watched) = self.watched.take() else { return };
        for (_, key) in &watched.keys {
            server.observers.watches.0.update(key, |watches| {
                watches.retain(|watch| !Arc::ptr_eq(&watch.is_broken, &watched.is_broken));
            });
        }
        self.client.activity.watched_keys.set(0);
    }
}

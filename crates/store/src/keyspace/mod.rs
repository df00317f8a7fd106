//! What a command sees of the store: one database, through the shards that it holds.

mod guards;
mod read;
mod slow;
mod whole;
mod write;

use guards::Guards;
pub use slow::Readiness;
pub use write::{Deadline, Editor};

use crate::database::Database;
use crate::door::{Door, Visit};
use crate::key::{Key, ShardSet};
use crate::shard::Shard;
use crate::store::Store;

/// Comparing a key with this many others is still quicker than finding its slot.
const MAX_COMPARED_KEYS: usize = 8;

/// A key that is about to be used.
#[derive(Clone, Copy, Debug)]
pub struct Prefetch<'a> {
    /// The key.
    pub key: Key<'a>,
    /// Whether it will be written.
    pub for_write: bool,
}

/// The way to the store's keys. Using a key whose shard is not held is a bug, and panics.
pub struct Keyspace<'a> {
    /// The database that keys are looked up in.
    pub db: u8,
    /// Whether reads count as use, for eviction.
    pub touches: bool,
    visit: Visit<'a>,
    held: ShardSet,
    guards: Guards<'a>,
    /// The hashed keys of the running command, from the last one used.
    expected: &'a [Prefetch<'a>],
}

impl<'a> Keyspace<'a> {
    /// Database 0 as `client_id` sees it at `now_ms`, with no shard held yet.
    #[inline]
    pub fn new(store: &'a Store, now_ms: u64, client_id: u64) -> Self {
        Self {
            db: 0,
            touches: true,
            visit: Visit { store, now_ms, client_id },
            held: ShardSet::NONE,
            guards: Guards::default(),
            expected: &[],
        }
    }

    /// The Unix time of the running command. It stands still while the command runs.
    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.visit.now_ms
    }

    /// Sets the time for the commands to come.
    #[inline]
    pub fn set_now_ms(&mut self, now_ms: u64) {
        self.visit.now_ms = now_ms;
    }

    /// Names the client that the changes to come are announced for.
    pub fn set_client_id(&mut self, client_id: u64) {
        self.visit.client_id = client_id;
    }

    /// The shards that are held.
    #[inline]
    pub fn held(&self) -> ShardSet {
        self.held
    }

    /// Holds just `shards`, taking them in order. If one stays busy it holds none, and says so.
    #[inline]
    #[must_use]
    pub fn acquire(&mut self, shards: ShardSet) -> bool {
        shards == self.held || self.exchange(shards)
    }

    /// Lets go of all shards.
    #[inline]
    pub fn release(&mut self) {
        self.settle();
        self.guards.clear();
        self.held = ShardSet::NONE;
    }

    /// Brings the node's budget up to date with the writes to the held shards.
    #[inline]
    pub fn settle(&mut self) {
        for (index, shard) in self.held.iter().zip(self.guards.iter_mut()) {
            shard.age_with_insertions(self.visit);
            self.visit.store.budget.cover(index, shard.bytes());
        }
    }

    /// Names the keys that the next command will use, in order, so that they are not hashed again.
    #[inline]
    pub fn expect(&mut self, keys: &'a [Prefetch<'a>]) {
        self.expected = keys;
    }

    /// Starts loading what `keys` will need, a level at a time, so that their cache misses overlap.
    /// A prefetch that misses the TLB holds the CPU up, so each level is a loop with little else.
    #[inline(never)]
    pub fn prefetch(&mut self, keys: &mut [Prefetch<'_>]) {
        self.each_database_of(keys, |database, Prefetch { key, for_write }| {
            database.tables.prefetch_cells(database.slot_of(key), key.hash, *for_write);
        });
        self.each_database_of(keys, |database, wanted| database.prefetch_entry(&mut wanted.key));
    }

    /// Takes each shard once. One that is busy is passed over, since a prefetch is only a hint.
    #[inline(always)]
    fn each_database_of(
        &mut self,
        keys: &mut [Prefetch<'_>],
        visit: impl Fn(&Database, &mut Prefetch<'_>),
    ) {
        let store = self.visit.store;
        let shards = match store.shard_count() {
            1 => store.all_shards(),
            _ => keys.iter().fold(ShardSet::NONE, |all, next| all | store.shard_of(&next.key)),
        };
        for index in shards.iter() {
            if !self.held.covers(ShardSet::only(index)) && !self.acquire(ShardSet::only(index)) {
                continue;
            }
            let Some(database) = self.guards[self.held.rank(index)].database(self.db) else {
                continue;
            };
            for wanted in keys.iter_mut().filter(|wanted| store.shard_at(wanted.key.seat) == index)
            {
                visit(database, wanted);
            }
        }
    }

    fn exchange(&mut self, shards: ShardSet) -> bool {
        self.release();
        for shard in shards.iter() {
            let Some(guard) = self.visit.store.try_lock(shard) else {
                self.guards.clear();
                return false;
            };
            self.guards.push(guard);
        }
        self.held = shards;
        true
    }

    /// `name` with its slot and hash, which are known already if it equals one of the first few
    /// expected keys. A script passes copies of its declared keys, and each several times.
    pub fn hashed<'k>(&self, name: &'k [u8]) -> Key<'k>
    where
        'a: 'k,
    {
        let mut known = self.expected.iter().take(MAX_COMPARED_KEYS).map(|expected| expected.key);
        known.find(|key| key.name == name).map_or_else(|| Key::new(name), |key| Key { name, ..key })
    }

    #[inline(always)]
    fn key<'k>(&mut self, name: &'k [u8]) -> Key<'k>
    where
        'a: 'k,
    {
        let is_it = |expected: &Prefetch<'_>| std::ptr::eq(expected.key.name, name);
        match self.expected {
            [last, ..] if is_it(last) => last.key,
            [_, next, ..] if is_it(next) => {
                self.expected = &self.expected[1..];
                next.key
            }
            _ => self.hashed(name),
        }
    }

    #[inline(always)]
    fn shard(&self, key: &Key<'_>) -> &Shard {
        &self.guards[self.held.rank(self.visit.store.shard_at(key.seat))]
    }

    #[inline(always)]
    fn shard_mut(&mut self, key: &Key<'_>) -> &mut Shard {
        let rank = self.held.rank(self.visit.store.shard_at(key.seat));
        &mut self.guards[rank]
    }

    /// The door to a key's database, if that exists.
    #[inline(always)]
    fn door(&mut self, key: &Key<'_>) -> Option<Door<'_>> {
        let (visit, db) = (self.visit, self.db);
        self.shard_mut(key).door(visit, db)
    }

    #[inline(always)]
    fn open_door(&mut self, key: &Key<'_>) -> Door<'_> {
        let (visit, db) = (self.visit, self.db);
        self.shard_mut(key).open_door(visit, db)
    }
}

impl Drop for Keyspace<'_> {
    #[inline]
    fn drop(&mut self) {
        self.settle();
    }
}

//! Reading keys.

use hotslot_collections::{Collection, PREFETCH_STEPS};
use smallvec::SmallVec;

use super::Keyspace;
use crate::change::Event;
use crate::entry::Entry;
use crate::eviction::Access;
use crate::key::Key;
use crate::value::{Object, Refusal, Text};

impl Keyspace<'_> {
    /// Reads a key. It counts as a hit or a miss, and as use.
    #[inline(always)]
    pub fn get(&mut self, key: &[u8]) -> Option<Entry<'_>> {
        self.look_up(key, self.touches)
    }

    /// Reads a fact about a key, as TTL and TYPE do. It counts as a hit or a miss, but not as use.
    #[inline]
    pub fn peek(&mut self, key: &[u8]) -> Option<Entry<'_>> {
        self.look_up(key, false)
    }

    /// Looks at a key before writing it. It counts as nothing.
    #[inline]
    pub fn current(&mut self, key: &[u8]) -> Option<Entry<'_>> {
        let key = self.key(key);
        let mut door = self.door(&key)?;
        let spot = door.find(&key)?;
        Some(door.database.entry(&spot))
    }

    /// Reads a string.
    #[inline(always)]
    pub fn string(&mut self, key: &[u8]) -> Result<Option<Text<'_>>, Refusal> {
        self.get(key).map(|entry| entry.string()).transpose()
    }

    /// Reads a collection.
    #[inline]
    pub fn read<C: Collection>(&mut self, key: &[u8]) -> Result<Option<C::View<'_>>, Refusal> {
        self.get(key).map(|entry| entry.view::<C>()).transpose()
    }

    /// Reads several keys, whose entries can then be used side by side.
    pub fn get_all<'s>(&'s mut self, keys: &[&[u8]]) -> Vec<Option<Entry<'s>>> {
        let expected = self.expected;
        for key in keys {
            self.get(key);
        }
        self.expected = expected;
        let keys: Vec<Key<'_>> = keys.iter().map(|key| self.key(key)).collect();
        keys.iter().map(|key| self.stored(self.db, key)).collect()
    }

    /// Reads several collections of one type, which can then be used side by side.
    pub fn read_all<'s, C: Collection>(
        &'s mut self,
        keys: &[&[u8]],
    ) -> Result<Vec<Option<C::View<'s>>>, Refusal> {
        let entries = self.get_all(keys).into_iter();
        entries.map(|entry| entry.map(|entry| entry.view::<C>()).transpose()).collect()
    }

    /// Whether database `db` has a key that has not expired. It changes and counts nothing.
    pub fn holds(&self, db: u8, key: &[u8]) -> bool {
        self.stored(db, &Key::new(key)).is_some_and(|entry| !entry.is_expired(self.now_ms()))
    }

    /// How often a key is used, from 0 to 7, and about how long it has been idle.
    pub fn usage(&mut self, key: &[u8]) -> Option<(u8, u64)> {
        let key = self.key(key);
        let mut door = self.door(&key)?;
        let usage = door.find(&key)?.cell.usage();
        Some((usage.frequency(), door.evictor.idle_ms(usage, door.visit.now_ms)))
    }

    /// Starts loading members of large collections, if the shards of their keys are held.
    pub fn prefetch_members<'m>(&self, wanted: impl Iterator<Item = (&'m Key<'m>, &'m [u8])>) {
        let mut found = SmallVec::<[_; 32]>::new();
        for (key, member) in wanted {
            if self.held.covers(self.visit.store.shard_of(key))
                && let Some(Object::Large(large)) =
                    self.stored(self.db, key).and_then(|entry| entry.object())
            {
                found.push((large, member));
            }
        }
        for step in 0..PREFETCH_STEPS {
            found.iter().for_each(|(large, member)| large.prefetch(member, step));
        }
    }

    fn stored(&self, db: u8, key: &Key<'_>) -> Option<Entry<'_>> {
        let database = self.shard(key).database(db)?;
        Some(database.entry(&database.find(key)?))
    }

    #[inline(always)]
    fn look_up(&mut self, key: &[u8], is_use: bool) -> Option<Entry<'_>> {
        let key = self.key(key);
        let (visit, db) = (self.visit, self.db);
        let shard = self.shard_mut(&key);
        let mut found = None;
        if let Some(mut door) = shard.door(visit, db) {
            found = door.find(&key);
            if let Some(spot) = found.as_mut().filter(|_| is_use) {
                door.touch(spot, Access::Read);
            }
        }
        let Some(spot) = found else {
            shard.stats.misses += 1;
            visit.announce(db, key.name, Event::MISS);
            return None;
        };
        shard.stats.hits += 1;
        Some(shard.database(db)?.entry(&spot))
    }
}

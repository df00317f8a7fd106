//! The one door through which entries are found, created and removed.
//!
//! It hides what has expired, keeps the counts, records use for eviction, and tells the observer.

use crate::background::dispose;
use crate::change::{Change, Event};
use crate::database::Database;
use crate::eviction::{Access, Evictor};
use crate::heap::Heap;
use crate::key::Key;
use crate::shard::Stats;
use crate::store::Store;
use crate::table::Spot;
use crate::value::{Body, Object, Value};

/// Who is acting on the store, and when.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub store: &'a Store,
    pub now_ms: u64,
    pub client_id: u64,
}

impl Visit<'_> {
    #[inline]
    pub fn announce(&self, db: u8, key: &[u8], event: Event) {
        if let Some(observer) = self.store.observer() {
            observer.changed(Change { db, key, event, client_id: self.client_id });
        }
    }
}

pub(crate) struct Door<'a> {
    pub visit: Visit<'a>,
    pub db: u8,
    pub database: &'a mut Database,
    pub evictor: &'a mut Evictor,
    pub stats: &'a mut Stats,
}

impl Door<'_> {
    /// Finds a key, after removing it or those of its members that have expired.
    #[inline(always)]
    pub fn find(&mut self, key: &Key<'_>) -> Option<Spot> {
        let spot = self.database.find(key)?;
        let is_due = |due_ms| due_ms < self.visit.now_ms;
        if spot.cell.is_timed() && self.database.entry(&spot).due_ms().is_some_and(is_due) {
            return self.expire(spot, usize::MAX);
        }
        Some(spot)
    }

    /// Records a use of an entry.
    #[inline(always)]
    pub fn touch(&mut self, spot: &mut Spot, access: Access) {
        let cell = spot.cell.with_usage(self.evictor.touched(spot.cell.usage(), access));
        self.database.tables.update(spot, cell);
    }

    #[inline]
    pub fn create(&mut self, key: &Key<'_>, value: Value<'_>, deadline_ms: Option<u64>) {
        self.database.insert(key, value, deadline_ms, self.evictor.admit(key.hash));
        self.visit.announce(self.db, key.name, Event::NEW);
    }

    /// Ends a write, which no spot outlives.
    #[inline]
    pub fn finish(&mut self, key: &Key<'_>, event: Event) {
        self.stats.changes += 1;
        self.visit.announce(self.db, key.name, event);
        self.database.compact_if(Heap::is_bloating);
    }

    /// Drops the object of an entry, which must then be rewritten or removed.
    #[inline]
    pub fn drop_object(&mut self, spot: &Spot) {
        if let Some(object) = self.database.entries.detach(spot.cell.handle()) {
            let bytes = object.heap_bytes();
            dispose(object, bytes);
        }
    }

    /// Removes an entry.
    pub fn delete(&mut self, spot: Spot, event: Event) {
        self.stats.changes += 1;
        self.visit.announce(self.db, self.database.entry(&spot).key(), event);
        self.drop_object(&spot);
        self.database.remove(spot);
    }

    pub fn expire_whole(&mut self, spot: Spot) {
        self.stats.expired_keys += 1;
        self.delete(spot, Event::EXPIRED);
    }

    /// Removes an entry that is due, or about `limit` of its members. Returns what is left.
    #[cold]
    pub fn expire(&mut self, mut spot: Spot, limit: usize) -> Option<Spot> {
        let entry = self.database.entry(&spot);
        if entry.is_expired(self.visit.now_ms) {
            self.expire_whole(spot);
            return None;
        }
        let (key, deadline_ms) = (entry.key().to_vec(), entry.deadline_ms());
        let Value { kind, body: Body::Object(object) } = self.database.lend(&spot) else {
            unreachable!("only the members of large collections have deadlines")
        };
        let mut large = object.into_large();
        let (expired, left) = (large.expire(self.visit.now_ms, limit), large.members());
        let value = Value { kind, body: Body::Object(Object::Large(large)) };
        self.database.rewrite(&mut spot, &key, value, deadline_ms);
        if expired > 0 {
            self.stats.expired_fields += expired as u64;
            self.stats.changes += 1;
            self.visit.announce(self.db, &key, Event::FIELDS_EXPIRED);
        }
        if left == 0 {
            self.delete(spot, Event::DEL);
            return None;
        }
        Some(spot)
    }
}

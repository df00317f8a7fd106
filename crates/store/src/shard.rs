//! A shard: the slots behind one lock, with their own expiry and eviction state.

use crate::background::dispose;
use crate::database::Database;
use crate::door::{Door, Visit};
use crate::eviction::Evictor;
use crate::expiry::Rounds;
use crate::heap::Heap;
use crate::table::Due;

/// How many entries one step of upkeep may read or remove.
const EXPIRY_STEP: usize = 4096;

/// Counts since the start, or since they were last reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Reads that found their key.
    pub hits: u64,
    /// Reads that did not.
    pub misses: u64,
    /// Changes to keys.
    pub changes: u64,
    /// Keys removed for passing their deadline.
    pub expired_keys: u64,
    /// Hash fields removed for passing theirs.
    pub expired_fields: u64,
    /// Keys removed to make room.
    pub evicted_keys: u64,
}

impl std::ops::Add for Stats {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            misses: self.misses + other.misses,
            changes: self.changes + other.changes,
            expired_keys: self.expired_keys + other.expired_keys,
            expired_fields: self.expired_fields + other.expired_fields,
            evicted_keys: self.evicted_keys + other.evicted_keys,
        }
    }
}

/// Where the store's memory is, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Keys and values.
    pub entries: usize,
    /// Directories, segments and the order of their deadlines.
    pub tables: usize,
    /// The traces of evicted keys.
    pub ghosts: usize,
    /// Freed space that waits to be refilled or compacted. It is resident, but not in use.
    pub holes: usize,
}

impl Memory {
    /// What counts against the limit.
    pub fn used(&self) -> usize {
        self.entries + self.tables + self.ghosts
    }
}

/// The size of a numbered database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DatabaseSize {
    /// Its keys.
    pub keys: usize,
    /// Those that have a deadline.
    pub expiring: usize,
    /// Their mean time to live.
    pub mean_ttl_ms: u64,
    /// The memory of its tables.
    pub table_bytes: usize,
}

pub(crate) struct Shard {
    slots: u16,
    /// By number, as far as the highest that has been used.
    pub databases: Vec<Option<Box<Database>>>,
    pub evictor: Evictor,
    pub rounds: Rounds,
    pub stats: Stats,
}

impl Shard {
    pub fn new(slots: u16) -> Self {
        let (evictor, rounds, stats) = Default::default();
        Self { slots, databases: Vec::new(), evictor, rounds, stats }
    }

    #[inline]
    pub fn database(&self, db: u8) -> Option<&Database> {
        self.databases.get(usize::from(db))?.as_deref()
    }

    /// The databases that exist, with their numbers.
    #[inline]
    pub fn each_database(&self) -> impl Iterator<Item = (u8, &Database)> {
        (0..).zip(&self.databases).filter_map(|(db, database)| Some((db, database.as_deref()?)))
    }

    /// The place of database `db`.
    #[inline]
    pub fn place(&mut self, db: u8) -> &mut Option<Box<Database>> {
        if self.databases.len() <= db.into() {
            self.databases.resize_with(usize::from(db) + 1, || None);
        }
        &mut self.databases[usize::from(db)]
    }

    /// The door to database `db`, if it exists.
    #[inline(always)]
    pub fn door<'a>(&'a mut self, visit: Visit<'a>, db: u8) -> Option<Door<'a>> {
        let database = self.databases.get_mut(usize::from(db))?.as_deref_mut()?;
        Some(Door { visit, db, database, evictor: &mut self.evictor, stats: &mut self.stats })
    }

    /// The door to database `db`, which is created if need be.
    #[inline(always)]
    pub fn open_door<'a>(&'a mut self, visit: Visit<'a>, db: u8) -> Door<'a> {
        let slots = self.slots;
        self.place(db).get_or_insert_with(|| Box::new(Database::new(slots)));
        self.door(visit, db).expect("the database was just created")
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.evictor.bytes() + self.each_database().map(|(_, data)| data.bytes()).sum::<usize>()
    }

    pub fn keys(&self) -> usize {
        self.each_database().map(|(_, database)| database.tables.keys()).sum()
    }

    /// The segment that is due first, and its database.
    pub fn first_due(&self) -> Option<(u8, Due)> {
        self.each_database()
            .filter_map(|(db, database)| Some((db, *database.tables.due().first()?)))
            .min_by_key(|(_, due)| *due)
    }

    /// Drops the databases that `is_doomed` picks.
    pub fn drop_databases(&mut self, is_doomed: impl Fn(u8, &Database) -> bool) {
        for (db, place) in (0..).zip(&mut self.databases) {
            if let Some(database) = place.take_if(|database| is_doomed(db, database)) {
                let bytes = database.bytes() + database.hole_bytes();
                dispose(database, bytes);
            }
        }
        if self.databases.iter().all(Option::is_none) {
            self.evictor.forget();
        }
    }

    /// Frees a sparse page of each heap that `needs_it`. Returns whether there was one.
    pub fn compact_if(&mut self, needs_it: impl Fn(&Heap) -> bool) -> bool {
        self.databases.iter_mut().flatten().any(|database| database.compact_if(&needs_it))
    }

    /// One short step of expiry, ageing and compaction. Returns whether more is waiting.
    pub fn upkeep(&mut self, visit: Visit<'_>) -> bool {
        let expiring = self.expire_some(visit, EXPIRY_STEP);
        self.age_with_time(visit);
        self.drop_databases(|_, database| database.tables.keys() == 0);
        // Moving entries that are about to expire would be wasted work.
        expiring || self.compact_if(Heap::is_loose)
    }
}

//! Work on whole slots and databases. All but scans and that on one slot needs every shard.

use super::Keyspace;
use crate::change::Upheaval;
use crate::database::Database;
use crate::entry::Entry;
use crate::key::{Key, Seat, hash_of};
use crate::shard::{DatabaseSize, Memory, Shard, Stats};
use crate::slot::{SLOTS, slot_of};
use crate::table::SegmentId;

/// RANDOMKEY tries this often to find a key that has not expired, before it scans for one.
const RANDOM_TRIES: usize = 100;

/// A scan's position. It stays below 2^53, which some clients need.
///
/// ```text
/// │ seed: 15 │ position in the slot: 24 │ seat: 14 │
/// ```
///
/// A position inside a slot means nothing under another hash seed, so the slot then starts again.
#[derive(Clone, Copy)]
struct Cursor {
    seat: u16,
    position: u32,
}

impl Cursor {
    const SEAT_BITS: u32 = SLOTS.ilog2();
    const SEED_SHIFT: u32 = Self::SEAT_BITS + 24;

    fn seed() -> u64 {
        hash_of(b"") >> (64 - 15)
    }

    fn decode(cursor: u64) -> Self {
        let is_ours = cursor >> Self::SEED_SHIFT == Self::seed();
        let position = (cursor % (1 << Self::SEED_SHIFT)) >> Self::SEAT_BITS;
        Self { seat: cursor as u16 % SLOTS, position: if is_ours { position as u32 } else { 0 } }
    }

    fn encode(self) -> u64 {
        let seed = if self.position == 0 { 0 } else { Self::seed() };
        let position = u64::from(self.position) << Self::SEAT_BITS;
        seed << Self::SEED_SHIFT | position | u64::from(self.seat)
    }
}

impl Keyspace<'_> {
    /// Shows about `count` entries from `cursor` on, and returns the next cursor, or 0 at the end.
    /// A key that is in the held shards for a whole scan is shown exactly once.
    pub fn scan(&self, cursor: u64, count: usize, mut see: impl FnMut(Entry<'_>)) -> u64 {
        let mut cursor = Cursor::decode(cursor);
        let mut passed = 0;
        while let Some((seat, database)) = self.next_occupied(cursor.seat) {
            if seat != cursor.seat {
                cursor = Cursor { seat, position: 0 };
            }
            if passed >= count.max(1) {
                return cursor.encode();
            }
            let slot = Seat(seat).index(database.tables.slots());
            let (keys, position) = self.scan_segment(database, slot, cursor.position, &mut see);
            passed += keys;
            let slots_done = if position == 0 { database.tables.span(slot).end - slot } else { 0 };
            cursor = Cursor { seat: seat + slots_done, position };
        }
        0
    }

    /// Shows the entries of a slot until at least `count` have been shown.
    pub fn scan_slot(&self, slot: u16, count: usize, mut see: impl FnMut(Entry<'_>)) {
        let Some((database, index)) = self.slot(slot) else { return };
        let is_shared = database.tables.span(index).len() > 1;
        let (mut position, mut shown) = (0, 0);
        while shown < count {
            let see = &mut |entry: Entry<'_>| {
                if !is_shared || slot_of(entry.key()) == slot {
                    shown += 1;
                    see(entry);
                }
            };
            position = self.scan_segment(database, index, position, see).1;
            if position == 0 {
                break;
            }
        }
    }

    /// How many keys a slot has.
    pub fn count_in_slot(&self, slot: u16) -> usize {
        let Some((Database { tables, entries }, index)) = self.slot(slot) else { return 0 };
        if tables.span(index).len() == 1 {
            return tables.keys_in_span(index);
        }
        let keys = tables.cells(SegmentId::first(index)).map(|it| entries.get(it.handle()).key());
        keys.filter(|key| slot_of(key) == slot).count()
    }

    /// Some key.
    pub fn random_key(&self) -> Option<Vec<u8>> {
        let mut rng = fastrand::Rng::new();
        let databases: Vec<_> = self.databases(self.db).filter(|d| d.tables.keys() > 0).collect();
        for _ in 0..RANDOM_TRIES {
            let database = rng.choice(&databases)?;
            let entry = database.entries.get(database.tables.random_cell(&mut rng)?.handle());
            if !entry.is_expired(self.now_ms()) {
                return Some(entry.key().to_vec());
            }
        }
        let mut live = None;
        let mut cursor = self.scan(0, 1, |entry| live = Some(entry.key().to_vec()));
        while live.is_none() && cursor != 0 {
            cursor = self.scan(cursor, 1, |entry| live = Some(entry.key().to_vec()));
        }
        live
    }

    /// Empties one database, or all. Their memory is freed in the background.
    pub fn flush(&mut self, db: Option<u8>) {
        self.upheave(Upheaval::Flush(db), |shard| {
            shard.drop_databases(|number, _| db.is_none_or(|db| db == number));
        });
    }

    /// Makes two databases trade their contents.
    pub fn swap(&mut self, a: u8, b: u8) {
        self.upheave(Upheaval::Swap(a, b), |shard| {
            shard.place(a.max(b));
            shard.databases.swap(a.into(), b.into());
        });
    }

    /// The size of database `db`.
    pub fn size(&self, db: u8) -> DatabaseSize {
        let (mut size, mut deadline_sum_ms) = (DatabaseSize::default(), 0);
        for database in self.databases(db) {
            size.keys += database.tables.keys();
            size.expiring += database.entries.expiring;
            size.table_bytes += database.tables.bytes();
            deadline_sum_ms += database.entries.deadline_sum_ms;
        }
        let mean_deadline_ms = deadline_sum_ms.checked_div(size.expiring as u128).unwrap_or(0);
        size.mean_ttl_ms = (mean_deadline_ms as u64).saturating_sub(self.now_ms());
        size
    }

    /// Where the memory is.
    pub fn memory(&self) -> Memory {
        let mut memory = Memory::default();
        for shard in self.shards() {
            memory.ghosts += shard.evictor.bytes();
            for (_, database) in shard.each_database() {
                memory.entries += database.entries.bytes();
                memory.tables += database.tables.bytes();
                memory.holes += database.hole_bytes();
            }
        }
        memory
    }

    /// Frees one page that has holes, if there is one. Returns whether there was.
    pub fn compact(&mut self) -> bool {
        self.guards.iter_mut().any(|shard| shard.compact_if(|heap| heap.hole_bytes() > 0))
    }

    /// The counts of all shards.
    pub fn stats(&self) -> Stats {
        self.shards().fold(Stats::default(), |sum, shard| sum + shard.stats)
    }

    /// Sets those counts to zero.
    pub fn reset_stats(&mut self) {
        self.guards.iter_mut().for_each(|shard| shard.stats = Stats::default());
    }

    fn shards(&self) -> impl Iterator<Item = &Shard> {
        assert!(self.held == self.visit.store.all_shards(), "a command needs every shard");
        self.guards.iter()
    }

    fn databases(&self, db: u8) -> impl Iterator<Item = &Database> {
        self.shards().filter_map(move |shard| shard.database(db))
    }

    fn upheave(&mut self, upheaval: Upheaval, change: impl Fn(&mut Shard)) {
        assert!(self.held == self.visit.store.all_shards(), "a command needs every shard");
        self.visit.store.observer().inspect(|observer| observer.upheaval(upheaval, self));
        self.guards.iter_mut().for_each(change);
    }

    /// A slot's database, and its index there.
    fn slot(&self, slot: u16) -> Option<(&Database, u16)> {
        let seat = Seat::of(slot);
        let shard = &self.guards[self.held.rank(self.visit.store.shard_at(seat))];
        Some((shard.database(self.db)?, seat.index(self.visit.store.slots_per_shard())))
    }

    /// The first seat from `seat` on whose span has keys.
    fn next_occupied(&self, seat: u16) -> Option<(u16, &Database)> {
        let slots = self.visit.store.slots_per_shard();
        let shards = self.held.iter().zip(self.guards.iter());
        let shards = shards.skip_while(|(number, _)| *number < Seat(seat).shard(slots));
        shards.map(|(number, shard)| (number as u16 * slots, shard)).find_map(
            |(first_seat, shard)| {
                let database = shard.database(self.db)?;
                let slot = database.tables.next_occupied(seat.saturating_sub(first_seat))?;
                Some((first_seat + slot, database))
            },
        )
    }

    /// Shows the live entries of one segment. Returns its size and the next position in the span.
    fn scan_segment(
        &self,
        database: &Database,
        slot: u16,
        position: u32,
        see: &mut impl FnMut(Entry<'_>),
    ) -> (usize, u32) {
        let step = database.tables.scan_step(slot, position);
        let handles = || database.tables.cells(step.id).map(|cell| cell.handle());
        let keys = handles().map(|handle| database.entries.prefetch(handle)).count();
        let was_seen = |entry: &Entry<'_>| {
            step.is_partly_seen && {
                let key = Key::new(entry.key());
                (database.slot_of(&key), (key.hash as u32).reverse_bits())
                    < (slot, position.reverse_bits())
            }
        };
        let entries = handles().map(|handle| database.entries.get(handle));
        entries.filter(|entry| !entry.is_expired(self.now_ms()) && !was_seen(entry)).for_each(see);
        (keys, step.next)
    }
}

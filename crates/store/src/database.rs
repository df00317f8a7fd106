//! One shard's part of a numbered database: a map from keys to entries.
//!
//! It does what it is told. Whether a key has expired, and who must hear of a change, is the
//! business of the [`Door`](crate::door::Door).

use std::borrow::Cow;

use crate::bytes::same_bytes;
use crate::entry::{Entry, Header, Layout, earliest};
use crate::eviction::Usage;
use crate::heap::{Handle, Heap, block_bytes};
use crate::key::{Key, hash_of};
use crate::objects::Objects;
use crate::table::{Cell, Spot, Tables, tag_of};
use crate::value::{Body, Object, Value};

/// How many lookups are overlapped when compaction repoints cells.
const REPOINT_BATCH: usize = 32;

pub(crate) struct Database {
    pub tables: Tables,
    pub entries: Entries,
}

/// The entries and their objects, by handle.
#[derive(Default)]
pub(crate) struct Entries {
    heap: Heap,
    objects: Objects,
    /// How many keys have a deadline, and the sum of those deadlines.
    pub expiring: usize,
    pub deadline_sum_ms: u128,
    /// Holds a packed value while it is being edited.
    buffer: Vec<u8>,
}

impl Database {
    pub fn new(slots: u16) -> Self {
        Self { tables: Tables::new(slots), entries: Entries::default() }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.tables.bytes() + self.entries.bytes()
    }

    pub fn hole_bytes(&self) -> usize {
        self.tables.heap().hole_bytes() + self.entries.heap.hole_bytes()
    }

    #[inline]
    pub fn slot_of(&self, key: &Key<'_>) -> u16 {
        key.seat.index(self.tables.slots())
    }

    #[inline(always)]
    pub fn find(&self, key: &Key<'_>) -> Option<Spot> {
        self.tables.find(
            (self.slot_of(key), key.hash),
            key.guess,
            #[inline(always)]
            |cell| same_bytes(self.entries.get(cell.handle()).key(), key.name),
        )
    }

    /// The cell of an entry that is known to be in `slot`.
    pub fn spot_of(&self, slot: u16, handle: Handle) -> Spot {
        let hash = hash_of(self.entries.get(handle).key());
        self.tables
            .find((slot, hash), None, |cell| cell.handle() == handle)
            .expect("an entry has a cell")
    }

    #[inline(always)]
    pub fn entry(&self, spot: &Spot) -> Entry<'_> {
        self.entries.get(spot.cell.handle())
    }

    /// Prefetches the entry that is most likely a key's, and notes where its cell is.
    #[inline(always)]
    pub fn prefetch_entry(&self, key: &mut Key<'_>) {
        if let Some((index, cell)) = self.tables.guess(self.slot_of(key), key.hash) {
            self.entries.prefetch(cell.handle());
            key.guess = Some(index as u16);
        }
    }

    /// Adds a key that is not there.
    #[inline]
    pub fn insert(&mut self, key: &Key<'_>, value: Value<'_>, deadline: Option<u64>, usage: Usage) {
        let (cell, due_ms) = self.entries.write(None, key.name, value, deadline);
        let cell = cell.for_key(tag_of(key.hash), usage);
        let (entries, slots) = (&self.entries, self.tables.slots());
        self.tables.insert((self.slot_of(key), key.hash), cell, due_ms, |cells| {
            cells.iter().for_each(|cell| entries.prefetch(cell.handle()));
            let keys = cells.iter().map(|cell| Key::new(entries.get(cell.handle()).key()));
            keys.map(|key| (key.seat.index(slots), key.hash)).collect()
        });
    }

    /// Takes the value out of an entry, which must then be rewritten or removed.
    #[inline]
    pub fn lend(&mut self, spot: &Spot) -> Value<'static> {
        let handle = spot.cell.handle();
        let kind = self.entries.get(handle).kind();
        if let Some(object) = self.entries.detach(handle) {
            return Value { kind, body: Body::Object(object) };
        }
        let mut bytes = self.entries.take_buffer();
        bytes.extend_from_slice(self.entries.get(handle).inline());
        Value { kind, body: Body::Inline(Cow::Owned(bytes)) }
    }

    /// Gives a new value and deadline to an entry whose object, if any, has been taken out.
    #[inline]
    pub fn rewrite(
        &mut self,
        spot: &mut Spot,
        key: &[u8],
        value: Value<'_>,
        deadline: Option<u64>,
    ) {
        let old = spot.cell;
        let (cell, due_ms) = self.entries.write(Some(old.handle()), key, value, deadline);
        self.tables.update(spot, cell.for_key(old.tag(), old.usage()));
        due_ms.inspect(|&due_ms| self.tables.expect_expiry_at(spot, due_ms));
    }

    /// Changes a deadline. Moving one, as sliding sessions do on each read, copies nothing.
    pub fn set_deadline(&mut self, spot: &mut Spot, key: &[u8], deadline_ms: Option<u64>) {
        let old = self.entry(spot).layout;
        let new = Header { deadline_ms, ..old.header }.layout();
        if let Some(due_ms) = deadline_ms.filter(|_| new.key() == old.key()) {
            new.header.write(self.entries.heap.block_mut(spot.cell.handle()));
            self.entries.count_deadline(old.header.deadline_ms, deadline_ms);
            self.tables.expect_expiry_at(spot, due_ms);
        } else {
            let value = self.lend(spot);
            self.rewrite(spot, key, value, deadline_ms);
        }
    }

    /// Removes an entry whose object, if any, has been taken out.
    pub fn remove(&mut self, spot: Spot) {
        let layout = self.entry(&spot).layout;
        self.entries.count_deadline(layout.header.deadline_ms, None);
        self.entries.heap.free(spot.cell.handle(), layout.len());
        self.tables.remove(spot);
    }

    /// Compacts a page of each heap that `needs_it`. Returns whether there was one.
    #[inline]
    pub fn compact_if(&mut self, needs_it: impl Fn(&Heap) -> bool) -> bool {
        let (entries, tables) = (needs_it(&self.entries.heap), needs_it(self.tables.heap()));
        if entries {
            self.compact_entries();
        }
        if tables {
            self.tables.compact();
        }
        entries || tables
    }

    #[cold]
    fn compact_entries(&mut self) {
        let moves = self.entries.heap.compact(|block| Layout::read(block).len());
        let mut places = Vec::with_capacity(REPOINT_BATCH);
        for batch in moves.chunks(REPOINT_BATCH) {
            for &(_, new) in batch {
                let key = Key::new(self.entries.get(new).key());
                self.tables.prefetch_cells(self.slot_of(&key), key.hash, false);
                places.push((self.slot_of(&key), key.hash));
            }
            for ((slot, hash), &(old, new)) in places.drain(..).zip(batch) {
                let found = self.tables.find((slot, hash), None, |cell| cell.handle() == old);
                let mut spot = found.expect("an entry has a cell");
                let cell = spot.cell.with_handle(new);
                self.tables.update(&mut spot, cell);
            }
        }
    }
}

impl Entries {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.heap.live_bytes() + self.objects.bytes()
    }

    #[inline]
    pub fn has_slow_objects(&self) -> bool {
        self.objects.has_slow()
    }

    #[inline(always)]
    pub fn get(&self, handle: Handle) -> Entry<'_> {
        Entry::new(self.heap.block(handle), &self.objects)
    }

    #[inline]
    pub fn prefetch(&self, handle: Handle) {
        self.heap.prefetch(handle, [0, 64]);
    }

    /// The bytes of a value inside its entry.
    #[inline]
    pub fn inline_mut(&mut self, handle: Handle) -> &mut [u8] {
        let block = self.heap.block_mut(handle);
        let value = Layout::read(block).value();
        &mut block[value]
    }

    /// An empty buffer for a packed value. Storing the value hands the buffer back.
    #[inline]
    pub fn take_buffer(&mut self) -> Vec<u8> {
        self.buffer.clear();
        std::mem::take(&mut self.buffer)
    }

    /// Takes an entry's object out.
    #[inline]
    pub fn detach(&mut self, handle: Handle) -> Option<Object> {
        let block = self.heap.block(handle);
        Some(self.objects.remove(Layout::read(block).object_index(block)?))
    }

    /// Keeps the buffer of a value that is no longer needed.
    #[inline]
    pub fn recycle(&mut self, bytes: Cow<'_, [u8]>) {
        if let Cow::Owned(bytes) = bytes
            && bytes.capacity() <= 4 * crate::value::MAX_INLINE_BYTES
        {
            self.buffer = bytes;
        }
    }

    /// Writes an entry, over `old` if it has the right size. Returns its cell and when it is due.
    #[inline]
    fn write(
        &mut self,
        old: Option<Handle>,
        key: &[u8],
        Value { kind, body }: Value<'_>,
        deadline_ms: Option<u64>,
    ) -> (Cell, Option<u64>) {
        let (index, mut due_ms, mut object_bytes) = (&mut [0; 4], deadline_ms, 0);
        let is_object = matches!(body, Body::Object(_));
        let value = match body {
            Body::Inline(bytes) => bytes,
            Body::Object(object) => {
                due_ms = earliest(deadline_ms, object.next_deadline_ms());
                object_bytes = object.heap_bytes();
                *index = (self.objects.insert(object, object_bytes) as u32).to_le_bytes();
                Cow::Borrowed(index.as_slice())
            }
        };
        let (key_len, value_len) = (key.len(), value.len());
        let layout = Header { kind, is_object, deadline_ms, key_len, value_len }.layout();
        let handle = self.place(old, &layout);
        let block = self.heap.block_mut(handle);
        layout.header.write(block);
        block[layout.key()].copy_from_slice(key);
        block[layout.value()].copy_from_slice(&value);
        self.recycle(value);
        let bytes = layout.len() + object_bytes + Cell::BYTES;
        (Cell::new(handle, bytes, due_ms.is_some(), deadline_ms.is_some()), due_ms)
    }

    #[inline]
    fn place(&mut self, old: Option<Handle>, new: &Layout) -> Handle {
        let old = old.map(|handle| (handle, Layout::read(self.heap.block(handle))));
        let old_deadline_ms = old.and_then(|(_, layout)| layout.header.deadline_ms);
        self.count_deadline(old_deadline_ms, new.header.deadline_ms);
        if let Some((handle, layout)) = old {
            if block_bytes(layout.len()) == block_bytes(new.len()) {
                return handle;
            }
            self.heap.free(handle, layout.len());
        }
        self.heap.allocate(new.len())
    }

    #[inline]
    fn count_deadline(&mut self, old_ms: Option<u64>, new_ms: Option<u64>) {
        if let Some(old_ms) = old_ms {
            self.expiring -= 1;
            self.deadline_sum_ms -= u128::from(old_ms);
        }
        if let Some(new_ms) = new_ms {
            self.expiring += 1;
            self.deadline_sum_ms += u128::from(new_ms);
        }
    }
}

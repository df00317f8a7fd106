//! A small, complete hash table: records end to end in the order of their arrival, and an index.
//!
//! A removal leaves a dead record behind. Once waste is a quarter of what is live, the chunk is
//! rebuilt. A big record is *spilled* to an allocation of its own, so a rebuild moves only its
//! pointer.

use std::mem;
use std::ops::Range;

use super::hash_member;
use super::index::{Cell, Index, OFFSET_LIMIT};
use super::record::{Record, Stored};
use crate::cache::prefetch_item;
use crate::heap::{size_class, vec_bytes};

/// A chunk with more members than this is split.
const MAX_MEMBERS: usize = 640;

/// So is one with more bytes of live records.
const MAX_LIVE_BYTES: usize = 96 * 1024;

/// A longer record is spilled.
const MAX_INLINE_BYTES: usize = 1024;

/// Waste that is never worth a rebuild.
const FREE_WASTE_BYTES: usize = 64;

const _: () = assert!(
    MAX_LIVE_BYTES + MAX_LIVE_BYTES / 4 + FREE_WASTE_BYTES + MAX_INLINE_BYTES < OFFSET_LIMIT
);

/// A record in an allocation of its own.
#[derive(Clone, Default)]
pub(super) struct Spill {
    /// The member, then the payload.
    bytes: Box<[u8]>,
    member_len: usize,
    stamp: Option<u64>,
    /// Kept so that a rebuild does not read a huge member.
    hash: u64,
}

impl Spill {
    #[inline]
    pub fn record(&self) -> Record<'_> {
        let (member, payload) = self.bytes.split_at(self.member_len);
        Record { member, payload, stamp: self.stamp }
    }
}

/// Where a live record is, until the chunk's next write.
#[derive(Clone, Copy)]
pub(super) struct Position(pub usize);

#[derive(Clone, Default)]
pub(super) struct Chunk {
    index: Index,
    records: Vec<u8>,
    live_bytes: u32,
    /// What a rebuild would free, at most.
    waste_bytes: u32,
    spills: Vec<Spill>,
    spilled_bytes: usize,
}

impl Chunk {
    /// Makes room only for short records, since `bytes` may count some that will be spilled.
    pub fn with_capacity(members: usize, bytes: usize) -> Self {
        const SHORT_RECORD_BYTES: usize = 32;
        let members = members.min(MAX_MEMBERS);
        let records = Vec::with_capacity(size_class(bytes.min(members * SHORT_RECORD_BYTES)));
        Self { index: Index::new(members, std::iter::empty()), records, ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Every position is below this.
    #[inline]
    pub fn width(&self) -> usize {
        self.index.width()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let spills = vec_bytes(&self.spills) + self.spilled_bytes;
        self.index.heap_bytes() + vec_bytes(&self.records) + spills
    }

    /// The run of records, and the spills that it refers to.
    #[inline]
    pub fn contents(&self) -> (&[u8], &[Spill]) {
        (&self.records, &self.spills)
    }

    #[inline]
    pub fn is_overfull(&self) -> bool {
        self.len() > MAX_MEMBERS || self.live_bytes as usize > MAX_LIVE_BYTES
    }

    /// Whether the two together would be far from being split again.
    pub fn can_merge(&self, other: &Self) -> bool {
        self.len() + other.len() <= MAX_MEMBERS / 2
            && (self.live_bytes + other.live_bytes) as usize <= MAX_LIVE_BYTES / 2
    }

    #[inline]
    pub fn get(&self, position: Position) -> Option<Record<'_>> {
        self.index.get(position.0).map(|cell| self.record(cell))
    }

    /// The first record that may have this hash and that `wanted` accepts.
    #[inline]
    pub fn find(
        &self,
        hash: u64,
        wanted: impl Fn(Record<'_>) -> bool,
    ) -> Option<(Position, Record<'_>)> {
        let tag = Cell::new(hash, 0).tag();
        let mut position = self.index.seek(hash);
        loop {
            let record = self.record(self.index.get(position).filter(|cell| cell.tag() == tag)?);
            if wanted(record) {
                return Some((Position(position), record));
            }
            position += 1;
        }
    }

    /// The steps lead to the cell, the record, and its spill.
    #[inline]
    pub fn prefetch(&self, hash: u64, step: usize) {
        let offset = || self.index.get(self.index.seek(hash)).map(Cell::offset);
        match step {
            0 => self.index.prefetch(hash),
            1 if let Some(offset) = offset() => {
                // Even a short record often ends in the next cache line.
                prefetch_item(&self.records, offset);
                prefetch_item(&self.records, offset + 24);
            }
            2 if !self.spills.is_empty()
                && let Some(offset) = offset()
                && let Stored::Spilled(number) = Stored::read(&mut &self.records[offset..]) =>
            {
                prefetch_item(&self.spills[number].bytes, 0);
            }
            _ => {}
        }
    }

    /// Visits records in the order of their tags, from `tag` on, until `budget` is spent and the
    /// tag changes. Returns the tag to go on from, if any record is left.
    pub fn scan<'a>(
        &'a self,
        mut tag: u32,
        budget: &mut usize,
        visit: &mut impl FnMut(Record<'a>),
    ) -> Option<u32> {
        for cell in self.index.cells_from(self.index.seek(tag.into())) {
            if *budget == 0 && cell.tag() != tag {
                return Some(cell.tag());
            }
            tag = cell.tag();
            *budget = budget.saturating_sub(1);
            visit(self.record(cell));
        }
        None
    }

    /// Adds a record whose member is not here yet.
    #[inline]
    pub fn add(&mut self, hash: u64, record: Record<'_>) {
        let stored = self.store(hash, record);
        let offset = self.append(stored);
        self.index.insert(hash, offset);
    }

    /// Overwrites a record. One of another size goes to the end, unless `keep_order` is set.
    pub fn replace(&mut self, position: Position, hash: u64, record: Record<'_>, keep_order: bool) {
        if let Some(spill) = self.spill_at(position)
            && spill.record().payload.len() == record.payload.len()
        {
            spill.bytes[spill.member_len..].copy_from_slice(record.payload);
            spill.stamp = record.stamp;
            return;
        }
        let old = self.release(position);
        let stored = self.store(hash, record);
        let size = stored.size();
        if size == old.len() || keep_order {
            if size != old.len() {
                self.reserve(size.saturating_sub(old.len()));
                self.waste_bytes += old.len().saturating_sub(size) as u32;
                self.index.shift_after(old.start, size as i32 - old.len() as i32);
            }
            self.live_bytes += size as u32;
            stored.splice(&mut self.records, old);
        } else {
            self.bury(old);
            let offset = self.append(stored);
            self.index.repoint(position.0, offset);
        }
        self.tidy();
    }

    /// Changes only a record's stamp, without copying a spilled record.
    pub fn restamp(&mut self, position: Position, hash: u64, stamp: Option<u64>, keep_order: bool) {
        let (stored, place) = self.stored(position);
        match stored {
            Stored::Inline(Record { stamp: Some(_), .. }) if let Some(stamp) = stamp => {
                Stored::overwrite_stamp(&mut self.records[place], stamp);
            }
            Stored::Inline(Record { member, payload, .. }) => {
                let copy = [member, payload].concat();
                let (member, payload) = copy.split_at(member.len());
                self.replace(position, hash, Record { member, payload, stamp }, keep_order);
            }
            Stored::Spilled(number) => self.spills[number].stamp = stamp,
            Stored::Dead => unreachable!("the index holds only live records"),
        }
    }

    pub fn remove(&mut self, position: Position) {
        let old = self.release(position);
        self.bury(old);
        self.index.remove(position.0);
        self.tidy();
    }

    /// Deals the records of `sources` to `N` new chunks without waste, keeping their order.
    pub fn rebuild<const N: usize>(
        sources: &mut [Self],
        target_of: impl Fn(u64) -> usize,
    ) -> [Self; N] {
        let members = sources.iter().map(Self::len).sum();
        let bytes = size_class(sources.iter().map(|chunk| chunk.live_bytes as usize).sum());
        let mut targets = [(); N].map(|()| {
            let chunk = Self { records: Vec::with_capacity(bytes), ..Self::default() };
            (chunk, Vec::with_capacity(members))
        });
        for source in sources {
            let Self { records, mut spills, .. } = mem::take(source);
            let mut rest = &records[..];
            while !rest.is_empty() {
                let start = rest;
                let stored = Stored::read(&mut rest);
                let hash = match stored {
                    Stored::Inline(record) => hash_member(record.member),
                    Stored::Spilled(number) => spills[number].hash,
                    Stored::Dead => continue,
                };
                let (chunk, cells) = &mut targets[target_of(hash)];
                cells.push(Cell::new(hash, chunk.records.len()));
                if let Stored::Spilled(number) = stored {
                    let stored = chunk.adopt(mem::take(&mut spills[number]));
                    chunk.append(stored);
                } else {
                    chunk.records.extend_from_slice(&start[..start.len() - rest.len()]);
                }
            }
        }
        targets.map(|(mut chunk, mut cells)| {
            cells.sort_unstable();
            chunk.index = Index::new(cells.len(), cells.into_iter());
            chunk.live_bytes = chunk.records.len() as u32;
            chunk.records.shrink_to(size_class(chunk.records.len()));
            chunk
        })
    }

    #[inline(always)]
    fn record(&self, cell: Cell) -> Record<'_> {
        match Stored::read(&mut &self.records[cell.offset()..]) {
            Stored::Inline(record) => record,
            Stored::Spilled(number) => self.spills[number].record(),
            Stored::Dead => unreachable!("the index holds only live records"),
        }
    }

    fn stored(&self, position: Position) -> (Stored<'_>, Range<usize>) {
        let offset = self.index.get(position.0).expect("a position in use").offset();
        let mut rest = &self.records[offset..];
        (Stored::read(&mut rest), offset..self.records.len() - rest.len())
    }

    fn spill_at(&mut self, position: Position) -> Option<&mut Spill> {
        let Stored::Spilled(number) = self.stored(position).0 else { return None };
        Some(&mut self.spills[number])
    }

    /// What to write for `record`, which is spilled if it is big.
    #[inline(always)]
    fn store<'a>(&mut self, hash: u64, record: Record<'a>) -> Stored<'a> {
        let stored = Stored::Inline(record);
        if stored.size() <= MAX_INLINE_BYTES { stored } else { self.spill(hash, record) }
    }

    fn spill(&mut self, hash: u64, record: Record<'_>) -> Stored<'static> {
        let Record { member, payload, stamp } = record;
        let bytes = [member, payload].concat().into();
        self.adopt(Spill { bytes, member_len: member.len(), stamp, hash })
    }

    fn adopt(&mut self, spill: Spill) -> Stored<'static> {
        self.spilled_bytes += size_class(spill.bytes.len());
        self.spills.push(spill);
        Stored::Spilled(self.spills.len() - 1)
    }

    /// Frees what a record holds, and returns its place, which the caller must overwrite.
    fn release(&mut self, position: Position) -> Range<usize> {
        let (stored, place) = self.stored(position);
        if let Stored::Spilled(number) = stored {
            self.spilled_bytes -= size_class(mem::take(&mut self.spills[number]).bytes.len());
            self.waste_bytes += size_of::<Spill>() as u32;
        }
        self.live_bytes -= place.len() as u32;
        place
    }

    fn bury(&mut self, place: Range<usize>) {
        self.waste_bytes += place.len() as u32;
        Stored::Dead.write(&mut self.records[place]);
    }

    #[inline(always)]
    fn append(&mut self, stored: Stored<'_>) -> usize {
        let (offset, size) = (self.records.len(), stored.size());
        self.reserve(size);
        self.records.resize(offset + size, 0);
        stored.write(&mut self.records[offset..]);
        self.live_bytes += size as u32;
        offset
    }

    /// Grows by about one size class, where a `Vec` would double.
    #[inline]
    fn reserve(&mut self, more: usize) {
        let len = self.records.len();
        if len + more > self.records.capacity() {
            self.records.reserve_exact(size_class(len + more.max(len / 8)) - len);
        }
    }

    fn tidy(&mut self) {
        if self.waste_bytes as usize > self.live_bytes as usize / 4 + FREE_WASTE_BYTES {
            [*self] = Self::rebuild(std::slice::from_mut(self), |_| 0);
        }
    }
}

//! A run of neighbouring records, which share their field names and most of their IDs.
//!
//! ```text
//! bytes    | field count | name ... | record | record | ...
//!                                   ^ `header_len`
//! record   | ms - base.ms | seq | value ...                         with the chunk's names
//!          | ms - base.ms | seq | field count | name | value | ...  with names of its own
//! slot     | own names: 1 bit | the record's offset after the header: 15 bits |
//! ```
//!
//! Numbers are varints, and names and values start with their length. In the millisecond of
//! `base`, `seq` is relative too. A typical record costs 4 bytes, and 1 more for each value.

use super::Id;
use crate::varint;

/// Redis's default node size, so that approximate trimming stops where it does there.
const MAX_APPENDS: u8 = 100;
/// A chunk that has reached this size takes no more records, which also bounds the offsets.
const FULL_BYTES: usize = 4096;
const OWN_NAMES: u16 = 1 << 15;

/// A field's name and value.
pub type Field<'a> = (&'a [u8], &'a [u8]);

/// The fields of a record that is being added. They are read more than once.
pub trait NewFields<'a>: ExactSizeIterator<Item = Field<'a>> + Clone {}

impl<'a, T: ExactSizeIterator<Item = Field<'a>> + Clone> NewFields<'a> for T {}

/// One record of a stream.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    /// Its place in the stream.
    pub id: Id,
    /// Its fields, in the order given. A name may repeat.
    pub fields: Fields<'a>,
}

/// An iterator over a record's fields.
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    /// The chunk's names, unless the record's own are among its values.
    shared_names: Option<&'a [u8]>,
    values: &'a [u8],
    remaining: usize,
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let name = varint::read_bytes(self.shared_names.as_mut().unwrap_or(&mut self.values));
        Some((name, varint::read_bytes(&mut self.values)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Fields<'_> {}

#[derive(Clone, Debug)]
pub(super) struct Chunk {
    /// The first and last IDs that were ever appended. Their records may be gone.
    base: Id,
    top: Id,
    bytes: Vec<u8>,
    slots: Vec<u16>,
    header_len: usize,
    appends: u8,
}

impl Chunk {
    /// An empty chunk that suits this record, with as much room as `previous` needed.
    pub fn new<'a>(id: Id, fields: impl NewFields<'a>, previous: Option<&Self>) -> Self {
        let mut bytes = Vec::with_capacity(previous.map_or(0, |it| it.bytes.len().min(FULL_BYTES)));
        let slots = Vec::with_capacity(previous.map_or(0, Self::len));
        varint::put(&mut bytes, fields.len() as u64);
        fields.for_each(|(name, _)| varint::put_bytes(&mut bytes, name));
        Self { base: id, top: id, header_len: bytes.len(), bytes, slots, appends: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// No record here is after this ID, and none in a later chunk is before it.
    pub fn top(&self) -> Id {
        self.top
    }

    pub fn lower_top(&mut self, id: Id) {
        self.top = self.top.min(id);
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.slots.capacity() * size_of::<u16>()
    }

    pub fn has_room(&self) -> bool {
        self.appends < MAX_APPENDS && self.bytes.len() < FULL_BYTES
    }

    pub fn push<'a>(&mut self, id: Id, fields: impl NewFields<'a>) {
        let own_names = !self.has_names(fields.clone());
        let offset = (self.bytes.len() - self.header_len) as u16;
        self.slots.push(if own_names { offset | OWN_NAMES } else { offset });
        self.top = id;
        self.appends += 1;

        let ms = id.ms - self.base.ms;
        let seq = if ms == 0 { id.seq - self.base.seq } else { id.seq };
        let field_bytes = |(name, value)| {
            varint::bytes_size(value) + if own_names { varint::bytes_size(name) } else { 0 }
        };
        let count_bytes = if own_names { varint::size(fields.len() as u64) } else { 0 };
        let fields_bytes: usize = fields.clone().map(field_bytes).sum();
        self.reserve(varint::size(ms) + varint::size(seq) + count_bytes + fields_bytes);

        varint::put(&mut self.bytes, ms);
        varint::put(&mut self.bytes, seq);
        if own_names {
            varint::put(&mut self.bytes, fields.len() as u64);
        }
        for (name, value) in fields {
            if own_names {
                varint::put_bytes(&mut self.bytes, name);
            }
            varint::put_bytes(&mut self.bytes, value);
        }
    }

    /// Grows by a quarter instead of doubling, because most streams are one chunk.
    fn reserve(&mut self, bytes: usize) {
        if self.bytes.capacity() - self.bytes.len() < bytes {
            self.bytes.reserve_exact(bytes + self.bytes.len() / 4);
        }
    }

    fn has_names<'a>(&self, mut fields: impl NewFields<'a>) -> bool {
        let mut names = &self.bytes[..];
        varint::read(&mut names) == fields.len() as u64
            && fields.all(|(name, _)| name == varint::read_bytes(&mut names))
    }

    pub fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
        self.slots.shrink_to_fit();
    }

    /// Removes the records at `start..end`.
    pub fn remove(&mut self, start: usize, end: usize) {
        let offset =
            |index| self.slots.get(index).map_or(self.bytes.len(), |&slot| self.offset(slot));
        let gap = offset(start)..offset(end);
        self.slots.drain(start..end);
        // A gap with records after it is within `FULL_BYTES`.
        self.slots[start..].iter_mut().for_each(|slot| *slot -= gap.len() as u16);
        self.bytes.drain(gap);
        if self.bytes.len() < self.bytes.capacity() / 3 {
            self.shrink_to_fit();
        }
    }

    /// How many records have an ID before `id`.
    pub fn rank(&self, id: Id) -> usize {
        if id <= self.base {
            return 0;
        }
        self.slots.partition_point(|&slot| self.open(slot).0 < id)
    }

    #[inline]
    pub fn id(&self, index: usize) -> Id {
        self.open(self.slots[index]).0
    }

    #[inline]
    pub fn record(&self, index: usize) -> Record<'_> {
        let slot = self.slots[index];
        let (id, mut values) = self.open(slot);
        let mut shared_names = (slot & OWN_NAMES == 0).then_some(&self.bytes[..]);
        let remaining = varint::read(shared_names.as_mut().unwrap_or(&mut values)) as usize;
        Record { id, fields: Fields { shared_names, values, remaining } }
    }

    #[inline]
    fn offset(&self, slot: u16) -> usize {
        self.header_len + usize::from(slot & !OWN_NAMES)
    }

    /// A record's ID, and the bytes after it.
    #[inline]
    fn open(&self, slot: u16) -> (Id, &[u8]) {
        let mut rest = &self.bytes[self.offset(slot)..];
        let (ms, seq) = (varint::read(&mut rest), varint::read(&mut rest));
        (Id::new(self.base.ms + ms, if ms == 0 { self.base.seq + seq } else { seq }), rest)
    }
}

//! The block that holds a key, its deadline and its value.
//!
//! ```text
//! short string: │ 1 T key length:6 │ value length: 1 │ deadline: 6 │ key │ value │
//! any other:    │ 0 1 O W T kind:3 │ value length: 2 │ key length: 1 │ deadline: 6 │ key │ value │
//! ```
//!
//! * `T`: the deadline, in Unix milliseconds, is present.
//! * `W`: the key length and the deadline take 8 bytes each.
//! * `O`: the value is the 4-byte index of an object kept beside the entry.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;

use hotslot_collections::{Collection, Form, Kind, Large};
use hotslot_collections::{
    hash::Hash, list::List, set::Set, sorted_set::SortedSet, stream::Stream,
};

use crate::bytes::{read, write};
use crate::heap::block_bytes;
use crate::objects::Objects;
use crate::table::Cell;
use crate::value::{Body, Object, Refusal, Text, Value};

const SHORT: u8 = 0x80;
const SHORT_TIMED: u8 = 0x40;
const SHORT_KEY_MASK: u8 = 0x3F;

const GENERAL: u8 = 0x40;
const OBJECT: u8 = 0x20;
const WIDE: u8 = 0x10;
const TIMED: u8 = 0x08;
const KIND_MASK: u8 = 0x07;

const NARROW_DEADLINE_BYTES: usize = 6;
const MAX_NARROW_DEADLINE_MS: u64 = (1 << (8 * NARROW_DEADLINE_BYTES)) - 1;

/// What an entry's header says.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub kind: Kind,
    pub is_object: bool,
    pub deadline_ms: Option<u64>,
    pub key_len: usize,
    pub value_len: usize,
}

/// A header and its length.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub header: Header,
    key_at: usize,
}

impl Header {
    #[inline]
    fn is_short(&self) -> bool {
        self.kind == Kind::String
            && !self.is_object
            && self.key_len <= SHORT_KEY_MASK.into()
            && self.value_len <= u8::MAX.into()
            && !self.is_wide()
    }

    #[inline]
    fn is_wide(&self) -> bool {
        self.key_len > u8::MAX.into() || self.deadline_ms > Some(MAX_NARROW_DEADLINE_MS)
    }

    #[inline]
    pub fn layout(self) -> Layout {
        let (fixed, deadline) = match () {
            () if self.is_short() => (2, NARROW_DEADLINE_BYTES),
            () if self.is_wide() => (11, 8),
            () => (4, NARROW_DEADLINE_BYTES),
        };
        Layout { header: self, key_at: fixed + self.deadline_ms.map_or(0, |_| deadline) }
    }

    #[inline]
    pub fn write(&self, block: &mut [u8]) {
        let flag = |on: bool, bit: u8| if on { bit } else { 0 };
        let timed = self.deadline_ms.is_some();
        if self.is_short() {
            block[0] = SHORT | flag(timed, SHORT_TIMED) | self.key_len as u8;
            block[1] = self.value_len as u8;
            self.deadline_ms.inspect(|&at| write::<NARROW_DEADLINE_BYTES>(block, 2, at));
            return;
        }
        let flags = flag(self.is_object, OBJECT) | flag(self.is_wide(), WIDE) | flag(timed, TIMED);
        block[0] = GENERAL | flags | self.kind as u8;
        write::<2>(block, 1, self.value_len as u64);
        if self.is_wide() {
            write::<8>(block, 3, self.key_len as u64);
            self.deadline_ms.inspect(|&at| write::<8>(block, 11, at));
        } else {
            block[3] = self.key_len as u8;
            self.deadline_ms.inspect(|&at| write::<NARROW_DEADLINE_BYTES>(block, 4, at));
        }
    }
}

impl Layout {
    #[inline(always)]
    pub fn read(block: &[u8]) -> Self {
        let first = block[0];
        if first & SHORT == 0 {
            return Self::read_general(block);
        }
        let timed = first & SHORT_TIMED != 0;
        let header = Header {
            kind: Kind::String,
            is_object: false,
            deadline_ms: timed.then(|| read::<NARROW_DEADLINE_BYTES>(block, 2)),
            key_len: (first & SHORT_KEY_MASK).into(),
            value_len: block[1].into(),
        };
        Self { header, key_at: 2 + usize::from(timed) * NARROW_DEADLINE_BYTES }
    }

    #[inline(always)]
    fn read_general(block: &[u8]) -> Self {
        let first = block[0];
        let timed = first & TIMED != 0;
        let (key_len, deadline_ms, key_at) = if first & WIDE == 0 {
            let deadline_ms = timed.then(|| read::<NARROW_DEADLINE_BYTES>(block, 4));
            (block[3].into(), deadline_ms, 4 + usize::from(timed) * NARROW_DEADLINE_BYTES)
        } else {
            let deadline_ms = timed.then(|| read::<8>(block, 11));
            (read::<8>(block, 3) as usize, deadline_ms, 11 + usize::from(timed) * 8)
        };
        let header = Header {
            kind: Kind::ALL[usize::from(first & KIND_MASK)],
            is_object: first & OBJECT != 0,
            deadline_ms,
            key_len,
            value_len: read::<2>(block, 1) as usize,
        };
        Self { header, key_at }
    }

    #[inline]
    pub fn key(&self) -> Range<usize> {
        self.key_at..self.key_at + self.header.key_len
    }

    #[inline]
    pub fn value(&self) -> Range<usize> {
        self.key().end..self.len()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.key().end + self.header.value_len
    }

    #[inline]
    pub fn object_index(&self, block: &[u8]) -> Option<usize> {
        self.header.is_object.then(|| read::<4>(block, self.key().end) as usize)
    }
}

/// A key and what it holds.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(crate) layout: Layout,
    block: &'a [u8],
    objects: &'a Objects,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub(crate) fn new(block: &'a [u8], objects: &'a Objects) -> Self {
        Self { layout: Layout::read(block), block, objects }
    }

    /// The key.
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        &self.block[self.layout.key()]
    }

    /// The type of the value.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.layout.header.kind
    }

    /// The last Unix millisecond in which the key exists.
    #[inline]
    pub fn deadline_ms(&self) -> Option<u64> {
        self.layout.header.deadline_ms
    }

    /// The value, if it is a string.
    #[inline]
    pub fn string(&self) -> Result<Text<'a>, Refusal> {
        self.expect(Kind::String)?;
        Ok(match self.object() {
            Some(Object::Text(text)) => Text::Shared(text),
            _ => Text::Inline(self.inline()),
        })
    }

    /// The value, if it is a `C`.
    #[inline]
    pub fn view<C: Collection>(&self) -> Result<C::View<'a>, Refusal> {
        self.expect(C::KIND)?;
        Ok(C::view(match self.object().and_then(Object::large) {
            Some(large) => {
                let large: &dyn Any = large;
                Form::Large(large.downcast_ref().expect("a kind has one large form"))
            }
            _ => Form::Packed(self.inline()),
        }))
    }

    /// How many members the value has, if it is a collection.
    pub fn members(&self) -> Option<usize> {
        match self.kind() {
            Kind::String => None,
            Kind::List => self.view::<List>().ok().map(|list| list.len()),
            Kind::Set => self.view::<Set>().ok().map(|set| set.len()),
            Kind::SortedSet => self.view::<SortedSet>().ok().map(|set| set.len()),
            Kind::Hash => self.view::<Hash>().ok().map(|hash| hash.len()),
            Kind::Stream => self.view::<Stream>().ok().map(Large::members),
        }
    }

    /// A copy of the value.
    pub fn to_value(&self) -> Value<'static> {
        let body = match self.object() {
            Some(object) => Body::Object(object.duplicate()),
            None => Body::Inline(Cow::Owned(self.inline().to_vec())),
        };
        Value { kind: self.kind(), body }
    }

    /// The memory that the key takes: its entry, its object and its cell in the table.
    pub fn memory_bytes(&self) -> usize {
        block_bytes(self.layout.len()) + self.object().map_or(0, Object::heap_bytes) + Cell::BYTES
    }

    #[inline]
    pub(crate) fn expect(&self, kind: Kind) -> Result<(), Refusal> {
        if self.kind() == kind { Ok(()) } else { Err(Refusal::WrongType) }
    }

    #[inline]
    pub(crate) fn is_expired(&self, now_ms: u64) -> bool {
        self.deadline_ms().is_some_and(|deadline_ms| deadline_ms < now_ms)
    }

    /// When the key or the first of its members expires.
    #[inline]
    pub(crate) fn due_ms(&self) -> Option<u64> {
        earliest(self.deadline_ms(), self.object().and_then(Object::next_deadline_ms))
    }

    #[inline]
    pub(crate) fn inline(&self) -> &'a [u8] {
        &self.block[self.layout.value()]
    }

    #[inline]
    pub(crate) fn object(&self) -> Option<&'a Object> {
        self.layout.object_index(self.block).map(|index| &self.objects[index])
    }
}

#[inline]
pub(crate) fn earliest(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}

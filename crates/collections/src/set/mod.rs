//! Sets: distinct members.
//!
//! A member is a table's record without a payload. A small set that has only ever held integers
//! has a packed form of its own.

mod integers;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Deref;

use fastrand::Rng;

use crate::heap::size_class;
use crate::packed::{self, Backing, Reader, Writer};
use crate::table::{Record, Table};
use crate::{Collection, Form, Kind, Large};
use integers::Integers;

/// Redis keeps no more members in a listpack.
const LISTPACK_MAX_MEMBERS: usize = 128;

/// The length of the longest integer's text.
const DIGITS_MAX: usize = "-9223372036854775808".len();

/// A member, which dereferences to its bytes.
#[derive(Clone, Copy)]
pub struct Member<'a>(Text<'a>);

#[derive(Clone, Copy)]
enum Text<'a> {
    Stored(&'a [u8]),
    Printed { digits: [u8; DIGITS_MAX], len: u8 },
}

/// A member in the form in which its set holds it.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// One from a set of integers.
    Integer(i64),
    /// Any other, which may yet spell an integer.
    Text(&'a [u8]),
}

impl Deref for Member<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Text::Stored(bytes) => bytes,
            Text::Printed { digits, len } => &digits[..usize::from(*len)],
        }
    }
}

impl AsRef<[u8]> for Member<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl<'a> From<Member<'a>> for Cow<'a, [u8]> {
    #[inline]
    fn from(member: Member<'a>) -> Self {
        match member.0 {
            Text::Stored(bytes) => Self::Borrowed(bytes),
            Text::Printed { .. } => Self::Owned(member.to_vec()),
        }
    }
}

impl<'a> From<Item<'a>> for Member<'a> {
    #[inline]
    fn from(item: Item<'a>) -> Self {
        match item {
            Item::Integer(value) => value.into(),
            Item::Text(text) => Self(Text::Stored(text)),
        }
    }
}

impl<'a> From<Record<'a>> for Member<'a> {
    #[inline]
    fn from(record: Record<'a>) -> Self {
        Self(Text::Stored(record.member))
    }
}

impl From<i64> for Member<'_> {
    #[inline]
    fn from(value: i64) -> Self {
        let mut buffer = itoa::Buffer::new();
        let text = buffer.format(value).as_bytes();
        let mut digits = [0; DIGITS_MAX];
        digits[..text.len()].copy_from_slice(text);
        Self(Text::Printed { digits, len: text.len() as u8 })
    }
}

/// A set that is open for reading. The default is the empty set.
#[derive(Clone, Copy)]
pub struct SetView<'a>(Contents<'a>);

#[derive(Clone, Copy)]
enum Contents<'a> {
    Integers(Integers<'a>),
    Strings(Reader<'a>),
}

impl Default for SetView<'_> {
    fn default() -> Self {
        Self(Contents::Integers(Integers::NONE))
    }
}

impl<'a> SetView<'a> {
    /// How many members it has.
    #[inline]
    pub fn len(self) -> usize {
        match self.0 {
            Contents::Integers(integers) => integers.len(),
            Contents::Strings(strings) => strings.len(),
        }
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether it is in the form for integers, which lists them in order. An empty set is.
    pub fn is_intset(self) -> bool {
        matches!(self.0, Contents::Integers(_))
    }

    /// Whether `member` is in it.
    #[inline]
    pub fn contains(self, member: &[u8]) -> bool {
        match self.0 {
            Contents::Integers(integers) => {
                integers::parse(member).is_some_and(|value| integers.search(value).is_ok())
            }
            Contents::Strings(strings) => strings.get(member).is_some(),
        }
    }

    /// Every member: an `intset`'s in numeric order, and those of a set that has always been a
    /// `listpack` oldest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Member<'a>> {
        self.items().map(Member::from)
    }

    /// Like [`Self::iter`], without printing integers.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Item<'a>> {
        let (integers, strings) = match self.0 {
            Contents::Integers(integers) => (integers, Reader::EMPTY),
            Contents::Strings(strings) => (Integers::NONE, strings),
        };
        integers.iter().map(Item::Integer).chain(strings.iter().map(|it| Item::Text(it.member)))
    }

    /// Whether the next of another set's [`Self::items`] is in it. Integers come in order, so the
    /// view forgets those that have been passed.
    #[inline]
    pub fn pass(&mut self, item: Item<'_>) -> bool {
        match (&mut self.0, item) {
            (_, Item::Text(text)) => self.contains(text),
            (Contents::Integers(integers), Item::Integer(value)) => integers.pass(value),
            (Contents::Strings(strings), Item::Integer(value)) => {
                strings.get(&Member::from(value)).is_some()
            }
        }
    }

    /// Any member, each with the same chance.
    pub fn random(self, rng: &mut Rng) -> Option<Member<'a>> {
        match self.0 {
            Contents::Integers(integers) => Some(integers.get(rng.choice(0..self.len())?).into()),
            Contents::Strings(strings) => strings.random(rng).map(Member::from),
        }
    }

    /// Visits `count` random members, which may repeat.
    pub fn draw(self, count: usize, rng: &mut Rng, mut visit: impl FnMut(Member<'a>)) {
        match self.0 {
            Contents::Integers(_) => (0..count).map_while(|_| self.random(rng)).for_each(visit),
            Contents::Strings(strings) => strings.draw(count, rng, |record| visit(record.into())),
        }
    }

    /// Visits `count` distinct random members, or all if there are no more.
    pub fn sample(self, count: usize, rng: &mut Rng, mut visit: impl FnMut(Member<'a>)) {
        let len = self.len();
        match self.0 {
            Contents::Integers(integers) if packed::is_few(count, len) => {
                packed::distinct(count, || integers.get(rng.usize(..len)), |&value| value)
                    .for_each(|value| visit(value.into()));
            }
            Contents::Integers(integers) => {
                packed::select(count, len, integers.iter(), rng)
                    .for_each(|value| visit(value.into()));
            }
            Contents::Strings(strings) => strings.sample(count, rng, |record| visit(record.into())),
        }
    }

    /// Visits about `count` members, or all of a small set. See [`Table::scan`].
    pub fn scan(self, cursor: u64, count: usize, mut visit: impl FnMut(Member<'a>)) -> u64 {
        let Contents::Strings(strings) = self.0 else {
            self.iter().for_each(visit);
            return 0;
        };
        strings.scan(cursor, count, LISTPACK_MAX_MEMBERS, |record| visit(record.into()))
    }

    /// Redis's name for the form that it would give these members.
    pub fn encoding(self) -> &'static str {
        match self.0 {
            Contents::Integers(_) => "intset",
            Contents::Strings(strings) if strings.is_like_listpack(LISTPACK_MAX_MEMBERS) => {
                "listpack"
            }
            Contents::Strings(_) => "hashtable",
        }
    }
}

/// A set that is open for writing.
pub struct Set(Writer<LargeSet>);

impl Set {
    /// What it holds now.
    #[inline]
    pub fn read(&self) -> SetView<'_> {
        Self::view(self.0.stored())
    }

    /// Adds `member`. Returns whether it is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8]) -> bool {
        if let Some(packed) = self.packed_integers() {
            match integers::parse(member).and_then(|value| integers::insert(packed, value)) {
                Some(added) => {
                    self.0.changed |= added;
                    return added;
                }
                None => self.spell_out_integers(),
            }
        }
        self.insert_string(member)
    }

    /// Removes `member`. Returns whether it was here.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        let Some(packed) = self.packed_integers() else {
            return self.0.remove(member, |_| ()).is_some();
        };
        let removed = integers::remove(packed, |all| all.search(integers::parse(member)?).ok());
        removed.inspect(|_| self.0.changed = true).is_some()
    }

    /// Removes a random member, and returns what `read` makes of it.
    pub fn pop<T>(&mut self, rng: &mut Rng, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let Some(packed) = self.packed_integers() else {
            return self.0.pop(rng, |record| read(record.member));
        };
        let value = integers::remove(packed, |all| rng.choice(0..all.len()))?;
        self.0.changed = true;
        Some(read(&Member::from(value)))
    }

    /// Removes every member.
    pub fn clear(&mut self) {
        if !self.is_gone() {
            self.0 = Writer { form: Form::Packed(Vec::new()), changed: true };
        }
    }

    /// The packed bytes, if they hold integers or nothing.
    #[inline]
    fn packed_integers(&mut self) -> Option<&mut Vec<u8>> {
        match &mut self.0.form {
            Form::Packed(packed) if Integers::new(packed).is_some() => Some(packed),
            _ => None,
        }
    }

    #[inline]
    fn insert_string(&mut self, member: &[u8]) -> bool {
        self.0.upsert(member, |old| old.is_none().then_some((&[], None)))
    }

    /// Leaves the form for integers.
    fn spell_out_integers(&mut self) {
        if let Some(packed) = self.packed_integers().filter(|packed| !packed.is_empty()) {
            let old = packed.split_off(0);
            Self::view(Form::Packed(&old)).iter().for_each(|text| _ = self.insert_string(&text));
        }
    }
}

impl Collection for Set {
    const KIND: Kind = Kind::Set;
    type Large = LargeSet;
    type View<'a> = SetView<'a>;

    #[inline]
    fn view<'a>(form: Form<&'a [u8], &'a LargeSet>) -> SetView<'a> {
        if let Form::Packed(packed) = form
            && let Some(integers) = Integers::new(packed)
        {
            return SetView(Contents::Integers(integers));
        }
        SetView(Contents::Strings(Reader::new(form)))
    }

    #[inline]
    fn open(form: Form<Vec<u8>, Box<LargeSet>>) -> Self {
        Self(Writer::open(form))
    }

    #[inline]
    fn close(self) -> Form<Vec<u8>, Box<LargeSet>> {
        self.0.close()
    }

    #[inline]
    fn changed(&self) -> bool {
        self.0.changed
    }

    #[inline]
    fn is_gone(&self) -> bool {
        self.read().is_empty()
    }
}

/// A set's large form.
#[derive(Clone, Default)]
pub struct LargeSet(Table);

impl Backing for LargeSet {
    #[inline]
    fn table(&self) -> &Table {
        &self.0
    }

    #[inline]
    fn table_mut(&mut self) -> &mut Table {
        &mut self.0
    }
}

impl Large for LargeSet {
    fn heap_bytes(&self) -> usize {
        size_class(size_of::<Self>()) + self.0.heap_bytes()
    }

    fn members(&self) -> usize {
        self.0.len()
    }

    fn prefetch(&self, member: &[u8], step: usize) {
        self.0.prefetch(member, step);
    }

    fn duplicate(&self) -> Box<dyn Large> {
        Box::new(self.clone())
    }
}

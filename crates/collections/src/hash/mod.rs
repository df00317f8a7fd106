//! Hashes: fields with values, and with deadlines where they are asked for.
//!
//! A field is a table's record. Its value is the payload, and its deadline is the stamp. A hash
//! with any deadline is in the large form, which also keeps the deadlines in order.

mod deadlines;
#[cfg(test)]
mod tests;

use fastrand::Rng;

use crate::heap::size_class;
use crate::packed::{Backing, Reader, Writer};
use crate::table::{ORDERED_MAX_MEMBERS, Record, Table, hash_member};
use crate::{Collection, Form, Kind, Large};
use deadlines::Deadlines;

/// A field and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// The field's name.
    pub name: &'a [u8],
    /// Its value.
    pub value: &'a [u8],
    /// The Unix time after which it expires.
    pub deadline_ms: Option<u64>,
}

impl<'a> From<Record<'a>> for Field<'a> {
    #[inline]
    fn from(record: Record<'a>) -> Self {
        Self { name: record.member, value: record.payload, deadline_ms: record.stamp }
    }
}

/// A hash that is open for reading. The default is the empty hash.
#[derive(Clone, Copy)]
pub struct HashView<'a>(Reader<'a>);

impl Default for HashView<'_> {
    fn default() -> Self {
        Self(Reader::EMPTY)
    }
}

impl<'a> HashView<'a> {
    /// How many fields it has.
    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether it has no fields.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The field called `name`.
    #[inline]
    pub fn get(self, name: &[u8]) -> Option<Field<'a>> {
        self.0.get(name).map(Field::from)
    }

    /// The value of the field called `name`.
    #[inline]
    pub fn value(self, name: &[u8]) -> Option<&'a [u8]> {
        self.get(name).map(|field| field.value)
    }

    /// Every field. Those of a hash that has always been a `listpack` come oldest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Field<'a>> {
        self.0.iter().map(Field::from)
    }

    /// Any field, each with the same chance.
    pub fn random(self, rng: &mut Rng) -> Option<Field<'a>> {
        self.0.random(rng).map(Field::from)
    }

    /// Visits `count` random fields, which may repeat.
    pub fn draw(self, count: usize, rng: &mut Rng, mut visit: impl FnMut(Field<'a>)) {
        self.0.draw(count, rng, |record| visit(record.into()));
    }

    /// Visits `count` distinct random fields, or all if there are no more.
    pub fn sample(self, count: usize, rng: &mut Rng, mut visit: impl FnMut(Field<'a>)) {
        self.0.sample(count, rng, |record| visit(record.into()));
    }

    /// Visits about `count` fields, or all of a small hash. See [`Table::scan`].
    pub fn scan(self, cursor: u64, count: usize, mut visit: impl FnMut(Field<'a>)) -> u64 {
        self.0.scan(cursor, count, ORDERED_MAX_MEMBERS, |record| visit(record.into()))
    }

    /// Redis's name for the form that it would give these fields.
    pub fn encoding(self) -> &'static str {
        if self.0.is_like_listpack(ORDERED_MAX_MEMBERS) { "listpack" } else { "hashtable" }
    }
}

/// A hash that is open for writing.
pub struct Hash(Writer<LargeHash>);

impl Hash {
    /// What it holds now.
    #[inline]
    pub fn read(&self) -> HashView<'_> {
        Self::view(self.0.stored())
    }

    /// Sets a field, which loses any deadline. Returns whether it is new.
    #[inline]
    pub fn insert(&mut self, name: &[u8], value: &[u8]) -> bool {
        self.upsert(name, |_| Some((value, None)))
    }

    /// Shows `decide` the field, if it exists, and writes the value and deadline that it returns,
    /// if any. Returns whether a field was added.
    #[inline]
    pub fn upsert<'a>(
        &mut self,
        name: &[u8],
        decide: impl FnOnce(Option<Field<'_>>) -> Option<(&'a [u8], Option<u64>)>,
    ) -> bool {
        let (mut old_ms, mut new_ms) = (None, None);
        let added = self.0.upsert(name, |old| {
            let (value, deadline_ms) = decide(old.map(Field::from))?;
            (old_ms, new_ms) = (old.and_then(|record| record.stamp), deadline_ms);
            Some((value, deadline_ms))
        });
        self.note_deadline(name, old_ms, new_ms);
        added
    }

    /// Sets or clears the deadline of a field. Does nothing if there is no such field.
    pub fn set_deadline(&mut self, name: &[u8], deadline_ms: Option<u64>) {
        let Some(Field { deadline_ms: old_ms, .. }) = self.read().get(name) else { return };
        if old_ms != deadline_ms {
            self.0.large().fields.restamp(name, deadline_ms);
            self.note_deadline(name, old_ms, deadline_ms);
        }
        // Renewing a deadline is a write even if it comes to the same time.
        self.0.changed |= old_ms.or(deadline_ms).is_some();
    }

    /// Removes a field. Returns whether it existed.
    #[inline]
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let removed = self.0.remove(name, |record| record.stamp);
        self.note_deadline(name, removed.flatten(), None);
        removed.is_some()
    }

    #[inline]
    fn note_deadline(&mut self, name: &[u8], old_ms: Option<u64>, new_ms: Option<u64>) {
        if old_ms != new_ms {
            self.0.large().deadlines.change(name, old_ms, new_ms);
        }
    }
}

impl Collection for Hash {
    const KIND: Kind = Kind::Hash;
    type Large = LargeHash;
    type View<'a> = HashView<'a>;

    #[inline]
    fn view<'a>(form: Form<&'a [u8], &'a LargeHash>) -> HashView<'a> {
        HashView(Reader::new(form))
    }

    #[inline]
    fn open(form: Form<Vec<u8>, Box<LargeHash>>) -> Self {
        Self(Writer::open(form))
    }

    fn with_capacity(members: usize, bytes: usize) -> Self {
        Self(Writer::with_capacity(members, bytes))
    }

    #[inline]
    fn close(self) -> Form<Vec<u8>, Box<LargeHash>> {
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

/// A hash's large form.
#[derive(Clone, Default)]
pub struct LargeHash {
    fields: Table,
    deadlines: Deadlines,
}

impl Backing for LargeHash {
    #[inline]
    fn table(&self) -> &Table {
        &self.fields
    }

    #[inline]
    fn table_mut(&mut self) -> &mut Table {
        &mut self.fields
    }
}

impl Large for LargeHash {
    fn heap_bytes(&self) -> usize {
        size_class(size_of::<Self>()) + self.fields.heap_bytes() + self.deadlines.heap_bytes()
    }

    fn members(&self) -> usize {
        self.fields.len()
    }

    fn prefetch(&self, name: &[u8], step: usize) {
        self.fields.prefetch(name, step);
    }

    fn duplicate(&self) -> Box<dyn Large> {
        Box::new(self.clone())
    }

    fn next_deadline_ms(&self) -> Option<u64> {
        self.deadlines.earliest_ms()
    }

    fn expire(&mut self, now_ms: u64, limit: usize) -> usize {
        let mut expired = 0;
        while expired < limit
            && let Some(due) = self.deadlines.earliest().filter(|due| due.deadline_ms < now_ms)
        {
            let is_due = |record: Record<'_>| {
                record.stamp == Some(due.deadline_ms) && hash_member(record.member) == due.hash
            };
            self.fields
                .remove_by_hash(due.hash, is_due, |_| ())
                .expect("a field for each deadline");
            self.deadlines.pop_earliest();
            expired += 1;
        }
        expired
    }
}

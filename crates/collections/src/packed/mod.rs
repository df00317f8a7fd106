//! What hashes and sets share: distinct members, packed while they are few and else in a table.

mod run;

use std::collections::HashSet;
use std::hash::Hash;

use fastrand::Rng;
use foldhash::fast::RandomState;
use smallvec::SmallVec;

use crate::Form;
use crate::table::{Record, Records, Table};
pub(crate) use run::MAX_MEMBERS;
use run::Run;

/// Redis keeps no longer member or value in a listpack.
const LISTPACK_MAX_ITEM_BYTES: usize = 64;

/// A large form that keeps its members in a table.
pub(crate) trait Backing: Default {
    fn table(&self) -> &Table;
    fn table_mut(&mut self) -> &mut Table;
}

/// Reads either form.
#[derive(Clone, Copy)]
pub(crate) enum Reader<'a> {
    Packed(Run<'a>),
    Table(&'a Table),
}

impl<'a> Reader<'a> {
    pub const EMPTY: Self = Self::Packed(Run(&[]));

    #[inline]
    pub fn new(form: Form<&'a [u8], &'a impl Backing>) -> Self {
        match form {
            Form::Packed(bytes) => Self::Packed(Run(bytes)),
            Form::Large(large) => Self::Table(large.table()),
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Packed(run) => run.len(),
            Self::Table(table) => table.len(),
        }
    }

    #[inline]
    pub fn get(self, member: &[u8]) -> Option<Record<'a>> {
        match self {
            Self::Packed(run) => run.find(member).map(|(record, _)| record),
            Self::Table(table) => table.get(member),
        }
    }

    #[inline]
    pub fn iter(self) -> Records<'a> {
        match self {
            Self::Packed(run) => run.iter(),
            Self::Table(table) => table.iter(),
        }
    }

    pub fn random(self, rng: &mut Rng) -> Option<Record<'a>> {
        match self {
            Self::Packed(run) => run.iter().nth(rng.choice(0..run.len())?),
            Self::Table(table) => table.random(rng),
        }
    }

    /// Visits `count` random records, which may repeat.
    pub fn draw(self, count: usize, rng: &mut Rng, visit: impl FnMut(Record<'a>)) {
        match self {
            Self::Packed(run) => {
                let all: SmallVec<[Record<'a>; MAX_MEMBERS]> = run.iter().collect();
                (0..count).map_while(|_| rng.choice(&all).copied()).for_each(visit);
            }
            Self::Table(table) => (0..count).map_while(|_| table.random(rng)).for_each(visit),
        }
    }

    /// Visits `count` distinct random records, or all if there are no more.
    pub fn sample(self, count: usize, rng: &mut Rng, visit: impl FnMut(Record<'a>)) {
        match self {
            Self::Table(table) if is_few(count, table.len()) => {
                let pick = || table.random(rng).expect("more members than the count");
                // An empty member too has an address of its own, after its header.
                distinct(count, pick, |record| record.member.as_ptr()).for_each(visit);
            }
            _ => select(count, self.len(), self.iter(), rng).for_each(visit),
        }
    }

    /// Whether Redis, given its limit on their number, would keep these records in a listpack.
    pub fn is_like_listpack(self, max_members: usize) -> bool {
        let fits = |Record { member, payload, stamp }| {
            member.len().max(payload.len()) <= LISTPACK_MAX_ITEM_BYTES && stamp.is_none()
        };
        self.len() <= max_members && self.iter().all(fits)
    }

    /// Like [`Table::scan`], but what is packed or like a listpack comes whole, as in Redis.
    pub fn scan(
        self,
        cursor: u64,
        count: usize,
        listpack_max_members: usize,
        visit: impl FnMut(Record<'a>),
    ) -> u64 {
        match self {
            Self::Table(table) if !self.is_like_listpack(listpack_max_members) => {
                table.scan(cursor, count, visit)
            }
            _ => {
                self.iter().for_each(visit);
                0
            }
        }
    }
}

/// Whether picking `count` members at random is quicker than walking over all `len`.
pub(crate) fn is_few(count: usize, len: usize) -> bool {
    count < len / 8
}

/// The first `count` picks that differ in their `identity`.
pub(crate) fn distinct<T, K: Hash + Eq>(
    count: usize,
    pick: impl FnMut() -> T,
    identity: impl Fn(&T) -> K,
) -> impl Iterator<Item = T> {
    let mut seen = HashSet::with_capacity_and_hasher(count, RandomState::default());
    std::iter::repeat_with(pick).filter(move |item| seen.insert(identity(item))).take(count)
}

/// A fair choice of `count` of the `len` items, in one pass and in their order.
pub(crate) fn select<T>(
    count: usize,
    mut len: usize,
    items: impl Iterator<Item = T>,
    rng: &mut Rng,
) -> impl Iterator<Item = T> {
    let mut wanted = count;
    let chosen = items.filter(move |_| {
        let is_chosen = wanted >= len || rng.usize(..len) < wanted;
        wanted -= usize::from(is_chosen);
        len -= 1;
        is_chosen
    });
    chosen.take(count)
}

/// Writes either form, and changes between them.
pub(crate) struct Writer<L> {
    pub form: Form<Vec<u8>, Box<L>>,
    pub changed: bool,
}

impl<L: Backing> Writer<L> {
    #[inline]
    pub fn open(form: Form<Vec<u8>, Box<L>>) -> Self {
        Self { form, changed: false }
    }

    /// Starts in the form that so many members will need.
    pub fn with_capacity(members: usize, bytes: usize) -> Self {
        if members <= MAX_MEMBERS {
            return Self::open(Form::Packed(Vec::with_capacity(bytes.min(run::MAX_BYTES))));
        }
        let mut large = Box::<L>::default();
        *large.table_mut() = Table::with_capacity(members, bytes);
        Self::open(Form::Large(large))
    }

    /// The form to store, which is packed again if the table has become small.
    #[inline]
    pub fn close(self) -> Form<Vec<u8>, Box<L>> {
        match &self.form {
            Form::Large(large) if self.changed => {
                run::pack(large.table()).map_or(self.form, Form::Packed)
            }
            _ => self.form,
        }
    }

    #[inline]
    pub fn stored(&self) -> Form<&[u8], &L> {
        match &self.form {
            Form::Packed(bytes) => Form::Packed(bytes),
            Form::Large(large) => Form::Large(large),
        }
    }

    /// The large form, which is built now if need be.
    pub fn large(&mut self) -> &mut L {
        if let Form::Packed(bytes) = &self.form {
            let mut large = Box::<L>::default();
            Run(bytes).iter().for_each(|record| _ = large.table_mut().add(record));
            self.form = Form::Large(large);
        }
        let Form::Large(large) = &mut self.form else { unreachable!("it was just made large") };
        large
    }

    /// Like [`Table::upsert`].
    #[inline]
    pub fn upsert<'a>(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Record<'_>>) -> Option<(&'a [u8], Option<u64>)>,
    ) -> bool {
        let bytes = match &mut self.form {
            Form::Packed(bytes) => bytes,
            Form::Large(large) => {
                return large
                    .table_mut()
                    .upsert(member, |old| decide(old).inspect(|_| self.changed = true));
            }
        };
        let (old, place) = Run(bytes).find(member).unzip();
        let Some((payload, stamp)) = decide(old) else { return false };
        let is_new = place.is_none();
        self.changed = true;
        if !run::put(bytes, place, Record { member, payload, stamp }) {
            self.large().table_mut().upsert(member, |_| Some((payload, stamp)));
        }
        is_new
    }

    /// Like [`Table::remove`].
    #[inline]
    pub fn remove<T>(&mut self, member: &[u8], read: impl FnOnce(Record<'_>) -> T) -> Option<T> {
        let result = match &mut self.form {
            Form::Packed(bytes) => run::remove(bytes, |run| run.find(member), read),
            Form::Large(large) => large.table_mut().remove(member, read),
        };
        result.inspect(|_| self.changed = true)
    }

    /// Like [`Table::pop`].
    pub fn pop<T>(&mut self, rng: &mut Rng, read: impl FnOnce(Record<'_>) -> T) -> Option<T> {
        let result = match &mut self.form {
            Form::Packed(bytes) => {
                run::remove(bytes, |run| run.places().nth(rng.choice(0..run.len())?), read)
            }
            Form::Large(large) => large.table_mut().pop(rng, read),
        };
        result.inspect(|_| self.changed = true)
    }
}

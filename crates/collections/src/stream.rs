//! Streams: a log of records in order of ID, and the consumer groups that read it.
//!
//! The log is a deque of chunks of up to 100 records. A seek is two binary searches, one for the
//! chunk and one inside it. Deleting a record frees its bytes. A stream has no packed form.

mod chunk;
mod group;
mod id;
mod id_map;
mod log;
#[cfg(test)]
mod tests;

pub use chunk::{Field, Fields, NewFields, Record};
pub use group::{Activity, Consumer, ConsumerId, Group, GroupMut, Pending, Position};
pub use id::Id;
pub use log::{History, Keep, Log, Records, Trim};

use crate::{Collection, Form, Kind, Large};

/// A stream as it is stored and read.
#[derive(Clone, Debug)]
pub struct LargeStream {
    log: Log,
    /// In order of name.
    groups: Vec<Group>,
    group_bytes: usize,
}

static EMPTY: LargeStream = LargeStream { log: Log::new(), groups: Vec::new(), group_bytes: 0 };

impl LargeStream {
    /// The records.
    #[inline]
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The consumer groups, in order of name.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The group with this name.
    pub fn group(&self, name: &[u8]) -> Option<&Group> {
        self.search(name).ok().map(|index| &self.groups[index])
    }

    fn search(&self, name: &[u8]) -> Result<usize, usize> {
        self.groups.binary_search_by_key(&name, Group::name)
    }

    /// Counts the bytes afresh, since a clone has other capacities than its original.
    fn recount(&mut self) {
        self.log.recount();
        self.groups.iter_mut().for_each(Group::recount);
        self.group_bytes = self.groups.iter().map(Group::heap_bytes).sum();
    }
}

impl Large for LargeStream {
    fn heap_bytes(&self) -> usize {
        let groups = self.groups.capacity() * size_of::<Group>() + self.group_bytes;
        size_of::<Self>() + self.log.heap_bytes() + groups
    }

    fn members(&self) -> usize {
        self.log.len()
    }

    fn duplicate(&self) -> Box<dyn Large> {
        let mut copy = self.clone();
        copy.recount();
        Box::new(copy)
    }
}

/// A stream that is open for writing. It reads as a [`LargeStream`].
#[derive(Debug)]
pub struct Stream {
    large: Box<LargeStream>,
    changed: bool,
}

impl Stream {
    /// Adds a record at the end. Returns false, and adds nothing, unless `id` is above the last.
    pub fn append<'a>(&mut self, id: Id, fields: impl NewFields<'a>) -> bool {
        let in_order = id > self.log.history().last_id;
        if in_order {
            self.large.log.append(id, fields);
        }
        self.note(in_order)
    }

    /// Deletes a record, and says whether it was there. It stays on any pending list.
    pub fn delete(&mut self, id: Id) -> bool {
        let deleted = self.large.log.delete(id);
        self.note(deleted)
    }

    /// Drops the oldest records, and returns how many went.
    pub fn trim(&mut self, trim: Trim) -> usize {
        let removed = self.large.log.trim(trim);
        self.note(removed > 0);
        removed
    }

    /// Replaces the counters. Returns false, and keeps them, if a record is after the last ID.
    pub fn set_history(&mut self, history: History) -> bool {
        let set = self.large.log.set_history(history);
        self.note(set)
    }

    /// Adds a group, unless there is one of this name.
    pub fn create_group(&mut self, name: &[u8], position: Position) -> bool {
        let Err(index) = self.search(name) else { return false };
        let group = Group::new(name, position);
        self.large.group_bytes += group.heap_bytes();
        // Most streams have one group, and a vector's first allocation would hold four.
        let groups = &mut self.large.groups;
        groups.reserve_exact(usize::from(groups.is_empty()));
        groups.insert(index, group);
        self.note(true)
    }

    /// Deletes a group, and says whether it was there.
    pub fn destroy_group(&mut self, name: &[u8]) -> bool {
        let Ok(index) = self.search(name) else { return false };
        let LargeStream { groups, group_bytes, .. } = &mut *self.large;
        *group_bytes -= groups.remove(index).heap_bytes();
        groups.shrink_to(groups.len() * 2);
        self.note(true)
    }

    /// Opens the group with this name for writing.
    pub fn group_mut(&mut self, name: &[u8]) -> Option<GroupMut<'_>> {
        let index = self.search(name).ok()?;
        let LargeStream { log, groups, group_bytes } = &mut *self.large;
        Some(GroupMut::new(log, &mut groups[index], group_bytes, &mut self.changed))
    }

    fn note(&mut self, changed: bool) -> bool {
        self.changed |= changed;
        changed
    }
}

impl std::ops::Deref for Stream {
    type Target = LargeStream;

    #[inline]
    fn deref(&self) -> &LargeStream {
        &self.large
    }
}

impl Collection for Stream {
    const KIND: Kind = Kind::Stream;
    type Large = LargeStream;
    type View<'a> = &'a LargeStream;

    #[inline]
    fn view<'a>(form: Form<&'a [u8], &'a LargeStream>) -> &'a LargeStream {
        match form {
            Form::Packed(_) => &EMPTY,
            Form::Large(large) => large,
        }
    }

    #[inline]
    fn open(form: Form<Vec<u8>, Box<LargeStream>>) -> Self {
        let large = match form {
            Form::Packed(_) => Box::new(EMPTY.clone()),
            Form::Large(large) => large,
        };
        Self { large, changed: false }
    }

    #[inline]
    fn close(self) -> Form<Vec<u8>, Box<LargeStream>> {
        Form::Large(self.large)
    }

    #[inline]
    fn changed(&self) -> bool {
        self.changed
    }

    #[inline]
    fn is_gone(&self) -> bool {
        false
    }
}

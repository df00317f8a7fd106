//! A stream's records, and the counters from which a group's lag is worked out.

use std::collections::VecDeque;

use super::Id;
use super::chunk::{Chunk, NewFields, Record};

/// What a stream remembers of records that may be gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History {
    /// A new record's ID must be after this one.
    pub last_id: Id,
    /// The highest ID that was deleted singly. Trimming leaves it alone.
    pub max_deleted_id: Id,
    /// How many records were ever added.
    pub added: u64,
}

/// Which records a trim keeps.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// This many of the newest.
    Newest(u64),
    /// Those from this ID on.
    From(Id),
}

/// A request to drop a stream's oldest records.
#[derive(Clone, Copy, Debug)]
pub struct Trim {
    /// What stays.
    pub keep: Keep,
    /// If set, only whole chunks go, with at most this many records in all.
    pub approximate_limit: Option<u64>,
}

/// A stream's records, in order of ID.
#[derive(Clone, Debug)]
pub struct Log {
    /// None is empty.
    chunks: VecDeque<Chunk>,
    chunk_bytes: usize,
    len: usize,
    history: History,
}

/// The place of a record, or one past the last chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    chunk: usize,
    index: usize,
}

impl Log {
    pub(super) const fn new() -> Self {
        let history = History { last_id: Id::MIN, max_deleted_id: Id::MIN, added: 0 };
        Self { chunks: VecDeque::new(), chunk_bytes: 0, len: 0, history }
    }

    /// How many records there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no records.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many chunks hold the records.
    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// The stream's counters.
    #[inline]
    pub fn history(&self) -> History {
        self.history
    }

    /// The ID of the oldest record, or `0-0` if there is none.
    pub fn first_id(&self) -> Id {
        self.chunks.front().map_or(Id::MIN, |chunk| chunk.id(0))
    }

    /// The record with this ID.
    pub fn get(&self, id: Id) -> Option<Record<'_>> {
        self.find(id).map(|place| self.chunks[place.chunk].record(place.index))
    }

    /// The records from `start` to `end`, both included.
    pub fn range(&self, start: Id, end: Id) -> Records<'_> {
        let front = self.seek(start);
        let back = end.next().map_or(self.end(), |after| self.seek(after));
        Records { chunks: &self.chunks, front, back: back.max(front) }
    }

    /// The records whose ID is above `id`.
    pub fn after(&self, id: Id) -> Records<'_> {
        let back = self.end();
        Records { chunks: &self.chunks, front: id.next().map_or(back, |id| self.seek(id)), back }
    }

    /// Every record.
    pub fn iter(&self) -> Records<'_> {
        Records { chunks: &self.chunks, front: Place { chunk: 0, index: 0 }, back: self.end() }
    }

    /// Whether a record at or after `id` is known to have been deleted.
    pub(super) fn has_gaps_from(&self, id: Id) -> bool {
        let deleted = self.history.max_deleted_id;
        !self.is_empty() && deleted != Id::MIN && id <= deleted
    }

    /// How many records were ever added up to `id`, where the counters are enough to tell.
    pub fn added_up_to(&self, id: Id) -> Option<u64> {
        let History { last_id, max_deleted_id, added } = self.history;
        if added == 0 || (self.is_empty() && id <= last_id) {
            return Some(added);
        }
        if id > last_id || (id != Id::MIN && id < max_deleted_id) {
            return None;
        }
        if id == last_id {
            return Some(added);
        }
        let first_id = self.first_id();
        let trimmed = added.saturating_sub(self.len as u64);
        (max_deleted_id < first_id && id <= first_id).then(|| trimmed + u64::from(id == first_id))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.chunks.capacity() * size_of::<Chunk>() + self.chunk_bytes
    }

    pub(super) fn recount(&mut self) {
        self.chunk_bytes = self.chunks.iter().map(Chunk::heap_bytes).sum();
    }

    /// Adds a record whose ID is above the last.
    pub(super) fn append<'a>(&mut self, id: Id, fields: impl NewFields<'a>) {
        if !self.chunks.back().is_some_and(Chunk::has_room) {
            self.start_chunk(id, fields.clone());
        }
        self.edit(self.chunks.len() - 1, |tail| tail.push(id, fields));
        self.history.last_id = id;
        self.history.added = self.history.added.saturating_add(1);
    }

    fn start_chunk<'a>(&mut self, id: Id, fields: impl NewFields<'a>) {
        match self.chunks.len().checked_sub(1) {
            Some(tail) => self.edit(tail, Chunk::shrink_to_fit),
            None => self.chunks.reserve_exact(1),
        }
        let chunk = Chunk::new(id, fields, self.chunks.back());
        self.chunk_bytes += chunk.heap_bytes();
        self.chunks.push_back(chunk);
    }

    pub(super) fn delete(&mut self, id: Id) -> bool {
        let Some(place) = self.find(id) else { return false };
        if self.chunks[place.chunk].len() == 1 {
            self.remove_chunk(place.chunk);
        } else {
            self.edit(place.chunk, |chunk| chunk.remove(place.index, place.index + 1));
        }
        self.history.max_deleted_id = self.history.max_deleted_id.max(id);
        true
    }

    /// Replaces the counters, unless the last ID would be before a record's.
    pub(super) fn set_history(&mut self, history: History) -> bool {
        if self.iter().next_back().is_some_and(|last| history.last_id < last.id) {
            return false;
        }
        // Deleted records may have had IDs that are now free again.
        if let Some(tail) = self.chunks.back_mut() {
            tail.lower_top(history.last_id);
        }
        self.history = history;
        true
    }

    /// Returns how many records went.
    pub(super) fn trim(&mut self, trim: Trim) -> usize {
        let len_before = self.len;
        while let Some(head) = self.chunks.front() {
            let (doomed, whole) = match trim.keep {
                Keep::Newest(count) => {
                    let excess = (self.len as u64).saturating_sub(count) as usize;
                    (excess.min(head.len()), excess >= head.len())
                }
                Keep::From(id) if head.top() < id => (head.len(), true),
                Keep::From(id) => (head.rank(id), false),
            };
            match trim.approximate_limit {
                Some(limit) if !whole || (len_before - self.len + doomed) as u64 > limit => break,
                _ if doomed == head.len() => self.remove_chunk(0),
                _ if doomed == 0 => break,
                _ => self.edit(0, |head| head.remove(0, doomed)),
            }
        }
        len_before - self.len
    }

    /// Changes a chunk, and keeps the totals true.
    fn edit(&mut self, index: usize, change: impl FnOnce(&mut Chunk)) {
        let chunk = &mut self.chunks[index];
        let (bytes, len) = (chunk.heap_bytes(), chunk.len());
        change(chunk);
        self.chunk_bytes = self.chunk_bytes - bytes + chunk.heap_bytes();
        self.len = self.len - len + chunk.len();
    }

    fn remove_chunk(&mut self, index: usize) {
        if let Some(chunk) = self.chunks.remove(index) {
            self.chunk_bytes -= chunk.heap_bytes();
            self.len -= chunk.len();
        }
        if self.chunks.len() <= self.chunks.capacity() / 4 {
            self.chunks.shrink_to(self.chunks.len() * 2);
        }
    }

    fn end(&self) -> Place {
        Place { chunk: self.chunks.len(), index: 0 }
    }

    /// The place of the first record at or after `id`.
    fn seek(&self, id: Id) -> Place {
        let chunk = self.chunks.partition_point(|chunk| chunk.top() < id);
        let Some(found) = self.chunks.get(chunk) else { return self.end() };
        match found.rank(id) {
            index if index < found.len() => Place { chunk, index },
            _ => Place { chunk: chunk + 1, index: 0 },
        }
    }

    fn find(&self, id: Id) -> Option<Place> {
        let place = self.seek(id);
        (self.chunks.get(place.chunk)?.id(place.index) == id).then_some(place)
    }
}

/// An iterator over a range of records, from either end.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    chunks: &'a VecDeque<Chunk>,
    front: Place,
    back: Place,
}

impl Records<'_> {
    /// How many records are left, counting no further than `limit`. It reads none of them.
    pub fn len_up_to(&self, limit: usize) -> usize {
        let mut end = self.back.index;
        for chunk in self.chunks.range(self.front.chunk..self.back.chunk) {
            end += chunk.len();
            if end.saturating_sub(self.front.index) >= limit {
                return limit;
            }
        }
        (end - self.front.index).min(limit)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline]
    fn next(&mut self) -> Option<Record<'a>> {
        if self.front == self.back {
            return None;
        }
        let chunk = &self.chunks[self.front.chunk];
        let record = chunk.record(self.front.index);
        self.front.index += 1;
        if self.front.index == chunk.len() {
            self.front = Place { chunk: self.front.chunk + 1, index: 0 };
        }
        Some(record)
    }
}

impl DoubleEndedIterator for Records<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        if self.front == self.back {
            return None;
        }
        if self.back.index == 0 {
            self.back.chunk -= 1;
            self.back.index = self.chunks[self.back.chunk].len();
        }
        self.back.index -= 1;
        Some(self.chunks[self.back.chunk].record(self.back.index))
    }
}

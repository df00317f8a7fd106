//! Consumer groups: who was given which record, and has yet to acknowledge it.

use super::id_map::IdMap;
use super::{Id, Log};

/// How far a group has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The group's next new record is the first one after this ID.
    pub last_id: Id,
    /// How many records were ever added up to `last_id`, if that is known.
    pub read: Option<u64>,
}

impl Position {
    /// Moves on to the next record, which has this ID.
    fn advance(&mut self, id: Id, log: &Log) {
        let skips_nothing = || self.last_id >= log.first_id() && !log.has_gaps_from(self.last_id);
        self.read = match self.read {
            Some(read) if skips_nothing() => Some(read.saturating_add(1)),
            _ => log.added_up_to(id),
        };
        self.last_id = id;
    }

    /// How many records are yet to be delivered, unless deletions have made that unknown. It is
    /// negative if `read` was set too high.
    pub fn lag(self, log: &Log) -> Option<i64> {
        let added = log.history().added;
        let read = match self.read {
            Some(read) if added > 0 && !log.has_gaps_from(self.last_id) => read,
            _ => log.added_up_to(self.last_id)?,
        };
        Some(added.wrapping_sub(read) as i64)
    }
}

/// Names one of a group's consumers, until any of them is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConsumerId(usize);

/// The state of a record that awaits its acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    /// Who has it.
    pub consumer: ConsumerId,
    /// The Unix time of its latest delivery.
    pub delivered_ms: u64,
    /// How often it was delivered.
    pub deliveries: u64,
}

impl Pending {
    /// The time since its latest delivery.
    pub fn idle_ms(self, now_ms: u64) -> u64 {
        now_ms.saturating_sub(self.delivered_ms)
    }
}

/// When a consumer was last heard of, in Unix time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// Its latest attempt to read or claim.
    pub seen_ms: u64,
    /// Its latest attempt that got a record.
    pub active_ms: Option<u64>,
}

/// A member of a group.
#[derive(Clone, Debug)]
pub struct Consumer {
    name: Box<[u8]>,
    activity: Activity,
    pending: IdMap<()>,
}

impl Consumer {
    /// Its name.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// When it was last heard of.
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// How many records it has yet to acknowledge.
    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    /// The IDs of its pending records, from `start` on.
    pub fn pending_from(&self, start: Id) -> impl Iterator<Item = Id> + Clone {
        self.pending.iter_from(start).map(|item| item.0)
    }

    fn heap_bytes(&self) -> usize {
        self.name.len() + self.pending.heap_bytes()
    }
}

/// A consumer group.
#[derive(Clone, Debug)]
pub struct Group {
    name: Box<[u8]>,
    position: Position,
    pending: IdMap<Pending>,
    /// Indexed by [`ConsumerId`].
    consumers: Vec<Consumer>,
    by_name: Vec<ConsumerId>,
    consumer_bytes: usize,
}

impl Group {
    pub(super) fn new(name: &[u8], position: Position) -> Self {
        Self {
            name: name.into(),
            position,
            pending: IdMap::new(),
            consumers: Vec::new(),
            by_name: Vec::new(),
            consumer_bytes: 0,
        }
    }

    /// Its name.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// How far it has read.
    pub fn position(&self) -> Position {
        self.position
    }

    /// How many records await their acknowledgement.
    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    /// The state of a record, if it is pending.
    pub fn pending(&self, id: Id) -> Option<Pending> {
        self.pending.get(id).copied()
    }

    /// The pending records from `start` on.
    pub fn pending_from(&self, start: Id) -> impl Iterator<Item = (Id, Pending)> + Clone {
        self.pending.iter_from(start).copied()
    }

    /// One consumer's pending records from `start` on.
    pub fn pending_of(&self, id: ConsumerId, start: Id) -> impl Iterator<Item = (Id, Pending)> {
        self.consumer(id).pending_from(start).filter_map(|id| Some((id, self.pending(id)?)))
    }

    /// The highest pending ID.
    pub fn last_pending_id(&self) -> Option<Id> {
        self.pending.last_id()
    }

    /// The consumers, in order of name.
    pub fn consumers(&self) -> impl ExactSizeIterator<Item = &Consumer> + Clone {
        self.by_name.iter().map(|&id| self.consumer(id))
    }

    /// Their IDs, in the same order.
    pub fn consumer_ids(&self) -> impl Iterator<Item = ConsumerId> {
        self.by_name.iter().copied()
    }

    /// The consumer that `id` names.
    pub fn consumer(&self, id: ConsumerId) -> &Consumer {
        &self.consumers[id.0]
    }

    /// Looks a consumer up by name.
    pub fn find_consumer(&self, name: &[u8]) -> Option<ConsumerId> {
        self.search(name).ok().map(|rank| self.by_name[rank])
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.name.len()
            + self.pending.heap_bytes()
            + self.consumers.capacity() * size_of::<Consumer>()
            + self.by_name.capacity() * size_of::<ConsumerId>()
            + self.consumer_bytes
    }

    pub(super) fn recount(&mut self) {
        self.pending.recount();
        self.consumers.iter_mut().for_each(|consumer| consumer.pending.recount());
        self.consumer_bytes = self.consumers.iter().map(Consumer::heap_bytes).sum();
    }

    fn search(&self, name: &[u8]) -> Result<usize, usize> {
        self.by_name.binary_search_by_key(&name, |&id| self.consumer(id).name())
    }

    /// Adds `id` to a consumer's own list, or takes it off.
    fn set_owned(&mut self, consumer: ConsumerId, id: Id, owned: bool) {
        let list = &mut self.consumers[consumer.0].pending;
        self.consumer_bytes -= list.heap_bytes();
        if owned {
            list.insert(id, ());
        } else {
            list.remove(id);
        }
        self.consumer_bytes += list.heap_bytes();
    }

    /// Takes out the consumer of this rank by name. The one stored last takes over its ID.
    fn remove_consumer(&mut self, rank: usize) -> Consumer {
        let id = self.by_name.remove(rank);
        let removed = self.consumers.swap_remove(id.0);
        self.consumer_bytes -= removed.heap_bytes();
        if let Some(moved) = self.consumers.get(id.0) {
            let old_id = ConsumerId(self.consumers.len());
            self.by_name.iter_mut().filter(|it| **it == old_id).for_each(|it| *it = id);
            for record in moved.pending_from(Id::MIN) {
                if let Some(pending) = self.pending.get_mut(record) {
                    pending.consumer = id;
                }
            }
        }
        if self.consumers.len() <= self.consumers.capacity() / 4 {
            self.consumers.shrink_to_fit();
            self.by_name.shrink_to_fit();
        }
        removed
    }
}

/// A group that is open for writing. It reads as a [`Group`].
#[derive(Debug)]
pub struct GroupMut<'a> {
    log: &'a Log,
    group: &'a mut Group,
    /// The bytes of all the stream's groups. This group's are left out until the drop.
    total_bytes: &'a mut usize,
    changed: &'a mut bool,
}

impl<'a> GroupMut<'a> {
    pub(super) fn new(
        log: &'a Log,
        group: &'a mut Group,
        total_bytes: &'a mut usize,
        changed: &'a mut bool,
    ) -> Self {
        *total_bytes -= group.heap_bytes();
        Self { log, group, total_bytes, changed }
    }

    /// The stream's records.
    pub fn log(&self) -> &'a Log {
        self.log
    }

    /// Moves the group to any position.
    pub fn set_position(&mut self, position: Position) {
        self.edit().position = position;
    }

    /// Moves the group on to its next new record, which has this ID.
    pub fn advance(&mut self, id: Id) {
        let log = self.log;
        self.edit().position.advance(id, log);
    }

    /// Finds or creates a consumer, and says whether it is new.
    pub fn ensure_consumer(&mut self, name: &[u8], now_ms: u64) -> (ConsumerId, bool) {
        let rank = match self.search(name) {
            Ok(rank) => return (self.by_name[rank], false),
            Err(rank) => rank,
        };
        let group = self.edit();
        let id = ConsumerId(group.consumers.len());
        let activity = Activity { seen_ms: now_ms, active_ms: None };
        group.consumers.push(Consumer { name: name.into(), activity, pending: IdMap::new() });
        group.consumer_bytes += name.len();
        group.by_name.insert(rank, id);
        (id, true)
    }

    /// When a consumer was last heard of, for updating. That alone counts as no change, or else
    /// clients that wait on one stream would keep waking each other.
    pub fn activity_mut(&mut self, consumer: ConsumerId) -> &mut Activity {
        &mut self.group.consumers[consumer.0].activity
    }

    /// Deletes a consumer, and returns how many pending records went with it.
    pub fn delete_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let rank = self.search(name).ok()?;
        let group = self.edit();
        let consumer = group.remove_consumer(rank);
        for id in consumer.pending_from(Id::MIN) {
            group.pending.remove(id);
        }
        Some(consumer.pending_count())
    }

    /// Makes a record pending, taking it from any consumer that had it.
    pub fn assign(&mut self, id: Id, pending: Pending) {
        let group = self.edit();
        match group.pending.insert(id, pending) {
            Some(old) if old.consumer == pending.consumer => return,
            Some(old) => group.set_owned(old.consumer, id, false),
            None => {}
        }
        group.set_owned(pending.consumer, id, true);
    }

    /// Takes a record off the pending list, and says whether it was there.
    pub fn acknowledge(&mut self, id: Id) -> bool {
        let Some(pending) = self.group.pending.remove(id) else { return false };
        self.edit().set_owned(pending.consumer, id, false);
        true
    }

    fn edit(&mut self) -> &mut Group {
        *self.changed = true;
        self.group
    }
}

impl std::ops::Deref for GroupMut<'_> {
    type Target = Group;

    fn deref(&self) -> &Group {
        self.group
    }
}

impl Drop for GroupMut<'_> {
    fn drop(&mut self) {
        *self.total_bytes += self.group.heap_bytes();
    }
}

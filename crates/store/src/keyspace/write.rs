//! Writing keys. Each write names its event, so none can be forgotten.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use hotslot_collections::{Collection, Form, Kind};

use super::Keyspace;
use crate::change::Event;
use crate::door::Door;
use crate::eviction::Access;
use crate::key::Key;
use crate::table::Spot;
use crate::value::{Body, MAX_INLINE_BYTES, Object, Refusal, Value};

/// The deadline of a key that is given a new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadline {
    /// None.
    Never,
    /// The one that the key had.
    Keep,
    /// This Unix millisecond is its last.
    At(u64),
}

impl From<Option<u64>> for Deadline {
    fn from(deadline_ms: Option<u64>) -> Self {
        deadline_ms.map_or(Self::Never, Self::At)
    }
}

/// A collection that is open for writing.
pub struct Editor<C> {
    collection: C,
    events: Option<&'static [Event]>,
}

impl<C> Editor<C> {
    /// Announces `events` for this write, in place of the event that it began with.
    pub fn announce_as(&mut self, events: &'static [Event]) {
        self.events = Some(events);
    }
}

impl<C> Deref for Editor<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.collection
    }
}

impl<C> DerefMut for Editor<C> {
    fn deref_mut(&mut self) -> &mut C {
        &mut self.collection
    }
}

impl Keyspace<'_> {
    /// Gives a key a value, whatever it held.
    #[inline]
    pub fn set(&mut self, key: &[u8], value: Value<'_>, deadline: Deadline, event: Event) {
        let key = self.key(key);
        let mut door = self.open_door(&key);
        let found = door.find(&key);
        let deadline_ms = match deadline {
            Deadline::Never => None,
            Deadline::Keep => found.and_then(|spot| door.database.entry(&spot).deadline_ms()),
            Deadline::At(deadline_ms) => Some(deadline_ms),
        };
        found.inspect(|spot| door.drop_object(spot));
        door.put(&key, found, value, deadline_ms);
        door.finish(&key, event);
    }

    /// Replaces a key with a new collection, as the STORE commands do. An empty one deletes it.
    pub fn store<C: Collection>(&mut self, key: &[u8], collection: C, event: Event) {
        if collection.is_gone() {
            self.remove(key, Event::DEL);
        } else {
            self.set(key, Value::collection(collection), Deadline::Never, event);
        }
    }

    /// Removes a key. Returns whether it was there.
    pub fn remove(&mut self, key: &[u8], event: Event) -> bool {
        self.with_entry(key, |door, _, spot| door.delete(spot, event)).is_some()
    }

    /// Removes a key as if its deadline had come. Returns whether it was there.
    pub fn expire_now(&mut self, key: &[u8]) -> bool {
        self.with_entry(key, |door, _, spot| door.expire_whole(spot)).is_some()
    }

    /// Removes a key, and returns its value and deadline.
    pub fn take(&mut self, key: &[u8], event: Event) -> Option<(Value<'static>, Option<u64>)> {
        self.with_entry(key, |door, key, spot| {
            let deadline_ms = door.database.entry(&spot).deadline_ms();
            let value = door.database.lend(&spot);
            door.database.remove(spot);
            door.finish(key, event);
            (value, deadline_ms)
        })
    }

    /// Sets or clears the deadline of a key. Returns whether the key is there.
    pub fn set_deadline(&mut self, key: &[u8], deadline_ms: Option<u64>) -> bool {
        self.with_entry(key, |door, key, mut spot| {
            door.touch(&mut spot, Access::Read);
            door.database.set_deadline(&mut spot, key.name, deadline_ms);
            door.finish(key, if deadline_ms.is_some() { Event::EXPIRE } else { Event::PERSIST });
        })
        .is_some()
    }

    /// Sets what [`Self::usage`] tells of a key, as nearly as it can be recorded.
    pub fn set_usage(&mut self, key: &[u8], frequency: u8, idle_ms: u64) {
        self.with_entry(key, |door, _, mut spot| {
            let usage = door.evictor.usage_for(frequency, idle_ms, door.visit.now_ms);
            let cell = spot.cell.with_usage(usage);
            door.database.tables.update(&mut spot, cell);
        });
    }

    /// Announces a further event of a write.
    #[inline]
    pub fn announce(&self, key: &[u8], event: Event) {
        self.visit.announce(self.db, key, event);
    }

    /// Edits a collection if the key has one. `event` is announced if that changes it, and the key
    /// is deleted if that empties it.
    #[inline]
    pub fn edit<C: Collection, R>(
        &mut self,
        key: &[u8],
        event: Event,
        edit: impl FnOnce(&mut Editor<C>) -> R,
    ) -> Result<Option<R>, Refusal> {
        self.with_entry(key, |door, key, spot| door.edit(key, Some(spot), event, edit)).transpose()
    }

    /// Like [`Self::edit`], but a missing key is an empty collection. It is stored if it changes.
    #[inline]
    pub fn edit_or_create<C: Collection, R>(
        &mut self,
        key: &[u8],
        event: Event,
        edit: impl FnOnce(&mut Editor<C>) -> R,
    ) -> Result<R, Refusal> {
        let key = self.key(key);
        let mut door = self.open_door(&key);
        let found = door.find(&key);
        door.edit(&key, found, event, edit)
    }

    /// Edits a string where it lies, after creating it or padding it with zeros to `min_len` bytes.
    /// `edit` returns whether it changed anything.
    pub fn edit_string(
        &mut self,
        key: &[u8],
        min_len: usize,
        event: Event,
        edit: impl FnOnce(&mut [u8]) -> bool,
    ) -> Result<(), Refusal> {
        let limit = self.visit.store.budget.limit();
        let key = self.key(key);
        let mut door = self.open_door(&key);
        let found = door.find(&key);
        let entry = found.map(|spot| door.database.entry(&spot));
        let old_len = entry.map(|entry| entry.string()).transpose()?.map(|old| old.bytes().len());
        let grows = old_len < Some(min_len);
        if grows && min_len > limit {
            return Err(Refusal::OutOfMemory);
        }
        let deadline_ms = entry.and_then(|entry| entry.deadline_ms());
        let changed = match found {
            Some(mut spot) if !grows && entry.is_some_and(|entry| entry.object().is_none()) => {
                door.touch(&mut spot, Access::Write);
                edit(door.database.entries.inline_mut(spot.cell.handle()))
            }
            _ => {
                let old = found.map(|spot| door.database.lend(&spot).body);
                let (body, changed) = pad_and_edit(old, min_len, edit);
                door.put(&key, found, Value { kind: Kind::String, body }, deadline_ms);
                changed
            }
        };
        if changed || grows {
            door.finish(&key, event);
        }
        Ok(())
    }

    #[inline(always)]
    fn with_entry<R>(
        &mut self,
        key: &[u8],
        act: impl FnOnce(&mut Door<'_>, &Key<'_>, Spot) -> R,
    ) -> Option<R> {
        let key = self.key(key);
        let mut door = self.door(&key)?;
        let spot = door.find(&key)?;
        Some(act(&mut door, &key, spot))
    }
}

impl Door<'_> {
    /// Stores a value in a new entry, or in the one `found`, whose object has been taken out.
    #[inline]
    fn put(&mut self, key: &Key<'_>, found: Option<Spot>, value: Value<'_>, deadline: Option<u64>) {
        match found {
            Some(mut spot) => {
                self.touch(&mut spot, Access::Write);
                self.database.rewrite(&mut spot, key.name, value, deadline);
            }
            None => self.create(key, value, deadline),
        }
    }

    #[inline]
    fn edit<C: Collection, R>(
        &mut self,
        key: &Key<'_>,
        found: Option<Spot>,
        event: Event,
        edit: impl FnOnce(&mut Editor<C>) -> R,
    ) -> Result<R, Refusal> {
        let (collection, deadline_ms) = match &found {
            Some(spot) => {
                let entry = self.database.entry(spot);
                entry.expect(C::KIND)?;
                let deadline_ms = entry.deadline_ms();
                (self.database.lend(spot).into_collection(), deadline_ms)
            }
            None => (C::open(Form::Packed(self.database.entries.take_buffer())), None),
        };
        let mut editor = Editor { collection, events: None };
        let result = edit(&mut editor);
        let (changed, is_gone) = (editor.changed(), editor.is_gone());
        let value = Value::collection(editor.collection);
        if !is_gone && (changed || found.is_some()) {
            self.put(key, found, value, deadline_ms);
        } else {
            self.discard(found, value);
        }
        if changed && (found.is_some() || !is_gone) {
            for &event in editor.events.unwrap_or(&[event]) {
                self.finish(key, event);
            }
            if is_gone {
                self.finish(key, Event::DEL);
            }
        }
        Ok(result)
    }

    fn discard(&mut self, found: Option<Spot>, value: Value<'_>) {
        found.into_iter().for_each(|spot| self.database.remove(spot));
        if let Body::Inline(bytes) = value.body {
            self.database.entries.recycle(bytes);
        }
    }
}

fn pad_and_edit(
    old: Option<Body<'static>>,
    min_len: usize,
    edit: impl FnOnce(&mut [u8]) -> bool,
) -> (Body<'static>, bool) {
    let mut bytes = match old {
        Some(Body::Inline(bytes)) => bytes.into_owned(),
        // Only a string that a reply is still sending is copied.
        Some(Body::Object(Object::Text(text))) => Arc::unwrap_or_clone(text),
        Some(Body::Object(_)) => unreachable!("the key holds a string"),
        None => vec![0; min_len],
    };
    if min_len > bytes.capacity().max(MAX_INLINE_BYTES) {
        // An eighth to spare keeps a run of appends linear, and wastes little.
        bytes.reserve_exact(min_len - bytes.len() + bytes.len() / 8);
    }
    bytes.resize(bytes.len().max(min_len), 0);
    let changed = edit(&mut bytes);
    (Value::string(Cow::Owned(bytes)).body, changed)
}

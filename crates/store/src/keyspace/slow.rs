//! Keeps the work on very large collections from stalling a shard.

use super::Keyspace;
use crate::frozen::Frozen;
use crate::key::Key;
use crate::value::{Body, Object, Value};

/// How many expired members are removed ahead of a command, at a time.
const MEMBERS_PER_STEP: usize = 2048;

/// Whether a command can use a key without a stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// It can.
    Ready,
    /// Many members have expired. Some have now been removed, and more are left.
    Expiring,
    /// A long read has the value, so an edit would have to copy it.
    BeingRead,
}

impl Keyspace<'_> {
    /// Takes a step towards making `key` quick to use. In most databases it costs no lookup.
    #[inline]
    pub fn get_ready(&mut self, key: &Key<'_>, for_write: bool) -> Readiness {
        match self.shard(key).database(self.db) {
            Some(database) if database.entries.has_slow_objects() => {
                self.obstacle(key, for_write).unwrap_or(Readiness::Ready)
            }
            _ => Readiness::Ready,
        }
    }

    /// Shares a key's value, if that is a large collection, to be read without holding its shard.
    pub fn freeze(&mut self, key: &[u8]) -> Option<Frozen> {
        let key = self.key(key);
        let mut door = self.door(&key)?;
        let mut spot = door.find(&key)?;
        let entry = door.database.entry(&spot);
        match entry.object()? {
            Object::Text(_) => return None,
            Object::Frozen(frozen) if frozen.is_being_read() => return Some(frozen.clone()),
            Object::Frozen(_) | Object::Large(_) => {}
        }
        let (kind, deadline_ms) = (entry.kind(), entry.deadline_ms());
        let large = door.database.entries.detach(spot.cell.handle())?.into_large();
        let frozen = Frozen::new(large, kind, door.visit.now_ms);
        let value = Value { kind, body: Body::Object(Object::Frozen(frozen.clone())) };
        door.database.rewrite(&mut spot, key.name, value, deadline_ms);
        Some(frozen)
    }

    #[inline(never)]
    fn obstacle(&mut self, key: &Key<'_>, for_write: bool) -> Option<Readiness> {
        let now_ms = self.now_ms();
        let is_due = |due_ms: Option<u64>| due_ms.is_some_and(|due_ms| due_ms < now_ms);
        let mut door = self.door(key)?;
        let spot = door.database.find(key)?;
        let object = door.database.entry(&spot).object()?;
        let is_expiring = is_due(object.next_deadline_ms());
        if matches!(object, Object::Frozen(frozen) if frozen.is_worth_waiting_for(now_ms)) {
            return (for_write || is_expiring).then_some(Readiness::BeingRead);
        }
        let spot = door.expire(is_expiring.then_some(spot)?, MEMBERS_PER_STEP)?;
        is_due(door.database.entry(&spot).due_ms()).then_some(Readiness::Expiring)
    }
}

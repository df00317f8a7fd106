//! Keyspace notifications.

use std::sync::atomic::{AtomicU16, Ordering};

use hotslot_settings::KeyspaceEvents;
use hotslot_store::{Change, Class, Interest, InterestGuard};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::channels::{Audience, Channels};

#[derive(Default)]
pub(crate) struct Notifications {
    events: AtomicU16,
    interest: Mutex<Option<InterestGuard>>,
}

impl Notifications {
    pub fn configure(&self, events: KeyspaceEvents, interest: &Interest) {
        self.events.store(events.bits(), Ordering::Relaxed);
        *self.interest.lock() = (!events.is_empty()).then(|| interest.hold());
    }

    #[inline]
    pub(super) fn changed(&self, change: Change<'_>, channels: &Channels) {
        let events = KeyspaceEvents::from_bits_retain(self.events.load(Ordering::Relaxed));
        if !events.is_empty()
            && events.publishes(letter(change.event.class))
            && channels.count(Audience::Channel) + channels.count(Audience::Pattern) > 0
        {
            publish(change, events, channels);
        }
    }
}

fn publish(change: Change<'_>, events: KeyspaceEvents, channels: &Channels) {
    let (key, event) = (change.key, change.event.name.as_bytes());
    let forms = [
        (KeyspaceEvents::KEYSPACE, b"__keyspace@", key, event),
        (KeyspaceEvents::KEYEVENT, b"__keyevent@", event, key),
    ];
    for (_, prefix, topic, message) in forms.into_iter().filter(|form| events.contains(form.0)) {
        let mut channel = SmallVec::<[u8; 128]>::new();
        for part in [prefix, itoa::Buffer::new().format(change.db).as_bytes(), b"__:", topic] {
            channel.extend_from_slice(part);
        }
        channels.publish(&channel, message);
    }
}

fn letter(class: Class) -> KeyspaceEvents {
    match class {
        Class::Generic => KeyspaceEvents::GENERIC,
        Class::String => KeyspaceEvents::STRING,
        Class::List => KeyspaceEvents::LIST,
        Class::Set => KeyspaceEvents::SET,
        Class::Hash => KeyspaceEvents::HASH,
        Class::SortedSet => KeyspaceEvents::ZSET,
        Class::Stream => KeyspaceEvents::STREAM,
        Class::Expired => KeyspaceEvents::EXPIRED,
        Class::Evicted => KeyspaceEvents::EVICTED,
        Class::New => KeyspaceEvents::NEW,
        Class::Miss => KeyspaceEvents::KEY_MISS,
        Class::Unannounced => KeyspaceEvents::empty(),
    }
}

//! Hands the store's changes to those who wait for them.
//!
//! The store tells of a change with the key's shard held, and a client signs up for a key with that
//! shard held too, so no change slips between a command and its signing up. Nothing here takes a
//! shard, and nothing here writes to another client's output: that goes through its mailbox.

mod blocked;
mod channels;
mod index;
mod monitors;
mod notifications;
mod tracking;
mod watches;

pub(super) use blocked::{Next, Ready};
pub(crate) use channels::{Audience, Subscriptions};
use hotslot_store::{Change, Class, Interest, Keyspace, Observer, Upheaval};
pub(crate) use tracking::{Tracker, TrackingMode};
pub(crate) use watches::Watched;

#[derive(Default)]
pub(crate) struct Observers {
    pub interest: Interest,
    pub watches: watches::Watches,
    pub blocked: blocked::Blocked,
    pub channels: channels::Channels,
    pub notifications: notifications::Notifications,
    pub tracking: tracking::Tracking,
    pub monitors: monitors::Monitors,
}

impl Observer for Observers {
    fn changed(&self, change: Change<'_>) {
        if !matches!(change.event.class, Class::Miss | Class::New) {
            self.blocked.changed(change);
            if !change.event.is_bookkeeping {
                self.watches.changed(change);
                self.tracking.changed(change);
            }
        }
        self.notifications.changed(change, &self.channels);
    }

    fn upheaval(&self, upheaval: Upheaval, before: &Keyspace<'_>) {
        self.watches.upheaval(upheaval, before);
        self.blocked.upheaval(upheaval);
        self.tracking.invalidate_all();
    }
}

fn concerns(upheaval: Upheaval, db: u8) -> bool {
    match upheaval {
        Upheaval::Flush(flushed) => flushed.is_none_or(|flushed| flushed == db),
        Upheaval::Swap(a, b) => db == a || db == b,
    }
}

//! Hands the store's changes to those who wait for them.

use hotslot_store::{Change, Keyspace, Observer, Upheaval};

pub(super) struct Observers;

impl Observer for Observers {
    fn changed(&self, _change: Change<'_>) {}

    fn upheaval(&self, _upheaval: Upheaval, _before: &Keyspace<'_>) {}
}

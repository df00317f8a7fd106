//! The nodes that this one has lately greeted or been greeted by.
//!
//! They find each other this way before there is a map, and when its addresses are out of date.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::formation::Greeting;
use crate::{MAX_MEMBERS, NodeId};

/// Several rounds of the search for a leader, in each of which a node greets its seeds.
const LIFETIME: Duration = Duration::from_secs(5);

/// At most one greeting for each node and for each address.
#[derive(Default)]
pub(crate) struct Contacts(Mutex<Vec<(Instant, Greeting)>>);

impl Contacts {
    pub fn record(&self, greeting: Greeting) {
        let mut contacts = self.0.lock();
        contacts.retain(|(met, other)| {
            met.elapsed() < LIFETIME
                && other.id != greeting.id
                && !other.addresses.same_grpc(&greeting.addresses)
        });
        if contacts.len() < MAX_MEMBERS {
            contacts.push((Instant::now(), greeting));
        }
    }

    pub fn recent(&self) -> Vec<Greeting> {
        let contacts = self.0.lock();
        let recent = contacts.iter().filter(|(met, _)| met.elapsed() < LIFETIME);
        recent.map(|(_, greeting)| greeting.clone()).collect()
    }

    /// The gRPC address that `id` gave, if it was met lately.
    pub fn address_of(&self, id: NodeId) -> Option<String> {
        let contacts = self.0.lock();
        let (met, greeting) = contacts.iter().find(|(_, greeting)| greeting.id == id)?;
        (met.elapsed() < LIFETIME).then(|| greeting.addresses.grpc())
    }
}

//! Client-side caching: who may have cached which key, and telling them when it changes.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use hotslot_store::{Change, InterestGuard};
use parking_lot::RwLock;

use super::index::Index;
use crate::engine::activity::Modes;
use crate::engine::mail::Mail;
use crate::engine::{Client, Context, Server};
use crate::table::{Acl, Args, Command, Flags};

/// The most that the remembered keys may take, however few they are.
const MAX_KEY_BYTES: usize = 256 * 1024 * 1024;

/// The most keys that one step forgets.
const FORGET_STEP: usize = 128;

/// Which keys a client is told of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TrackingMode {
    /// Those that it reads.
    Reads,
    /// Those that it reads right after CLIENT CACHING YES.
    OptIn,
    /// Those that it reads, except right after CLIENT CACHING NO.
    OptOut,
    /// All that start with one of its prefixes.
    Broadcast,
}

/// What a client has asked of CLIENT TRACKING.
#[derive(Clone)]
pub(crate) struct Tracker {
    pub mode: TrackingMode,
    /// In order.
    pub prefixes: Vec<Box<[u8]>>,
    /// It is not told of its own writes.
    pub no_loop: bool,
    /// The client that is told in its place, and that one's id.
    pub redirect: Option<(Weak<Client>, u64)>,
    /// That client had gone when there was something to tell.
    pub is_redirect_broken: bool,
}

impl Tracker {
    fn tell(&mut self, client: &Client, writer_id: u64, mail: Mail) {
        if self.no_loop && writer_id == client.id {
            return;
        }
        let Some((target, id)) = &self.redirect else { return client.post(mail) };
        match target.upgrade().filter(|target| !target.is_killed()) {
            Some(target) => target.post(mail),
            None => {
                self.is_redirect_broken = true;
                client.post(Mail::RedirectBroken(*id));
            }
        }
    }
}

type Listeners = Vec<Arc<Client>>;

#[derive(Default)]
pub(crate) struct Tracking {
    /// The readers of each key, in any database, by their addresses.
    readers: Index<Vec<Weak<Client>>>,
    /// The connected clients that have ever tracked, and so may be among the readers.
    clients: RwLock<BTreeMap<u64, (Arc<Client>, InterestGuard)>>,
    /// Those in broadcast mode, by prefix.
    listeners: RwLock<BTreeMap<Box<[u8]>, Listeners>>,
    has_listeners: AtomicBool,
}

impl Tracking {
    pub fn keys(&self) -> usize {
        self.readers.len()
    }

    pub fn prefixes(&self) -> usize {
        self.listeners.read().len()
    }

    /// Invalidates some keys, if more than `max_keys` are remembered. Returns whether it did.
    pub fn shrink(&self, max_keys: usize) -> bool {
        let is_over = || {
            (1..self.readers.len()).contains(&max_keys) || self.readers.name_bytes() > MAX_KEY_BYTES
        };
        let surplus = std::iter::from_fn(|| is_over().then(|| self.readers.any_name())?);
        surplus.take(FORGET_STEP).map(|key| self.invalidate(&key, 0)).count() > 0
    }

    /// Forgets a client that is leaving.
    pub fn remove(&self, client: &Client) {
        let mut clients = self.clients.write();
        if clients.remove(&client.id).is_some() && clients.is_empty() {
            self.readers.clear();
        }
    }

    #[inline]
    pub(super) fn changed(&self, change: Change<'_>) {
        self.invalidate(change.key, change.client_id);
        if self.has_listeners.load(Relaxed) {
            self.broadcast(change);
        }
    }

    pub(super) fn invalidate_all(&self) {
        self.readers.clear();
        for (client, _) in self.clients.read().values() {
            if let Some(tracker) = &mut *client.activity.tracker.lock() {
                tracker.tell(client, 0, Mail::AllStale);
            }
        }
    }

    #[inline]
    fn invalidate(&self, key: &[u8], writer_id: u64) {
        let Some(readers) = self.readers.update(key, mem::take) else { return };
        let mail = Mail::Stale(key.into());
        for client in readers.iter().filter_map(Weak::upgrade) {
            let mut tracker = client.activity.tracker.lock();
            if let Some(tracker) = tracker.as_mut().filter(|it| it.mode != TrackingMode::Broadcast)
            {
                tracker.tell(&client, writer_id, mail.clone());
            }
        }
    }

    fn broadcast(&self, Change { key, client_id, .. }: Change<'_>) {
        let listeners = self.listeners.read();
        for (prefix, clients) in listeners.iter().filter(|(prefix, _)| key.starts_with(prefix)) {
            let mail = Mail::StaleUnder { key: key.into(), prefix_len: prefix.len() };
            for client in clients {
                if let Some(tracker) = &mut *client.activity.tracker.lock() {
                    tracker.tell(client, client_id, mail.clone());
                }
            }
        }
    }

    fn remember(&self, key: &[u8], client: &Arc<Client>) {
        self.readers.add(key, |readers| {
            if readers.len() == readers.capacity() {
                readers.retain(|reader| reader.strong_count() > 0);
            }
            if let Err(place) = readers.binary_search_by_key(&Arc::as_ptr(client), Weak::as_ptr) {
                readers.insert(place, Arc::downgrade(client));
            }
        });
    }

    fn listen(&self, client: &Arc<Client>, old: &[Box<[u8]>], new: &[Box<[u8]>]) {
        let mut listeners = self.listeners.write();
        for prefix in old {
            let clients = listeners.entry(prefix.clone()).or_default();
            clients.retain(|other| other.id != client.id);
            if clients.is_empty() {
                listeners.remove(prefix);
            }
        }
        for prefix in new {
            listeners.entry(prefix.clone()).or_default().push(Arc::clone(client));
        }
        self.has_listeners.store(!listeners.is_empty(), Relaxed);
    }
}

impl Server {
    /// Turns a client's tracking on, changes it, or turns it off.
    pub(crate) fn track(&self, client: &Arc<Client>, tracker: Option<Tracker>) {
        let tracking = &self.observers.tracking;
        if tracker.is_some() {
            let entry = (Arc::clone(client), self.observers.interest.hold());
            tracking.clients.write().insert(client.id, entry);
        } else {
            client.activity.set(Modes::CACHING, false);
        }
        client.activity.set(Modes::TRACKING, tracker.is_some());
        let old = mem::replace(&mut *client.activity.tracker.lock(), tracker.clone());
        let [old, new] = [old, tracker].map(|it| it.map(|it| it.prefixes).unwrap_or_default());
        if old != new {
            tracking.listen(client, &old, &new);
        }
    }
}

impl Context<'_> {
    /// Remembers the keys that a tracking client has just read, before their shards are let go.
    #[inline(never)]
    pub(crate) fn remember_reads(&self, command: &Command, args: Args<'_>) {
        let (client, tracking) = (&self.session.client, &self.server.observers.tracking);
        let is_excepted = client.activity.modes().contains(Modes::CACHING);
        let caches = match client.activity.tracker.lock().as_ref().map(|tracker| tracker.mode) {
            Some(TrackingMode::Reads) => true,
            Some(TrackingMode::OptIn) => is_excepted,
            Some(TrackingMode::OptOut) => !is_excepted,
            Some(TrackingMode::Broadcast) | None => false,
        };
        // A script counts for what it reads, not for what it declares.
        if caches
            && command.flags.contains(Flags::READONLY)
            && !command.acl.contains(Acl::SCRIPTING)
        {
            command.each_key(args, |key, _| {
                tracking.remember(key, client);
                tracking.shrink(self.settings.tracking_table_max_keys);
            });
        }
    }
}

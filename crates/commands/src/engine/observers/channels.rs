//! Who is subscribed to what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::index::{Index, Vacancy};
use crate::engine::activity::Modes;
use crate::engine::mail::Mail;
use crate::engine::{Client, Server, Session};
use crate::text;

/// About what a subscription takes, besides two copies of its name.
const SUBSCRIPTION_BYTES: usize = 128;

/// The ways to subscribe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Channel,
    Pattern,
    ShardChannel,
}

impl Audience {
    const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::ShardChannel];
}

/// By client id.
type Subscribers = BTreeMap<u64, Arc<Client>>;

impl Vacancy for Subscribers {
    fn is_vacant(&self) -> bool {
        self.is_empty()
    }
}

/// An index for each audience. Messages are posted under its lock, so that none comes after its
/// subscription has ended.
pub(crate) struct Channels([Index<Subscribers>; 3]);

impl Default for Channels {
    /// Every message is tried against all patterns, so those are kept together.
    fn default() -> Self {
        Self([Index::default(), Index::with_stripes(1), Index::default()])
    }
}

impl Channels {
    /// How many names have a subscriber.
    #[inline]
    pub fn count(&self, audience: Audience) -> usize {
        self.of(audience).len()
    }

    pub fn each_name(&self, audience: Audience, mut see: impl FnMut(&[u8])) {
        self.of(audience).each(|name, _| see(name));
    }

    pub fn subscribers(&self, audience: Audience, name: &[u8]) -> usize {
        self.of(audience).read(name, Subscribers::len).unwrap_or(0)
    }

    /// Posts a message to this node's subscribers, and counts them.
    pub fn publish(&self, channel: &[u8], message: &[u8]) -> usize {
        let post = |all: &Subscribers| post(all, &[b"message", channel, message]);
        let mut count = self.of(Audience::Channel).read(channel, post).unwrap_or(0);
        self.of(Audience::Pattern).each(|pattern, all| {
            if text::matches_channel(pattern, channel) {
                count += self::post(all, &[b"pmessage", pattern, channel, message]);
            }
        });
        count
    }

    /// The same, for a shard channel.
    pub fn publish_to_shard(&self, channel: &[u8], message: &[u8]) -> usize {
        let post = |all: &Subscribers| post(all, &[b"smessage", channel, message]);
        self.of(Audience::ShardChannel).read(channel, post).unwrap_or(0)
    }

    #[inline]
    fn of(&self, audience: Audience) -> &Index<Subscribers> {
        &self.0[audience as usize]
    }
}

/// The message is encoded once, and shared by all mailboxes.
fn post(subscribers: &Subscribers, words: &[&[u8]]) -> usize {
    let mail = Mail::message(words);
    subscribers.values().for_each(|client| client.post(mail.clone()));
    subscribers.len()
}

/// What one client is subscribed to.
#[derive(Default)]
pub(crate) struct Subscriptions {
    names: [BTreeSet<Box<[u8]>>; 3],
    pub bytes: usize,
}

impl Subscriptions {
    pub fn names(&self, audience: Audience) -> &BTreeSet<Box<[u8]>> {
        &self.names[audience as usize]
    }
}

impl Session {
    pub fn subscribe(&mut self, server: &Server, audience: Audience, name: &[u8]) {
        if self.subscriptions.names[audience as usize].insert(name.into()) {
            self.subscriptions.bytes += SUBSCRIPTION_BYTES + 2 * name.len();
            let (index, client) = (server.observers.channels.of(audience), &self.client);
            index.add(name, |all| all.insert(client.id, Arc::clone(client)));
            self.show_subscriptions(audience);
        }
    }

    pub fn unsubscribe(&mut self, server: &Server, audience: Audience, name: &[u8]) {
        if self.subscriptions.names[audience as usize].remove(name) {
            self.subscriptions.bytes -= SUBSCRIPTION_BYTES + 2 * name.len();
            server.observers.channels.of(audience).update(name, |all| all.remove(&self.client.id));
            self.show_subscriptions(audience);
        }
    }

    pub(crate) fn unsubscribe_from_all(&mut self, server: &Server) {
        for audience in Audience::ALL {
            for name in self.subscriptions.names(audience).clone() {
                self.unsubscribe(server, audience, &name);
            }
        }
    }

    fn show_subscriptions(&self, audience: Audience) {
        let (activity, count) = (&self.client.activity, self.subscriptions.names(audience).len());
        activity.subscriptions[audience as usize].set(count as u64);
        activity.set(Modes::SUBSCRIBED, self.subscriptions.bytes > 0);
    }
}

impl Server {
    /// Passes a message that was published on another node to this node's subscribers.
    pub fn deliver(&self, channel: &[u8], message: &[u8]) {
        self.observers.channels.publish(channel, message);
    }
}

//! Carries published messages to the other nodes: in order, in batches, and at most once.
//!
//! Each node that is up has a queue and a stream of its own, so a slow or dead one holds up nobody.

use std::collections::HashMap;
use std::convert::Infallible;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, mpsc, watch};
use tokio::task::JoinSet;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::client::connect;
use crate::plane::Context;
use crate::proto::messages_client::MessagesClient;
use crate::proto::messages_server::Messages;
use crate::proto::{MessageBatch, PublishedMessage, RelayResponse};
use crate::{ClusterMap, Error, PasswordSource, describe_failure, host_port};

/// What may wait for one node. Further messages are not sent to it.
const MAX_QUEUE_BYTES: usize = 64 * 1024 * 1024;

/// A batch is what has waited, and takes no more on the wire than it did in the queue.
pub(crate) const MAX_BATCH_BYTES: usize = MAX_QUEUE_BYTES;

const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// The messages that wait for the other nodes.
#[derive(Default)]
pub struct Relay(RwLock<Vec<Arc<Link>>>);

impl Relay {
    /// Queues a message for every other node that is up. It never waits for one.
    pub fn send(&self, channel: &[u8], message: &[u8]) {
        self.0.read().iter().for_each(|link| link.push(channel, message));
    }
}

#[derive(Default)]
struct Queue {
    messages: Vec<PublishedMessage>,
    bytes: usize,
    dropped: u64,
}

#[derive(Default)]
struct Link {
    queue: Mutex<Queue>,
    filled: Notify,
}

impl Link {
    fn push(&self, channel: &[u8], message: &[u8]) {
        let mut queue = self.queue.lock();
        let bytes = queue.bytes + size_of::<PublishedMessage>() + channel.len() + message.len();
        if bytes > MAX_QUEUE_BYTES {
            queue.dropped += 1;
        } else {
            queue.bytes = bytes;
            queue.messages.push(PublishedMessage { channel: channel.into(), data: message.into() });
        }
        if queue.messages.len() <= 1 {
            self.filled.notify_one();
        }
    }

    /// Streams to `address`, over a new connection after each failure.
    async fn carry(self: Arc<Self>, address: String, password: PasswordSource) {
        loop {
            if self.queue.lock().messages.is_empty() {
                self.filled.notified().await;
            }
            if let Err(status) = self.stream(&address, &password).await {
                tracing::debug!("cannot relay to {address}: {}", describe_failure(&status));
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn stream(&self, address: &str, password: &PasswordSource) -> Result<(), Status> {
        let mut client = MessagesClient::new(connect(address, password.clone())?);
        let (batches, receiver) = mpsc::channel(1);
        let feed = async {
            while let Ok(place) = batches.reserve().await {
                let Queue { messages, dropped, .. } = mem::take(&mut *self.queue.lock());
                if dropped > 0 {
                    tracing::warn!(
                        "{dropped} published messages did not fit the queue to {address}"
                    );
                }
                if messages.is_empty() {
                    self.filled.notified().await;
                } else {
                    place.send(MessageBatch { messages });
                }
            }
        };
        tokio::select! {
            ended = client.relay(ReceiverStream::new(receiver)) => ended.map(drop),
            () = feed => Ok(()),
        }
    }
}

/// Keeps a link to each other member that is up.
pub(crate) async fn run(
    context: Arc<Context>,
    mut maps: watch::Receiver<Arc<ClusterMap>>,
) -> Result<Infallible, Error> {
    let mut links = HashMap::new();
    loop {
        let map = maps.borrow_and_update().clone();
        let mut old_links = mem::take(&mut links);
        for (&id, member) in map.members.iter().filter(|(id, it)| it.up && **id != context.id) {
            let address = host_port(&member.addresses.host, member.addresses.grpc_port);
            let link = old_links.remove(&(id, address.clone())).unwrap_or_else(|| {
                // The task ends when its set is dropped.
                let (link, mut task) = (Arc::<Link>::default(), JoinSet::new());
                task.spawn(link.clone().carry(address.clone(), context.options.password.clone()));
                (link, task)
            });
            links.insert((id, address), link);
        }
        drop(old_links);
        *context.options.relay.0.write() = links.values().map(|(link, _)| link.clone()).collect();
        maps.changed().await.map_err(std::io::Error::other)?;
    }
}

#[tonic::async_trait]
impl Messages for Context {
    async fn relay(
        &self,
        request: Request<Streaming<MessageBatch>>,
    ) -> Result<Response<RelayResponse>, Status> {
        let mut batches = request.into_inner();
        while let Some(batch) = batches.message().await? {
            for message in batch.messages {
                (self.options.deliver)(&message.channel, &message.data);
                // A flood must not starve the heartbeats.
                tokio::task::consume_budget().await;
            }
        }
        Ok(Response::new(RelayResponse {}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_nobody_empties_stays_bounded() {
        let (link, message) = (Link::default(), vec![0; MAX_QUEUE_BYTES / 3]);
        (0..5).for_each(|_| link.push(b"channel", &message));
        let queue = link.queue.lock();
        assert_eq!((queue.messages.len(), queue.dropped), (2, 3));
    }
}

//! Joins the node to its control plane: what it announces, and the maps that it follows.

use std::sync::Arc;
use std::time::Duration;

use hotslot_commands::{Endpoint, Peer, Server, Topology};
use hotslot_control::{
    Addresses, ClusterMap, ExternalAddresses, Load, NodeId, Options, Relay, Shape, Survey,
};
use hotslot_settings::Settings;
use hotslot_store::Keyspace;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;

use crate::Error;

const FLUSH_RETRY_INTERVAL: Duration = Duration::from_millis(1);

pub(crate) fn options(
    server: &Arc<Server>,
    relay: Arc<Relay>,
    surveys: UnboundedSender<Survey>,
) -> Result<Options, Error> {
    let settings = server.settings();
    let (for_password, for_load) = (Arc::clone(server), Arc::clone(server));
    let for_messages = Arc::clone(server);
    Ok(Options {
        addresses: addresses(&settings),
        seeds: settings.seeds.clone(),
        shape: Shape::new(settings.primaries, settings.replicas)?,
        dir: settings.dir.clone(),
        password: Arc::new(move || {
            for_password.settings().requirepass.as_ref().map(|password| password.expose().into())
        }),
        relay,
        surveys,
        deliver: Arc::new(move |channel, message| for_messages.deliver(channel, message)),
        load: Arc::new(move || Load {
            keys: for_load.store().recent_keys() as u64,
            used_memory_bytes: for_load.store().used_bytes() as u64,
            maxmemory_bytes: for_load.settings().maxmemory_bytes,
        }),
    })
}

fn addresses(settings: &Settings) -> Addresses {
    let host = match &settings.announce_host {
        Some(host) => host.clone(),
        None if settings.bind.is_unspecified() => {
            rustix::system::uname().nodename().to_string_lossy().into_owned()
        }
        None => settings.bind.to_string(),
    };
    let external = settings.external_address();
    Addresses {
        host,
        plain_port: settings.port,
        cluster_port: settings.cluster_port(),
        grpc_port: settings.grpc_port(),
        http_port: settings.http_port(),
        external: external
            .map(|(host, cluster_port)| ExternalAddresses { host: host.to_owned(), cluster_port }),
    }
}

/// Routes by the current map at once, and by each later one as long as the future runs. The
/// receiver tells whether the node routes by the map of a cluster.
pub(crate) fn follow(
    server: Arc<Server>,
    me: NodeId,
    mut maps: watch::Receiver<Arc<ClusterMap>>,
) -> (impl Future<Output = ()>, watch::Receiver<bool>) {
    let (set_ready, is_ready) = watch::channel(false);
    let adopt = move |server: &Server, map: &ClusterMap| {
        server.set_topology(topology(map, me));
        set_ready.send_replace(map.is_formed());
        map.group_of(me)
    };
    let mut group = adopt(&server, &maps.borrow_and_update());
    let following = async move {
        while maps.changed().await.is_ok() {
            let before = std::mem::replace(&mut group, adopt(&server, &maps.borrow_and_update()));
            // Another node serves these keys now, so they would be stale if the slots came back.
            while before.is_some() && before != group && !try_flush(&server) {
                tokio::time::sleep(FLUSH_RETRY_INTERVAL).await;
            }
        }
    };
    (following, is_ready)
}

/// Drops every key, unless a shard is busy.
fn try_flush(server: &Server) -> bool {
    let mut keyspace = Keyspace::new(server.store(), server.now_ms(), 0);
    let acquired = keyspace.acquire(server.store().all_shards());
    if acquired {
        keyspace.flush(None);
        keyspace.release();
    }
    acquired
}

fn topology(map: &ClusterMap, me: NodeId) -> Topology {
    let peers = map.members.iter().map(|(&id, member)| {
        let Addresses { host, cluster_port, grpc_port, external, .. } = member.addresses.clone();
        Peer {
            id: id.to_string(),
            internal: Endpoint { host, port: cluster_port },
            external: external.map(|at| Endpoint { host: at.host, port: at.cluster_port }),
            grpc_port,
            is_up: member.up,
            group: map.group_of(id),
            epoch: map.slots_of(id).map(|run| run.epoch).max().unwrap_or(0),
            slots: map.slots_of(id).map(|run| run.first..=run.last).collect(),
        }
    });
    Topology::new(me.to_string(), peers.collect())
}

#[cfg(test)]
mod tests {
    use hotslot_control::Group;
    use hotslot_store::{Class, Deadline, Event, Value};

    use super::*;
    use crate::host::Process;

    #[tokio::test]
    async fn keys_go_when_another_node_takes_over_the_group() {
        let me = NodeId::from(1);
        let owned_by = |primary| {
            Arc::new(ClusterMap { groups: [(0, Group { primary })].into(), ..Default::default() })
        };
        for (next_primary, kept) in [(me, true), (NodeId::from(2), false)] {
            let host = Process::new(watch::Sender::new(false), Arc::default());
            let server = Server::new(Settings::default(), Box::new(host));
            let mut keyspace = Keyspace::new(server.store(), 0, 0);
            assert!(keyspace.acquire(server.store().all_shards()));
            let event = Event::new(Class::String, "set");
            keyspace.set(b"key", Value::string(b"value"), Deadline::Keep, event);
            keyspace.release();

            let (publisher, maps) = watch::channel(owned_by(me));
            let (following, _) = follow(Arc::clone(&server), me, maps);
            publisher.send_replace(owned_by(next_primary));
            drop(publisher);
            following.await;
            assert!(keyspace.acquire(server.store().all_shards()));
            assert_eq!(keyspace.holds(0, b"key"), kept);
        }
    }
}

//! Starts and stops a node's part of the control plane.

use std::convert::Infallible;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::JoinSet;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::client::Dialer;
use crate::contacts::Contacts;
use crate::formation::Greeting;
use crate::known::KnownMap;
use crate::leader::Heartbeats;
use crate::raft::{Consensus, RaftGroup};
use crate::store::Store;
use crate::survey::MAX_SURVEYS;
use crate::{ClusterMap, Error, NodeId, Options, discovery, relay, server};

/// A node's part of the control plane. It runs on the tokio runtime that started it.
pub struct ControlPlane {
    context: Arc<Context>,
    maps: watch::Receiver<Arc<ClusterMap>>,
    tasks: JoinSet<Result<Infallible, Error>>,
}

impl ControlPlane {
    /// Opens the store, serves gRPC on `listener`, and sets out to found or join the cluster.
    pub async fn start(options: Options, listener: std::net::TcpListener) -> Result<Self, Error> {
        options.validate()?;
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let context = Arc::new(Context::open(options)?);
        let (publisher, maps) = watch::channel(Arc::default());
        let mut tasks = JoinSet::new();
        let health = HealthReporter::new();
        report(&health, false).await;
        let serving = server::serve(context.clone(), listener, health.clone());
        tasks.spawn(async { Err(serving.await.into()) });
        tasks.spawn(discovery::run(context.clone()));
        tasks.spawn(relay::run(context.clone(), maps.clone()));
        tasks.spawn(publish(context.clone(), publisher, health));
        Ok(Self { context, maps, tasks })
    }

    /// This node's ID.
    pub fn node_id(&self) -> NodeId {
        self.context.id
    }

    /// The map to serve from. It either is formed and has this node as a member, or is empty: until
    /// the node has joined, and again if another takes its place.
    pub fn maps(&self) -> watch::Receiver<Arc<ClusterMap>> {
        self.maps.clone()
    }

    /// Waits until the control plane fails for good, after which the node should stop.
    /// It is safe to cancel.
    pub async fn failed(&mut self) -> Error {
        match self.tasks.join_next().await {
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => Error::Io(panic.into()),
            None => std::future::pending().await,
        }
    }

    /// Closes the gRPC port and stops Raft. Open connections end with the runtime.
    pub async fn shutdown(mut self) {
        self.tasks.shutdown().await;
        self.context.consensus.stop().await;
    }
}

/// What the tasks of one control plane share.
pub(crate) struct Context {
    pub id: NodeId,
    pub options: Options,
    pub known: Arc<KnownMap>,
    pub contacts: Arc<Contacts>,
    pub dialer: Arc<Dialer>,
    pub consensus: Arc<Consensus>,
    pub heartbeats: Heartbeats,
    /// The node that this one wants as the founder.
    pub backs: Mutex<Option<NodeId>>,
    /// The Raft group in which this node can never gather a majority again.
    pub stranded_in: Mutex<Option<RaftGroup>>,
    /// The gRPC address of the leader, while this node follows one.
    pub following: Mutex<Option<String>>,
    /// Why the node last found no leader.
    pub waiting_for: Mutex<String>,
    /// Fires once the node has asked the others for a newer map than the one on its disk.
    pub caught_up: Notify,
    pub survey_places: Arc<Semaphore>,
}

impl Context {
    fn open(options: Options) -> Result<Self, Error> {
        let store = Store::open(options.dir.as_deref())?;
        let id = store.node_id();
        let known = Arc::new(KnownMap::load(store.clone())?);
        let contacts = Arc::new(Contacts::default());
        let dialer = Arc::new(Dialer::new(options.password.clone()));
        Ok(Self {
            consensus: Arc::new(Consensus::new(
                store,
                known.clone(),
                contacts.clone(),
                dialer.clone(),
            )),
            id,
            options,
            known,
            contacts,
            dialer,
            heartbeats: Heartbeats::default(),
            backs: Mutex::default(),
            stranded_in: Mutex::default(),
            following: Mutex::default(),
            waiting_for: Mutex::new("looking for the other nodes".into()),
            caught_up: Notify::new(),
            survey_places: Arc::new(Semaphore::new(MAX_SURVEYS)),
        })
    }

    pub fn greeting(&self) -> Greeting {
        Greeting {
            id: self.id,
            addresses: self.options.addresses.clone(),
            shape: self.options.shape,
            seeds: self.options.seeds.clone(),
            cluster_id: self.known.get().map(|map| map.cluster_id),
        }
    }

    pub fn is_member(&self) -> bool {
        self.known.get().is_some_and(|map| map.members.contains_key(&self.id))
    }

    /// The node knows its own addresses, and that it is up, before the map does.
    fn own_view(&self, map: &ClusterMap) -> Option<ClusterMap> {
        let mut map = map.clone();
        let me = map.members.get_mut(&self.id)?;
        (me.addresses, me.up) = (self.options.addresses.clone(), true);
        Some(map)
    }
}

/// The node as a whole is healthy while it is a member of a cluster.
async fn report(health: &HealthReporter, joined: bool) {
    let status = if joined { ServingStatus::Serving } else { ServingStatus::NotServing };
    health.set_service_status("", status).await;
}

/// Passes each known map on to the node.
async fn publish(
    context: Arc<Context>,
    publisher: watch::Sender<Arc<ClusterMap>>,
    health: HealthReporter,
) -> Result<Infallible, Error> {
    // Another node may have taken this one's place while it was away.
    context.caught_up.notified().await;
    let mut known = context.known.subscribe();
    loop {
        let view = known.borrow_and_update().as_ref().and_then(|map| context.own_view(map));
        let view = Arc::new(view.unwrap_or_default());
        let joined = view.is_formed();
        publisher.send_if_modified(|shown| std::mem::replace(shown, view) != *shown);
        report(&health, joined).await;
        known.changed().await.map_err(std::io::Error::other)?;
    }
}

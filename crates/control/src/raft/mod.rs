//! Raft around the cluster map.
//!
//! A node runs Raft only once a leader sends it entries, or when it founds a generation. The Raft
//! that it runs is always that of its map's cluster and generation.

mod log;
mod machine;
mod network;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use openraft::async_runtime::WatchReceiver;
use openraft::{Config, Instant, RaftMetrics, SnapshotPolicy};
use serde::{Deserialize, Serialize};

use self::log::GroupStore;
use self::machine::Machine;
use self::network::Network;
use crate::client::Dialer;
use crate::contacts::Contacts;
use crate::known::KnownMap;
use crate::map::Change;
use crate::store::{Record, Store};
use crate::{ClusterId, ClusterMap, Generation, NodeId};

/// A leader that no majority has answered for this long stops acting as one.
const QUORUM_TIMEOUT: Duration = Duration::from_secs(2);

openraft::declare_raft_types!(
    /// Addresses change, so Raft knows a node by its ID alone.
    pub(crate) Types: D = Proposal, R = (), NodeId = NodeId, Node = ()
);

pub(crate) type Raft = openraft::Raft<Types, Machine>;

/// An entry of Raft's log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Proposal {
    /// Gives an empty state machine its first map. Each leader opens its term with one.
    Begin(Box<ClusterMap>),
    Change(Change),
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Names a Raft group among all clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RaftGroup {
    cluster_id: ClusterId,
    generation: Generation,
}

impl RaftGroup {
    pub fn of(map: &ClusterMap) -> Self {
        Self { cluster_id: map.cluster_id, generation: map.generation }
    }
}

/// This node's part in Raft, if it has one.
pub(crate) struct Consensus {
    store: Store,
    known: Arc<KnownMap>,
    contacts: Arc<Contacts>,
    dialer: Arc<Dialer>,
    running: parking_lot::Mutex<Option<(RaftGroup, Raft)>>,
    /// Held while a Raft starts or stops.
    switching: tokio::sync::Mutex<()>,
}

impl Consensus {
    pub fn new(
        store: Store,
        known: Arc<KnownMap>,
        contacts: Arc<Contacts>,
        dialer: Arc<Dialer>,
    ) -> Self {
        let (running, switching) = Default::default();
        Self { store, known, contacts, dialer, running, switching }
    }

    /// The Raft of the known map's group, if this node runs it.
    pub fn raft(&self) -> Option<Raft> {
        let (group, raft) = self.running.lock().clone()?;
        (Some(group) == self.known_group()).then_some(raft)
    }

    /// Whether this node leads the known map's group.
    pub fn leads(&self) -> bool {
        self.raft().is_some_and(|raft| leads(&raft.metrics().borrow_watched()))
    }

    /// The voters that this node's Raft needs. During a change they are ahead of the map's.
    pub fn voter_sets(&self) -> Vec<BTreeSet<NodeId>> {
        let sets = |raft: Raft| {
            raft.metrics().borrow_watched().membership_config.get_joint_config().clone()
        };
        self.raft().map(sets).unwrap_or_default()
    }

    /// Waits for `limit`, or until this node leads.
    pub async fn wait_to_lead(&self, limit: Duration) -> io::Result<()> {
        let Some(raft) = self.raft() else {
            tokio::time::sleep(limit).await;
            return Ok(());
        };
        // Running out of time is the usual outcome. A failure of Raft shows in its metrics.
        let _ = raft.wait(Some(limit)).metrics(leads, "leading").await;
        raft.metrics().borrow_watched().running_state.clone().map_err(io::Error::other)
    }

    /// Stops a Raft that the known map has left behind, and starts one that this node is due to run.
    pub async fn align(&self) -> io::Result<()> {
        let Some(group) = self.known_group() else { return Ok(()) };
        let founded = group.generation.founder == self.store.node_id();
        if founded || self.store.get(Record::RAFT_GROUP)? == Some(group) {
            self.enter(group).await?;
        } else if self.raft().is_none() {
            self.stop().await;
        }
        Ok(())
    }

    pub async fn stop(&self) {
        let _switching = self.switching.lock().await;
        self.stop_running().await;
    }

    fn known_group(&self) -> Option<RaftGroup> {
        self.known.get().map(|map| RaftGroup::of(&map))
    }

    async fn stop_running(&self) {
        let running = self.running.lock().take();
        if let Some((_, raft)) = running {
            // It fails only if Raft has stopped already.
            let _ = raft.shutdown().await;
        }
    }

    /// Gives the Raft of `group`, after starting it if need be, unless the map has moved on.
    async fn enter(&self, group: RaftGroup) -> io::Result<Option<Raft>> {
        let _switching = self.switching.lock().await;
        if self.known_group() != Some(group) {
            return Ok(None);
        }
        if let Some(raft) = self.raft() {
            return Ok(Some(raft));
        }
        self.stop_running().await;
        let raft = self.start(group).await?;
        *self.running.lock() = Some((group, raft.clone()));
        Ok(Some(raft))
    }

    async fn start(&self, group: RaftGroup) -> io::Result<Raft> {
        let id = self.store.node_id();
        let log = GroupStore::open(self.store.clone(), group).await?;
        let machine = Machine::restore(log.clone(), self.known.clone())?;
        let network = Network {
            group,
            known: self.known.clone(),
            contacts: self.contacts.clone(),
            dialer: self.dialer.clone(),
        };
        let raft =
            Raft::new(id, config(), network, log, machine).await.map_err(io::Error::other)?;
        if group.generation.founder == id
            && !raft.is_initialized().await.map_err(io::Error::other)?
        {
            raft.initialize(BTreeSet::from([id])).await.map_err(io::Error::other)?;
        }
        Ok(raft)
    }
}

fn leads(metrics: &RaftMetrics<Types>) -> bool {
    let alone = metrics.membership_config.voter_ids().eq([metrics.id]);
    let in_touch =
        metrics.last_quorum_acked.as_ref().is_some_and(|at| at.elapsed() < QUORUM_TIMEOUT);
    metrics.state.is_leader() && (alone || in_touch)
}

fn config() -> Arc<Config> {
    Arc::new(Config {
        heartbeat_interval: 200,
        election_timeout_min: 500,
        election_timeout_max: 800,
        enable_pre_vote: Some(true),
        install_snapshot_timeout: 5000,
        // The map is small, so a snapshot is cheap and the log need never be long.
        snapshot_policy: SnapshotPolicy::LogsSinceLast(64),
        max_in_snapshot_log_to_keep: 16,
        // An entry may hold a whole map, and a request must stay within gRPC's 4 MiB.
        max_payload_entries: 4,
        ..Config::default()
    })
}

#[cfg(test)]
mod tests {
    use openraft::StorageError;
    use openraft::testing::log::{StoreBuilder, Suite};

    use super::*;

    struct InMemory;

    impl StoreBuilder<Types, GroupStore, Machine> for InMemory {
        async fn build(&self) -> Result<((), GroupStore, Machine), StorageError<Types>> {
            let store = Store::open(None).unwrap();
            let known = Arc::new(KnownMap::load(store.clone()).unwrap());
            let log = GroupStore::open(store, RaftGroup::default()).await.unwrap();
            Ok(((), log.clone(), Machine::restore(log, known).unwrap()))
        }
    }

    #[tokio::test]
    async fn the_storage_passes_the_suite_of_openraft() {
        Suite::test_all(InMemory).await.unwrap();
    }
}

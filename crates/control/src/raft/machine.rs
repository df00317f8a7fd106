//! Raft's state machine: the map in memory, rebuilt at a start from a snapshot and the log.

use std::io;
use std::sync::Arc;

use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::{
    EntryOf, LogIdOf, SnapshotMetaOf, SnapshotOf, StoredMembershipOf,
};
use openraft::{EntryPayload, RaftSnapshotBuilder, Snapshot, StoredMembership};
use serde::{Deserialize, Serialize};
use tokio_stream::{Stream, StreamExt};

use super::log::GroupStore;
use super::{Proposal, Types};
use crate::ClusterMap;
use crate::known::KnownMap;
use crate::map::Change;
use crate::store::Record;

pub(crate) type MapSnapshot = SnapshotOf<Types, Option<ClusterMap>>;

/// All that the log has built up to some entry. It is also the form of a snapshot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    meta: SnapshotMetaOf<Types>,
    map: Option<ClusterMap>,
}

impl From<State> for MapSnapshot {
    fn from(state: State) -> Self {
        Snapshot { meta: state.meta, snapshot: state.map }
    }
}

impl From<MapSnapshot> for State {
    fn from(snapshot: MapSnapshot) -> Self {
        Self { meta: snapshot.meta, map: snapshot.snapshot }
    }
}

impl State {
    fn apply(&mut self, entry: EntryOf<Types>) {
        self.meta.last_log_id = Some(entry.log_id);
        match entry.payload {
            EntryPayload::Blank => {}
            EntryPayload::Normal(Proposal::Begin(map)) => {
                self.map.get_or_insert(*map);
            }
            EntryPayload::Normal(Proposal::Change(change)) => self.change(change),
            EntryPayload::Membership(membership) => {
                self.change(Change::SetVoters {
                    voter_sets: membership.get_joint_config().clone(),
                });
                self.meta.last_membership = StoredMembership::new(Some(entry.log_id), membership);
            }
        }
    }

    fn change(&mut self, change: Change) {
        if let Some(map) = &mut self.map {
            map.apply(change);
        }
    }
}

#[derive(Clone)]
pub(crate) struct Machine {
    state: State,
    store: GroupStore,
    known: Arc<KnownMap>,
}

impl Machine {
    pub fn restore(store: GroupStore, known: Arc<KnownMap>) -> io::Result<Self> {
        Ok(Self { state: store.get(Record::SNAPSHOT)?.unwrap_or_default(), store, known })
    }

    async fn publish(&self) -> io::Result<()> {
        match self.state.map.clone() {
            Some(map) => self.known.offer(map).await,
            None => Ok(()),
        }
    }

    /// A snapshot that is built while a newer one is installed must not overwrite it.
    async fn save_snapshot(&self) -> io::Result<()> {
        let state = self.state.clone();
        let save =
            move |txn: &redb::WriteTransaction| match Record::SNAPSHOT.reread::<State>(txn)? {
                Some(saved) if saved.meta.last_log_id > state.meta.last_log_id => Ok(()),
                _ => Record::SNAPSHOT.write(txn, &state),
            };
        self.store.write(save).await
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Option<ClusterMap>;
    type SnapshotBuilder = Self;

    async fn applied_state(
        &mut self,
    ) -> io::Result<(Option<LogIdOf<Types>>, StoredMembershipOf<Types>)> {
        Ok((self.state.meta.last_log_id, self.state.meta.last_membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let mut responders = Vec::new();
        while let Some((entry, responder)) = entries.try_next().await? {
            self.state.apply(entry);
            responders.extend(responder);
        }
        // The leader plans its next step from the known map as soon as it has its response.
        self.publish().await?;
        responders.into_iter().for_each(|responder| responder.send(()));
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(
        &mut self,
        meta: &SnapshotMetaOf<Types>,
        map: Option<ClusterMap>,
    ) -> io::Result<()> {
        self.state = State { meta: meta.clone(), map };
        self.save_snapshot().await?;
        self.publish().await
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<MapSnapshot>> {
        Ok(self.store.get::<State>(Record::SNAPSHOT)?.map(Into::into))
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Option<ClusterMap>;

    async fn build_snapshot(&mut self) -> io::Result<MapSnapshot> {
        self.save_snapshot().await?;
        Ok(self.state.clone().into())
    }
}

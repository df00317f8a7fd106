//! The newest committed map that this node has seen.
//!
//! Only committed maps leave a node, so a newer one is taken from wherever it turns up: the local
//! Raft, the leader's stream or any node's answer to a greeting.

use std::io;
use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use crate::ClusterMap;
use crate::store::{Record, Store};

pub(crate) struct KnownMap {
    store: Store,
    current: watch::Sender<Option<Arc<ClusterMap>>>,
    /// Keeps the disk and `current` in the same order.
    saving: Arc<Mutex<()>>,
}

impl KnownMap {
    pub fn load(store: Store) -> io::Result<Self> {
        let current = watch::Sender::new(store.get(Record::MAP)?.map(Arc::new));
        Ok(Self { store, current, saving: Arc::default() })
    }

    pub fn get(&self) -> Option<Arc<ClusterMap>> {
        self.current.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Option<Arc<ClusterMap>>> {
        self.current.subscribe()
    }

    /// Takes `map` if it is the first, or supersedes the one held.
    pub async fn offer(&self, map: ClusterMap) -> io::Result<()> {
        self.save_if(map, ClusterMap::supersedes).await
    }

    /// Takes the map of another cluster.
    pub async fn switch_to(&self, map: ClusterMap) -> io::Result<()> {
        self.save_if(map, |_, _| true).await
    }

    /// A map is on the disk before anyone sees it, so a restart never takes a node back in time.
    async fn save_if(
        &self,
        map: ClusterMap,
        wins: fn(&ClusterMap, &ClusterMap) -> bool,
    ) -> io::Result<()> {
        let saving = self.saving.clone().lock_owned().await;
        if self.get().is_some_and(|held| !wins(&map, &held)) {
            return Ok(());
        }
        let (store, current) = (self.store.clone(), self.current.clone());
        // A task of its own finishes the save even if the caller is cancelled.
        let save = async move {
            let map = Arc::new(map);
            let saved = map.clone();
            store.write(move |txn| Record::MAP.write(txn, &*saved)).await?;
            current.send_replace(Some(map));
            drop(saving);
            Ok(())
        };
        tokio::spawn(save).await?
    }
}

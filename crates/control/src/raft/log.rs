//! Raft's log and vote, in the store.

use std::fmt::Debug;
use std::io;
use std::ops::RangeBounds;

use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::type_config::alias::{EntryOf, LogIdOf, VoteOf};
use openraft::{LogState, RaftLogReader};
use redb::{ReadableTable, WriteTransaction};
use serde::de::DeserializeOwned;

use super::{RaftGroup, Types};
use crate::store::{Failure, LOG, Record, Store};
use crate::wire::to_json;

/// The store, as one Raft group sees it.
#[derive(Clone)]
pub(crate) struct GroupStore {
    store: Store,
    group: RaftGroup,
}

impl GroupStore {
    /// Claims the store for `group`, and erases what another group left in it.
    pub async fn open(store: Store, group: RaftGroup) -> io::Result<Self> {
        if store.get(Record::RAFT_GROUP)? != Some(group) {
            let erase = move |txn: &WriteTransaction| {
                txn.open_table(LOG)?.retain(|_, _| false)?;
                for record in [Record::VOTE, Record::LAST_PURGED, Record::SNAPSHOT] {
                    record.remove(txn)?;
                }
                Record::RAFT_GROUP.write(txn, &group)
            };
            store.write(erase).await?;
        }
        Ok(Self { store, group })
    }

    pub fn get<T: DeserializeOwned>(&self, record: Record) -> io::Result<Option<T>> {
        self.store.get(record)
    }

    /// A write that a stopped Raft left in flight must not land among its successor's.
    pub async fn write(
        &self,
        write: impl FnOnce(&WriteTransaction) -> Result<(), Failure> + Send + 'static,
    ) -> io::Result<()> {
        let group = self.group;
        let guarded = move |txn: &WriteTransaction| {
            if Record::RAFT_GROUP.reread(txn)? != Some(group) {
                return Err("another Raft group has taken over the store".into());
            }
            write(txn)
        };
        self.store.write(guarded).await
    }
}

impl RaftLogReader<Types> for GroupStore {
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> io::Result<Vec<EntryOf<Types>>> {
        let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
        self.store.read(|txn| {
            let log = txn.open_table(LOG)?;
            log.range(bounds)?.map(|row| Ok(serde_json::from_slice(row?.1.value())?)).collect()
        })
    }

    async fn read_vote(&mut self) -> io::Result<Option<VoteOf<Types>>> {
        self.get(Record::VOTE)
    }
}

impl RaftLogStorage<Types> for GroupStore {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        self.store.read(|txn| {
            let last_purged_log_id = Record::LAST_PURGED.read(txn)?;
            let last_log_id = match txn.open_table(LOG)?.last()? {
                Some((_, json)) => {
                    Some(serde_json::from_slice::<EntryOf<Types>>(json.value())?.log_id)
                }
                None => last_purged_log_id,
            };
            Ok(LogState { last_purged_log_id, last_log_id })
        })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &VoteOf<Types>) -> io::Result<()> {
        let vote = *vote;
        self.write(move |txn| Record::VOTE.write(txn, &vote)).await
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>> + Send,
    {
        let entries: Vec<_> = entries.into_iter().collect();
        let insert = move |txn: &WriteTransaction| {
            let mut log = txn.open_table(LOG)?;
            for entry in entries {
                log.insert(entry.log_id.index, to_json(&entry).as_slice())?;
            }
            Ok(())
        };
        self.write(insert).await?;
        flushed.io_completed(Ok(()));
        Ok(())
    }

    async fn truncate_after(&mut self, last_kept: Option<LogIdOf<Types>>) -> io::Result<()> {
        let first = last_kept.map_or(0, |log_id| log_id.index + 1);
        self.write(move |txn| Ok(txn.open_table(LOG)?.retain_in(first.., |_, _| false)?)).await
    }

    async fn purge(&mut self, last: LogIdOf<Types>) -> io::Result<()> {
        let purge = move |txn: &WriteTransaction| {
            txn.open_table(LOG)?.retain_in(..=last.index, |_, _| false)?;
            Record::LAST_PURGED.write(txn, &last)
        };
        self.write(purge).await
    }
}

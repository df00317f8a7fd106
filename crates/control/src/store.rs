//! The control plane's file: a redb database of JSON values.
//!
//! The table `records` holds single values under the names of [`Record`], and `log` holds Raft's
//! entries by index. A write is on the disk when it returns.

use std::io;
use std::path::Path;
use std::sync::Arc;

use redb::backends::InMemoryBackend;
use redb::{
    Database, DatabaseError, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition,
    WriteTransaction,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::to_json;
use crate::{Error, NodeId};

const FILE_NAME: &str = "control.redb";
const FORMAT_VERSION: u32 = 1;
const CACHE_BYTES: usize = 256 << 10;

const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
pub(crate) const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");

/// The name of a single stored value.
#[derive(Clone, Copy)]
pub(crate) struct Record(&'static str);

impl Record {
    const FORMAT: Self = Self("format");
    const NODE_ID: Self = Self("node-id");
    /// The newest committed map that the node has seen.
    pub const MAP: Self = Self("map");
    /// The Raft group that the log and the records below belong to.
    pub const RAFT_GROUP: Self = Self("raft-group");
    pub const VOTE: Self = Self("vote");
    pub const LAST_PURGED: Self = Self("last-purged");
    pub const SNAPSHOT: Self = Self("snapshot");

    pub fn read<T: DeserializeOwned>(self, txn: &ReadTransaction) -> Result<Option<T>, Failure> {
        self.look_up(&txn.open_table(RECORDS)?)
    }

    /// Reads the value as a write transaction has left it so far.
    pub fn reread<T: DeserializeOwned>(self, txn: &WriteTransaction) -> Result<Option<T>, Failure> {
        self.look_up(&txn.open_table(RECORDS)?)
    }

    pub fn write(self, txn: &WriteTransaction, value: &impl Serialize) -> Result<(), Failure> {
        txn.open_table(RECORDS)?.insert(self.0, to_json(value).as_slice())?;
        Ok(())
    }

    pub fn remove(self, txn: &WriteTransaction) -> Result<(), Failure> {
        txn.open_table(RECORDS)?.remove(self.0)?;
        Ok(())
    }

    fn look_up<T: DeserializeOwned>(
        self,
        table: &impl ReadableTable<&'static str, &'static [u8]>,
    ) -> Result<Option<T>, Failure> {
        Ok(table.get(self.0)?.map(|json| serde_json::from_slice(json.value())).transpose()?)
    }
}

/// Whatever went wrong inside a transaction.
pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A handle to the database, which stays locked against other processes until the last is dropped.
#[derive(Clone)]
pub(crate) struct Store {
    database: Arc<Database>,
    node_id: NodeId,
}

impl Store {
    /// Opens or creates the file in `dir`, or with no directory a database in memory.
    pub fn open(dir: Option<&Path>) -> Result<Self, Error> {
        let mut builder = Database::builder();
        builder.set_cache_size(CACHE_BYTES);
        let Some(dir) = dir else {
            let database = builder.create_with_backend(InMemoryBackend::new());
            return Ok(
                Self::prepare(database.map_err(io::Error::other)?).map_err(io::Error::other)?
            );
        };
        let path = dir.join(FILE_NAME);
        std::fs::create_dir_all(dir).map_err(|cause| Error::Open { path: dir.into(), cause })?;
        let store = match builder.create(&path) {
            Err(DatabaseError::DatabaseAlreadyOpen) => return Err(Error::DirInUse(dir.into())),
            opened => opened.map_err(Failure::from).and_then(Self::prepare),
        };
        store.map_err(|cause| Error::Open { path, cause: io::Error::other(cause) })
    }

    /// Checks the format of a used database, or gives a new one its format and the node its ID.
    fn prepare(database: Database) -> Result<Self, Failure> {
        let txn = database.begin_write()?;
        match Record::FORMAT.reread::<u32>(&txn)? {
            Some(FORMAT_VERSION) => {}
            Some(other) => {
                return Err(format!(
                    "it has format {other}, and this version reads {FORMAT_VERSION}"
                )
                .into());
            }
            None => {
                Record::FORMAT.write(&txn, &FORMAT_VERSION)?;
                Record::NODE_ID.write(&txn, &NodeId::random()?)?;
                txn.open_table(LOG)?;
            }
        }
        let node_id = Record::NODE_ID.reread(&txn)?.ok_or("it holds no node ID")?;
        txn.commit()?;
        Ok(Self { database: Arc::new(database), node_id })
    }

    pub fn node_id(&self) -> NodeId {
        self.node_id
    }

    pub fn read<T>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, Failure>,
    ) -> io::Result<T> {
        read(&self.database.begin_read().map_err(io::Error::other)?).map_err(io::Error::other)
    }

    pub fn get<T: DeserializeOwned>(&self, record: Record) -> io::Result<Option<T>> {
        self.read(|txn| record.read(txn))
    }

    /// Commits `write` on another thread, so that a slow disk delays no heartbeat.
    pub async fn write(
        &self,
        write: impl FnOnce(&WriteTransaction) -> Result<(), Failure> + Send + 'static,
    ) -> io::Result<()> {
        let database = self.database.clone();
        let commit = move || -> Result<(), Failure> {
            let txn = database.begin_write()?;
            write(&txn)?;
            Ok(txn.commit()?)
        };
        tokio::task::spawn_blocking(commit).await?.map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(dir: &Path) -> String {
        Store::open(Some(dir)).err().expect("the directory was accepted").to_string()
    }

    #[test]
    fn a_directory_keeps_its_id_and_takes_one_user_at_a_time() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(Some(dir.path())).unwrap();
        assert!(refusal(dir.path()).starts_with("another hotslot process is using --dir"));
        let id = store.node_id();
        drop(store);
        assert_eq!(Store::open(Some(dir.path())).unwrap().node_id(), id);
        assert_ne!(Store::open(None).unwrap().node_id(), id);
    }

    #[tokio::test]
    async fn another_format_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(Some(dir.path())).unwrap();
        store.write(|txn| Record::FORMAT.write(txn, &7)).await.unwrap();
        drop(store);
        assert!(refusal(dir.path()).ends_with("it has format 7, and this version reads 1"));
    }

    #[test]
    fn a_foreign_file_is_refused_and_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join(FILE_NAME);
        std::fs::write(&path, "not a database").unwrap();
        assert!(refusal(dir.path()).starts_with("cannot use"));
        assert_eq!(std::fs::read(path).unwrap(), b"not a database");
    }
}

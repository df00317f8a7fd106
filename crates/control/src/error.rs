//! Why a control plane could not start, or had to stop.

use std::io;
use std::path::PathBuf;

use crate::Shape;

/// Why a control plane could not start, or had to stop. Each reads as one line for an operator.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options make no sense.
    #[error("{0}")]
    Options(String),
    /// Another process holds the directory.
    #[error("another hotslot process is using --dir {}", .0.display())]
    DirInUse(PathBuf),
    /// The control plane's file cannot be opened or understood.
    #[error("cannot use {}: {cause}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// A new node's flags differ from those of the cluster that its seeds are in.
    #[error("this node has {ours}, but the cluster of its seeds has {theirs}")]
    ShapeMismatch {
        /// This node's flags.
        ours: Shape,
        /// The cluster's.
        theirs: Shape,
    },
    /// The disk, the listener or Raft failed.
    #[error("the control plane failed: {0}")]
    Io(#[from] io::Error),
}

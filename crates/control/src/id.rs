//! The IDs of nodes and clusters.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const ID_BYTES: usize = 20;

/// A random ID, written as the 40 hex digits that Redis Cluster clients expect.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id([u8; ID_BYTES]);

/// Names a node for as long as it keeps its directory or, with none, until its process ends.
pub type NodeId = Id;

/// Names a cluster from its founding on.
pub type ClusterId = Id;

/// The text was not 40 hex digits.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an ID is 40 hex digits")]
pub struct InvalidId;

impl Id {
    /// Draws a new ID from the operating system's entropy.
    pub fn random() -> std::io::Result<Self> {
        let mut bytes = [0; ID_BYTES];
        getrandom::fill(&mut bytes)?;
        Ok(Self(bytes))
    }
}

/// Makes IDs that sort as their numbers do, for tests and simulations.
impl From<u64> for Id {
    fn from(number: u64) -> Self {
        let mut bytes = [0; ID_BYTES];
        bytes[ID_BYTES - 8..].copy_from_slice(&number.to_be_bytes());
        Self(bytes)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Id {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        hex::FromHex::from_hex(text).map(Self).map_err(|_| InvalidId)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

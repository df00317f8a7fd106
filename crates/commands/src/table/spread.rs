//! How a request that concerns several nodes is sent to them, and their replies made one.
//!
//! `COMMAND` shows both as tips, by which some cluster clients route.

/// The nodes that get the request.
#[derive(Clone, Copy)]
pub(crate) enum Spread {
    /// Each owner of its keys gets the part with those keys.
    ByKey,
    Primaries,
    /// Replicas too.
    Nodes,
    /// The client must know the command.
    Special,
}

/// How the replies become one.
#[derive(Clone, Copy)]
pub(crate) enum Merge {
    /// Arrays are joined, in the order of the keys if there are any.
    Join,
    Sum,
    Min,
    /// Arrays of flags, element by element.
    And,
    /// Any error is the reply.
    AllOk,
    /// Any success is the reply.
    AnyOk,
    /// The client must know the command.
    Special,
}

impl Spread {
    pub fn tip(self) -> &'static str {
        match self {
            Self::ByKey => "request_policy:multi_shard",
            Self::Primaries => "request_policy:all_shards",
            Self::Nodes => "request_policy:all_nodes",
            Self::Special => "request_policy:special",
        }
    }
}

impl Merge {
    /// Clients join where they are told nothing.
    pub fn tip(self) -> Option<&'static str> {
        match self {
            Self::Join => None,
            Self::Sum => Some("response_policy:agg_sum"),
            Self::Min => Some("response_policy:agg_min"),
            Self::And => Some("response_policy:agg_logical_and"),
            Self::AllOk => Some("response_policy:all_succeeded"),
            Self::AnyOk => Some("response_policy:one_succeeded"),
            Self::Special => Some("response_policy:special"),
        }
    }
}

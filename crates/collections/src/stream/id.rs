//! The ID of a record.

/// The ID of a record, written `ms-seq`. IDs order by `ms`, then by `seq`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    /// Usually the Unix time at which the record was added.
    pub ms: u64,
    /// Tells apart the records of one millisecond.
    pub seq: u64,
}

impl Id {
    /// `0-0`, which no record has.
    pub const MIN: Self = Self::new(0, 0);

    /// The last possible ID.
    pub const MAX: Self = Self::new(u64::MAX, u64::MAX);

    /// The ID `ms-seq`.
    #[inline]
    pub const fn new(ms: u64, seq: u64) -> Self {
        Self { ms, seq }
    }

    /// The ID just after this one.
    #[inline]
    pub fn next(self) -> Option<Self> {
        u128::from(self).checked_add(1).map(Self::from)
    }

    /// The ID just before this one.
    #[inline]
    pub fn previous(self) -> Option<Self> {
        u128::from(self).checked_sub(1).map(Self::from)
    }
}

impl From<Id> for u128 {
    #[inline]
    fn from(id: Id) -> Self {
        Self::from(id.ms) << 64 | Self::from(id.seq)
    }
}

impl From<u128> for Id {
    #[inline]
    fn from(bits: u128) -> Self {
        Self::new((bits >> 64) as u64, bits as u64)
    }
}

//! The numbers that the format gives to versions, types and kinds of length.

/// An RDB version. Redis's and Valkey's agree up to 11; Valkey's then go on at 80.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u16);

impl Version {
    const SHARED: Self = Self(11);
    const NEWEST_REDIS: Self = Self(14);
    const VALKEY: Self = Self(80);

    pub fn is_known(self) -> bool {
        self.0 <= Self::NEWEST_REDIS.0 || self == Self::VALKEY
    }

    /// Whether tags above the shared ones have Valkey's meaning.
    pub fn is_valkey(self) -> bool {
        self == Self::VALKEY
    }

    /// The version to write with a value of this type.
    pub fn first_with(tag: u8) -> Self {
        if tag == tag::VALKEY_EXPIRING_HASH { Self::VALKEY } else { Self::SHARED }
    }
}

/// The byte that gives a value's type and encoding.
pub mod tag {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const HASH: u8 = 4;
    pub const SORTED_SET: u8 = 5;
    pub const SET_INTSET: u8 = 11;
    pub const SORTED_SET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_OF_ZIPLISTS: u8 = 14;
    pub const STREAM_1: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const SORTED_SET_LISTPACK: u8 = 17;
    pub const LIST_OF_LISTPACKS: u8 = 18;
    /// Adds the counters that give a group's lag.
    pub const STREAM_2: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    /// Adds a consumer's active time.
    pub const STREAM_3: u8 = 21;
    pub const VALKEY_EXPIRING_HASH: u8 = 22;
    pub const REDIS_EXPIRING_HASH: u8 = 24;
    pub const REDIS_EXPIRING_HASH_LISTPACK: u8 = 25;
    /// Adds the state of idempotent producers.
    pub const STREAM_4: u8 = 26;
    /// Adds pending records that belong to no consumer.
    pub const STREAM_5: u8 = 27;
    /// Not a value, but the source of a library of functions.
    pub const LIBRARY: u8 = 245;
}

/// The first byte of a length, or of a string that is not stored as it is.
///
/// ```text
/// 00llllll               6 bits
/// 01llllll llllllll      14 bits
/// 1000000w ...           32 or 64 bits, big-endian
/// 110000ww ...           a string of digits, as an integer of 8, 16 or 32 bits
/// 11000011 ...           a compressed string, after its two lengths
/// ```
pub mod prefix {
    pub const LENGTH_14: u8 = 0x40;
    pub const LENGTH_32: u8 = 0x80;
    pub const LENGTH_64: u8 = 0x81;
    pub const INTEGER_8: u8 = 0xc0;
    pub const INTEGER_32: u8 = 0xc2;
    pub const LZF: u8 = 0xc3;
}

/// Stands for a time or a counter that is not set. It is -1 in Redis.
pub const UNSET: u64 = u64::MAX;

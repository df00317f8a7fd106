//! What a table keeps for each key.
//!
//! ```text
//! │ tag: 16 │ usage: 8 │ timed: 1 │ handle: 39 │    bits, high to low
//! ```

use crate::eviction::Usage;
use crate::heap::Handle;

const TAG_SHIFT: u32 = 48;
const USAGE_SHIFT: u32 = 40;
const TIMED: u64 = 1 << Handle::BITS;

const _: () = assert!(Handle::BITS + 1 == USAGE_SHIFT);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell(u64);

/// The part of a hash that a cell keeps. It places the cell, so a resize reads no entry.
#[inline]
pub(crate) fn tag_of(hash: u64) -> u16 {
    (hash >> TAG_SHIFT) as u16
}

impl Cell {
    pub const BYTES: usize = 8;
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub fn new(tag: u16, usage: Usage, timed: bool, handle: Handle) -> Self {
        let timed = if timed { TIMED } else { 0 };
        Self(u64::from(tag) << TAG_SHIFT | timed | handle.bits()).with_usage(usage)
    }

    #[inline]
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        Self(u64::from_ne_bytes(bytes))
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        self.0.to_ne_bytes()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    #[inline]
    pub fn tag(self) -> u16 {
        tag_of(self.0)
    }

    #[inline]
    pub fn usage(self) -> Usage {
        Usage::from_bits((self.0 >> USAGE_SHIFT) as u8)
    }

    /// Whether the key or one of its members has a deadline.
    #[inline]
    pub fn is_timed(self) -> bool {
        self.0 & TIMED != 0
    }

    #[inline]
    pub fn handle(self) -> Handle {
        Handle::from_bits(self.0)
    }

    #[inline]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self(self.0 & !(0xFF << USAGE_SHIFT) | u64::from(usage.bits()) << USAGE_SHIFT)
    }

    #[inline]
    pub fn with_handle(self, handle: Handle) -> Self {
        Self(self.0 ^ self.handle().bits() | handle.bits())
    }
}

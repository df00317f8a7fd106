//! What a table keeps for each key.
//!
//! ```text
//! │ tag: 13 │ size: 4 │ usage: 8 │ timed: 1 │ volatile: 1 │ handle: 37 │    bits, high to low
//! ```
//!
//! It says enough that a lookup reads one entry, and eviction only those that go.

use crate::eviction::Usage;
use crate::heap::Handle;

pub(super) const TAG_BITS: u32 = 13;
const TAG_SHIFT: u32 = u64::BITS - TAG_BITS;
const SIZE_BITS: u32 = 4;
const SIZE_SHIFT: u32 = TAG_SHIFT - SIZE_BITS;
const USAGE_SHIFT: u32 = SIZE_SHIFT - u8::BITS;
const TIMED: u64 = VOLATILE << 1;
const VOLATILE: u64 = 1 << Handle::BITS;

const _: () = assert!(Handle::BITS + 2 == USAGE_SHIFT);

/// Each step of `size` doubles this.
const MIN_SIZE_BYTES: usize = 16;
const MAX_SIZE: u32 = (1 << SIZE_BITS) - 1;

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

    /// The cell of an entry that takes `bytes`, as yet without tag and usage.
    #[inline]
    pub fn new(handle: Handle, bytes: usize, is_timed: bool, is_volatile: bool) -> Self {
        let size = ((bytes / MIN_SIZE_BYTES) | 1).ilog2().min(MAX_SIZE);
        let flags = (u64::from(is_timed) * TIMED) | (u64::from(is_volatile) * VOLATILE);
        Self(u64::from(size) << SIZE_SHIFT | flags | handle.bits())
    }

    /// Completes a new cell.
    #[inline]
    pub fn for_key(self, tag: u16, usage: Usage) -> Self {
        Self(self.0 | u64::from(tag) << TAG_SHIFT | u64::from(usage.bits()) << USAGE_SHIFT)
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

    #[inline(always)]
    pub fn has_tag(self, tag: u16) -> bool {
        (self.0 ^ (u64::from(tag) << TAG_SHIFT)) < (1 << TAG_SHIFT)
    }

    /// What the entry takes, rounded down to a power of two, and at most 512 KiB.
    #[inline]
    pub fn rough_bytes(self) -> u32 {
        (MIN_SIZE_BYTES as u32) << ((self.0 >> SIZE_SHIFT) as u32 & MAX_SIZE)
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

    /// Whether the key itself has a deadline.
    #[inline]
    pub fn is_volatile(self) -> bool {
        self.0 & VOLATILE != 0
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

//! The packed form of a set of integers, which keeps them in numeric order.
//!
//! ```text
//! | 1, width: 1 byte | integer | integer | ... |
//! ```
//!
//! Each is little-endian and as wide as the widest has needed, from 1 to 8 bytes. The first bit
//! tells this form from packed strings, which start with a small count.

use crate::{PACKED_MAX_BYTES, packed};

/// As many as Redis keeps in an intset.
const MAX_MEMBERS: usize = 512;

const MARK: u8 = 0x80;

const _: () = assert!(MAX_MEMBERS * size_of::<i64>() < PACKED_MAX_BYTES);
const _: () = assert!(packed::MAX_MEMBERS < MARK as usize);

/// The integer that prints as exactly `text`.
#[inline]
pub(super) fn parse(text: &[u8]) -> Option<i64> {
    match text {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if text.len() <= super::DIGITS_MAX => {
            str::from_utf8(text).ok()?.parse().ok()
        }
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Integers<'a> {
    width: usize,
    bytes: &'a [u8],
}

impl<'a> Integers<'a> {
    pub const NONE: Self = Self { width: 1, bytes: &[] };

    /// Reads a packed set, unless it holds strings.
    #[inline]
    pub fn new(packed: &'a [u8]) -> Option<Self> {
        let Some((&header, bytes)) = packed.split_first() else { return Some(Self::NONE) };
        Some(Self { width: header.checked_sub(MARK)?.into(), bytes })
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.bytes.len() as u32 / self.width as u32) as usize
    }

    #[inline]
    pub fn get(self, index: usize) -> i64 {
        let rest = &self.bytes[index * self.width..];
        let word = match rest.first_chunk() {
            Some(word) => i64::from_le_bytes(*word),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | i64::from(byte)),
        };
        let unused_bits = 64 - 8 * self.width;
        word << unused_bits >> unused_bits
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = i64> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// Drops the integers up to `value` from the view, and returns whether it was among them.
    #[inline]
    pub fn pass(&mut self, value: i64) -> bool {
        let found = match (!self.bytes.is_empty()).then(|| self.get(0)) {
            Some(first) if first < value => self.search(value),
            Some(first) if first == value => Ok(0),
            _ => Err(0),
        };
        self.bytes = &self.bytes[found.map_or_else(|at| at, |at| at + 1) * self.width..];
        found.is_ok()
    }

    /// The index of `value`, or the one at which it belongs.
    #[inline]
    pub fn search(self, value: i64) -> Result<usize, usize> {
        match self.width {
            1 => search::<1>(self.bytes, value),
            2 => search::<2>(self.bytes, value),
            3 => search::<3>(self.bytes, value),
            4 => search::<4>(self.bytes, value),
            5 => search::<5>(self.bytes, value),
            6 => search::<6>(self.bytes, value),
            7 => search::<7>(self.bytes, value),
            _ => search::<8>(self.bytes, value),
        }
    }
}

#[inline]
fn search<const WIDTH: usize>(bytes: &[u8], value: i64) -> Result<usize, usize> {
    bytes.as_chunks::<WIDTH>().0.binary_search_by_key(&value, |cell| {
        let mut word = [0; 8];
        word[8 - WIDTH..].copy_from_slice(cell);
        i64::from_le_bytes(word) >> (8 * (8 - WIDTH))
    })
}

/// Adds `value` and returns whether it is new, or `None` if this form cannot take it.
pub(super) fn insert(packed: &mut Vec<u8>, value: i64) -> Option<bool> {
    let integers = Integers::new(packed)?;
    let Err(index) = integers.search(value) else { return Some(false) };
    let (len, old_width) = (integers.len(), integers.width);
    if len == MAX_MEMBERS {
        return None;
    }
    let width = old_width.max(width_of(value));
    if len == 0 || width > old_width {
        let values: Vec<i64> = integers.iter().collect();
        packed.clear();
        packed.push(MARK | width as u8);
        values.iter().for_each(|value| packed.extend_from_slice(&value.to_le_bytes()[..width]));
    }
    let offset = 1 + index * width;
    packed.splice(offset..offset, value.to_le_bytes()[..width].iter().copied());
    Some(true)
}

/// Removes the integer at the index that `choose` finds, and returns it.
pub(super) fn remove(
    packed: &mut Vec<u8>,
    choose: impl FnOnce(Integers<'_>) -> Option<usize>,
) -> Option<i64> {
    let integers = Integers::new(packed)?;
    let index = choose(integers)?;
    let (value, width) = (integers.get(index), integers.width);
    let offset = 1 + index * width;
    packed.drain(offset..offset + width);
    if packed.len() == 1 {
        packed.clear();
    }
    Some(value)
}

/// The fewest bytes that hold `value` and its sign.
fn width_of(value: i64) -> usize {
    let magnitude = value ^ (value >> 63);
    (i64::BITS - magnitude.leading_zeros()) as usize / 8 + 1
}

//! Bitmaps, as functions over a string. Bit 0 is the highest bit of the first byte.
//!
//! The loops over whole strings are compiled a second time for AVX2, and chosen at run time.

use std::ops::Range;

use multiversion::multiversion;

/// The bits of a range, as whole bytes between two partial ones.
struct Span {
    bytes: Range<usize>,
    /// The bits of the first and of the last byte that are outside the range.
    before: u8,
    after: u8,
}

impl Span {
    fn of(bits: Range<u64>) -> Option<Self> {
        (!bits.is_empty()).then(|| Self {
            bytes: (bits.start / 8) as usize..bits.end.div_ceil(8) as usize,
            before: !(0xff >> (bits.start % 8)),
            after: 0x7f >> ((bits.end - 1) % 8),
        })
    }
}

/// How many of these bits are set. They must be within `bytes`.
pub fn count(bytes: &[u8], bits: Range<u64>) -> u64 {
    let Some(span) = Span::of(bits) else { return 0 };
    let bytes = &bytes[span.bytes];
    let outside = [bytes[0] & span.before, bytes[bytes.len() - 1] & span.after];
    count_all(bytes) - u64::from(u16::from_ne_bytes(outside).count_ones())
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn count_all(bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let in_words: u64 = words.iter().map(|&w| u64::from(u64::from_ne_bytes(w).count_ones())).sum();
    in_words + tail.iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>()
}

/// The first of these bits that equals `wanted`. They must be within `bytes`.
pub fn position(bytes: &[u8], bits: Range<u64>, wanted: bool) -> Option<u64> {
    let span = Span::of(bits.clone())?;
    let unwanted = if wanted { 0 } else { 0xff };
    let mut index = span.bytes.start;
    let mut matches = (bytes[index] ^ unwanted) & !span.before;
    if matches == 0 {
        index += 1 + first_other_than(&bytes[index + 1..span.bytes.end], unwanted)?;
        matches = bytes[index] ^ unwanted;
    }
    Some(index as u64 * 8 + u64::from(matches.leading_zeros())).filter(|&bit| bit < bits.end)
}

#[multiversion(targets("x86_64+avx2"))]
fn first_other_than(bytes: &[u8], unwanted: u8) -> Option<usize> {
    const BLOCK: usize = 128;
    let is_dull = |block: &&[u8; BLOCK]| block.iter().fold(0, |any, b| any | (b ^ unwanted)) == 0;
    let skipped = bytes.as_chunks().0.iter().take_while(is_dull).count() * BLOCK;
    Some(skipped + bytes[skipped..].iter().position(|&byte| byte != unwanted)?)
}

/// A way to combine bitmaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The bits that all have.
    And,
    /// The bits that any has.
    Or,
    /// The bits that an odd number have.
    Xor,
}

/// Combines bitmaps. The shorter ones count as padded with zeros.
pub fn combine(operation: Operation, sources: &[&[u8]]) -> Vec<u8> {
    /// Small enough for the result to stay in the first cache while each source passes over it.
    const BLOCK_BYTES: usize = 16 * 1024;
    let len = sources.iter().map(|source| source.len()).max().unwrap_or(0);
    let mut result = Vec::with_capacity(len);
    while result.len() < len {
        let (start, end) = (result.len(), len.min(result.len() + BLOCK_BYTES));
        let mut parts = sources.iter().map(|it| &it[start.min(it.len())..end.min(it.len())]);
        result.extend_from_slice(parts.next().unwrap_or_default());
        result.resize(end, 0);
        parts.for_each(|part| combine_into(operation, &mut result[start..], part));
    }
    result
}

#[multiversion(targets("x86_64+avx2"))]
fn combine_into(operation: Operation, result: &mut [u8], other: &[u8]) {
    let (shared, beyond) = result.split_at_mut(other.len());
    let pairs = shared.iter_mut().zip(other);
    match operation {
        Operation::And => {
            pairs.for_each(|(byte, other)| *byte &= other);
            beyond.fill(0);
        }
        Operation::Or => pairs.for_each(|(byte, other)| *byte |= other),
        Operation::Xor => pairs.for_each(|(byte, other)| *byte ^= other),
    }
}

/// Flips every bit.
pub fn invert(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| !byte).collect()
}

/// What becomes of a value that a field cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// It loses its high bits.
    Wrap,
    /// The nearest value that fits takes its place.
    Saturate,
    /// It is refused.
    Fail,
}

/// A big-endian integer somewhere in a bitmap.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its first bit.
    pub offset: u64,
    /// Its number of bits: 1 to 64, or to 63 if it is unsigned.
    pub width: u32,
    /// Whether it is in two's complement.
    pub signed: bool,
}

impl Field {
    /// The bytes that it touches.
    #[inline]
    pub fn bytes(self) -> Range<usize> {
        (self.offset / 8) as usize..(self.offset + u64::from(self.width)).div_ceil(8) as usize
    }

    /// Its value. Bits past the end of `bytes` are zeros.
    #[inline]
    pub fn get(self, bytes: &[u8]) -> i64 {
        self.wrap((self.window(bytes) >> self.spare_bits()) as i64)
    }

    /// Stores the low bits of `value`. The field must be within `bytes`.
    #[inline]
    pub fn set(self, bytes: &mut [u8], value: i64) {
        let mask = (u128::MAX >> (u128::BITS - self.width)) << self.spare_bits();
        let window = self.window(bytes) & !mask | (value as u128) << self.spare_bits() & mask;
        for (shift, byte) in bytes[self.bytes()].iter_mut().rev().enumerate() {
            *byte = (window >> (8 * shift)) as u8;
        }
    }

    /// What the field stores for `value`, if anything.
    pub fn fit(self, value: i128, overflow: Overflow) -> Option<i64> {
        let max = (1 << (self.width - u32::from(self.signed))) - 1;
        let nearest = value.clamp(if self.signed { -max - 1 } else { 0 }, max);
        match overflow {
            Overflow::Wrap => Some(self.wrap(value as i64)),
            Overflow::Fail if nearest != value => None,
            _ => Some(nearest as i64),
        }
    }

    #[inline]
    fn wrap(self, value: i64) -> i64 {
        let unused = i64::BITS - self.width;
        if self.signed { value << unused >> unused } else { value & (u64::MAX >> unused) as i64 }
    }

    /// The bytes that it touches, as one number.
    #[inline]
    fn window(self, bytes: &[u8]) -> u128 {
        self.bytes().fold(0, |window, at| window << 8 | u128::from(*bytes.get(at).unwrap_or(&0)))
    }

    /// The bits of its last byte that come after it.
    #[inline]
    fn spare_bits(self) -> u64 {
        (self.offset + u64::from(self.width)).wrapping_neg() % 8
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn bit(bytes: &[u8], at: u64) -> bool {
        bytes.get(at as usize / 8).is_some_and(|byte| byte & 0x80 >> (at % 8) != 0)
    }

    /// Long runs of one bit, so that searches go far.
    fn random_bitmap(rng: &mut Rng) -> Vec<u8> {
        let mut bytes = vec![if rng.bool() { 0 } else { 0xff }; rng.usize(1..400)];
        for _ in 0..rng.usize(..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
        }
        bytes
    }

    #[test]
    fn counts_and_searches_match_going_bit_by_bit() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..1000 {
            let bytes = random_bitmap(&mut rng);
            let start = rng.u64(..bytes.len() as u64 * 8);
            let len = if rng.bool() { rng.u64(..20) } else { rng.u64(..4000) };
            let bits = start..(start + len).min(bytes.len() as u64 * 8);
            let ones = bits.clone().filter(|&at| bit(&bytes, at)).count();
            assert_eq!(count(&bytes, bits.clone()), ones as u64);
            for wanted in [false, true] {
                let first = bits.clone().find(|&at| bit(&bytes, at) == wanted);
                assert_eq!(position(&bytes, bits.clone(), wanted), first);
            }
        }
    }

    #[test]
    fn the_shorter_operand_is_padded_with_zeros() {
        let check = |operation, first, rest| {
            // The long operand reaches into a third block.
            let long = [&b"\x0a"[..], &[0xff; 40_000]].concat();
            for sources in [[b"\x0c", &long[..]], [&long[..], b"\x0c"]] {
                assert!(combine(operation, &sources) == [&[first][..], &[rest; 40_000]].concat());
            }
        };
        check(Operation::And, 0x08, 0);
        check(Operation::Or, 0x0e, 0xff);
        check(Operation::Xor, 0x06, 0xff);
    }

    #[test]
    fn a_field_changes_its_own_bits_and_no_others() {
        let mut rng = Rng::with_seed(2);
        for _ in 0..1000 {
            let (signed, value) = (rng.bool(), rng.i64(..));
            let field =
                Field { offset: rng.u64(..30), width: rng.u32(1..64 + u32::from(signed)), signed };
            let before = rng.u128(..).to_le_bytes();
            let mut after = before;
            field.set(&mut after, value);
            assert_eq!(Some(field.get(&after)), field.fit(value.into(), Overflow::Wrap));
            let own = field.offset..field.offset + u64::from(field.width);
            for at in 0..128 {
                let expected = if own.contains(&at) {
                    value >> (own.end - 1 - at) & 1 == 1
                } else {
                    bit(&before, at)
                };
                assert_eq!(bit(&after, at), expected);
            }
        }
    }

    #[test]
    fn overflow_wraps_saturates_or_fails() {
        let check = |signed, width, value, wrapped, saturated| {
            let fit = |overflow| Field { offset: 0, width, signed }.fit(value, overflow);
            let found = [Overflow::Wrap, Overflow::Saturate, Overflow::Fail].map(fit);
            assert_eq!(found, [Some(wrapped), Some(saturated), None]);
        };
        check(false, 2, 5, 1, 3);
        check(false, 63, -1, i64::MAX, 0);
        check(true, 8, 128, -128, 127);
        check(true, 64, i128::from(i64::MIN) - 1, i64::MAX, i64::MIN);
    }
}

//! The hash slot of a key: the CRC16 of its hash tag, or of all of it.

use std::sync::LazyLock;

/// How many hash slots a cluster has.
pub const SLOTS: u16 = 16_384;

const WORD_BYTES: usize = 8;

/// The CRC of each byte followed by 7 to 0 zeros. A CRC is linear, so a word takes eight loads side
/// by side, where a byte at a time each waits for the one before.
static CRC_AT: LazyLock<[[u16; 256]; WORD_BYTES]> = LazyLock::new(|| {
    std::array::from_fn(|place| {
        std::array::from_fn(|byte| {
            let word = ((byte as u64) << (8 * place)).to_le_bytes();
            crc16::State::<crc16::XMODEM>::calculate(&word)
        })
    })
});

/// The slot of `key`.
#[inline]
pub fn slot_of(key: &[u8]) -> u16 {
    let (crc, has_brace) = crc_and_brace(key);
    (if has_brace { hash_tag(key).map_or(crc, |tag| crc_and_brace(tag).0) } else { crc }) % SLOTS
}

fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let after_open = &key[key.iter().position(|&byte| byte == b'{')? + 1..];
    let tag = &after_open[..after_open.iter().position(|&byte| byte == b'}')?];
    (!tag.is_empty()).then_some(tag)
}

/// The CRC of `bytes`, and whether one of them is `{`.
#[inline(always)]
fn crc_and_brace(bytes: &[u8]) -> (u16, bool) {
    const ONES: u64 = u64::MAX / 0xFF;
    let tables = &*CRC_AT;
    let step = |(crc, braces): (u16, u64), word: u64| {
        let bytes = (word ^ u64::from(crc.swap_bytes())).to_le_bytes();
        let crc =
            bytes.iter().zip(tables).fold(0, |crc, (&byte, table)| crc ^ table[usize::from(byte)]);
        let zero_if_brace = word ^ (ONES * u64::from(b'{'));
        (crc, braces | zero_if_brace.wrapping_sub(ONES) & !zero_if_brace & (ONES << 7))
    };
    // Leading zeros do not change this CRC, so the odd bytes go first, padded with them.
    let (odd, words) = bytes.as_rchunks::<WORD_BYTES>();
    let first = match bytes.first_chunk() {
        Some(&first) => {
            u64::from_le_bytes(first).unbounded_shl(8 * (WORD_BYTES - odd.len()) as u32)
        }
        None => odd.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    let (crc, braces) =
        words.iter().map(|&word| u64::from_le_bytes(word)).fold(step((0, 0), first), step);
    (crc, braces != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_follow_the_cluster_specification() {
        assert_eq!(slot_of(b"123456789"), 0x31C3);
        assert_eq!(slot_of(b"foo"), 12_182);
        assert_eq!(slot_of(b"a{foo}{bar}"), slot_of(b"foo"));
        assert_eq!(slot_of(b"a{{foo}}"), slot_of(b"{foo"));
        assert_ne!(slot_of(b"{}{foo}"), slot_of(b"foo"));
    }

    #[test]
    fn words_give_what_bytes_do() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in (0..40).cycle().take(4000) {
            let bytes: Vec<_> = (0..len).map(|_| rng.u8(..)).collect();
            let expected =
                (crc16::State::<crc16::XMODEM>::calculate(&bytes), bytes.contains(&b'{'));
            assert_eq!(crc_and_brace(&bytes), expected, "{bytes:?}");
        }
    }
}

//! Fields of packed blocks.

/// Reads the little-endian integer of `N` bytes at `offset`.
#[inline(always)]
pub(crate) fn read<const N: usize>(block: &[u8], offset: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&block[offset..offset + N]);
    u64::from_le_bytes(word)
}

/// Writes the low `N` bytes of `value` at `offset`.
#[inline(always)]
pub(crate) fn write<const N: usize>(block: &mut [u8], offset: usize, value: u64) {
    block[offset..offset + N].copy_from_slice(&value.to_le_bytes()[..N]);
}

/// `a == b`, without a call for the most common lengths of keys.
#[inline(always)]
pub(crate) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        len if len != b.len() => false,
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}

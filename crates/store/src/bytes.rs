//! Fields of packed blocks, and the hint that brings a block into the CPU's cache.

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

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, reason = "std has no safe prefetch")]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint. It never faults and has no effect that a program can see.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags));
    }
    let _ = address;
}

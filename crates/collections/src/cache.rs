//! Hints that bring memory into the CPU's cache.

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, reason = "std has no safe prefetch")]
pub fn prefetch<T>(address: *const T) {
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

/// Starts loading the item at `index`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch_item<T>(items: &[T], index: usize) {
    prefetch(items.as_ptr().wrapping_add(index));
}

//! What an allocation really takes.

/// The size that jemalloc rounds a request up to: 8, then multiples of 16 up to 128, then four
/// sizes for each doubling up to 32 KiB, and from there whole pages.
#[inline]
pub fn size_class(bytes: usize) -> usize {
    let step = match bytes {
        0..=8 => 8,
        9..=128 => 16,
        129..=32_768 => 1 << ((bytes - 1).ilog2() - 2),
        _ => 4096,
    };
    (bytes + step - 1) & !(step - 1)
}

/// The bytes of a vector's buffer.
#[inline]
pub fn vec_bytes<T>(vec: &Vec<T>) -> usize {
    size_class(vec.capacity() * size_of::<T>())
}

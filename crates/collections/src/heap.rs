//! What an allocation really takes.

/// The size that jemalloc rounds a request up to: 8, then multiples of 16 up to 128, and from
/// there four sizes for each doubling.
#[inline]
pub fn size_class(bytes: usize) -> usize {
    let step = match bytes {
        0..=8 => 8,
        9..=128 => 16,
        _ => 1 << ((bytes - 1).ilog2() - 2),
    };
    (bytes + step - 1) & !(step - 1)
}

/// The bytes of a vector's buffer.
#[inline]
pub fn vec_bytes<T>(vec: &Vec<T>) -> usize {
    size_class(vec.capacity() * size_of::<T>())
}

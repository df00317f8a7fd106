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

/// Makes room for `extra` more items, up to the end of their size class. Doubling would waste a
/// third of the bytes on average, and an exact fit would reallocate at every write.
#[inline]
pub(crate) fn grow<T>(vec: &mut Vec<T>, extra: usize) {
    let needed = vec.len() + extra;
    if needed > vec.capacity() {
        vec.reserve_exact(class_capacity::<T>(needed) - vec.len());
    }
}

/// Gives back unused size classes, leaving enough that the next [`grow`] does not undo it.
#[inline]
pub(crate) fn shrink<T>(vec: &mut Vec<T>) {
    vec.shrink_to(class_capacity::<T>(vec.len() + vec.len() / 8));
}

/// The most items that fit in the size class of `len` of them.
#[inline]
pub(crate) fn class_capacity<T>(len: usize) -> usize {
    size_class(len * size_of::<T>()) / size_of::<T>()
}

//! Variable-length integers (LEB128), and byte strings that start with their length as one.
//!
//! ```text
//! integer   | 1 bits 0-6 | 1 bits 7-13 | ... | 0 last bits |
//! string    | length as an integer | bytes |
//! ```
//!
//! The readers take their item off the front of a slice. They are for bytes that the writers here
//! produced, and panic on a truncated item.

const MORE: u8 = 0x80;

/// How many bytes [`put`] writes for `value`.
#[inline]
pub fn size(value: u64) -> usize {
    if value < u64::from(MORE) { 1 } else { value.ilog2() as usize / 7 + 1 }
}

/// Appends `value`.
#[inline]
pub fn put(out: &mut Vec<u8>, mut value: u64) {
    while value >= u64::from(MORE) {
        out.push(value as u8 | MORE);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Writes `value` over the front of `out`, and returns the rest of `out`.
#[inline]
pub fn write(out: &mut [u8], value: u64) -> &mut [u8] {
    let (bytes, rest) = out.split_at_mut(size(value));
    for (index, byte) in bytes.iter_mut().enumerate() {
        *byte = (value >> (7 * index)) as u8 | MORE;
    }
    bytes[bytes.len() - 1] &= !MORE;
    rest
}

/// Takes an integer off the front of `input`.
#[inline]
pub fn read(input: &mut &[u8]) -> u64 {
    if let [byte @ 0..MORE, rest @ ..] = *input {
        *input = rest;
        return u64::from(*byte);
    }
    let mut value = 0;
    let mut shift = 0;
    loop {
        let byte = input[0];
        *input = &input[1..];
        value |= u64::from(byte & !MORE) << shift;
        if byte < MORE {
            return value;
        }
        shift += 7;
    }
}

/// How many bytes [`put_bytes`] writes for `bytes`.
#[inline]
pub fn bytes_size(bytes: &[u8]) -> usize {
    size(bytes.len() as u64) + bytes.len()
}

/// Appends `bytes` after their length.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Takes a string off the front of `input`.
#[inline]
pub fn read_bytes<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    let len = read(input) as usize;
    let (bytes, rest) = input.split_at(len);
    *input = rest;
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_trip_at_every_width() {
        for value in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            let mut out = Vec::new();
            put(&mut out, value);
            assert_eq!(out.len(), size(value));
            let mut in_place = vec![0; out.len()];
            assert!(write(&mut in_place, value).is_empty());
            assert_eq!(in_place, out);
            let mut input = &out[..];
            assert_eq!((read(&mut input), input.len()), (value, 0));
        }
    }

    #[test]
    fn strings_are_read_in_the_order_written() {
        let strings = [0, 1, 127, 128, 20_000].map(|len| vec![0xff; len]);
        let mut out = Vec::new();
        strings.iter().for_each(|string| put_bytes(&mut out, string));
        assert_eq!(out.len(), strings.iter().map(|string| bytes_size(string)).sum());
        let mut input = &out[..];
        strings.iter().for_each(|string| assert_eq!(read_bytes(&mut input), string));
    }
}

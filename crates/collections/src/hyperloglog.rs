//! HyperLogLogs, as functions over a string in Redis's format.
//!
//! ```text
//! | "HYLL" | 0 dense, 1 sparse | 3 zeros | cached count: 8 bytes, little-endian | registers |
//! ```
//!
//! The top bit of the cached count marks it as stale. There are 16,384 registers, in one of two
//! encodings. The hash and the estimator are Redis's too, so the bytes and the counts carry over.
//! Clients can write any bytes into a string, so nothing here trusts them.

mod dense;
mod estimate;
mod sparse;
#[cfg(test)]
mod tests;

const MAGIC: &[u8] = b"HYLL";
const ENCODING_AT: usize = 4;
const COUNT_AT: usize = 8;
const HEADER_BYTES: usize = 16;
const STALE: u64 = 1 << 63;

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;

/// A sparse string that would outgrow this turns dense. It is Redis's default.
const SPARSE_MAX_BYTES: usize = 3000;

/// A HyperLogLog of no elements.
pub const EMPTY: &[u8] = b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\0\x7f\xff";

/// One byte for each register, with register `i` at `[i % 4][i / 4]`. In this layout the compiler
/// vectorises packing and unpacking.
type Registers = [[u8; REGISTERS / 4]; 4];

const ZEROS: Registers = [[0; REGISTERS / 4]; 4];

/// Why a string cannot be used as a HyperLogLog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// Its header or its length is not that of one.
    NotHyperLogLog,
    /// Its sparse registers are damaged.
    Corrupt,
}

/// How the registers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Six bits each.
    Dense = 0,
    /// In runs of equal values.
    Sparse = 1,
}

/// Checks the header.
#[inline]
pub fn encoding(bytes: &[u8]) -> Result<Encoding, Error> {
    if bytes.len() < HEADER_BYTES || !bytes.starts_with(MAGIC) {
        return Err(Error::NotHyperLogLog);
    }
    match bytes[ENCODING_AT] {
        0 if bytes.len() == HEADER_BYTES + dense::BYTES => Ok(Encoding::Dense),
        1 => Ok(Encoding::Sparse),
        _ => Err(Error::NotHyperLogLog),
    }
}

/// What an element does to a HyperLogLog: it raises one register to at least some value.
#[derive(Clone, Copy, Debug)]
struct Observation {
    index: usize,
    value: u8,
}

impl Observation {
    fn of(element: &[u8]) -> Self {
        let hash = murmur_hash_64a(element);
        let zeros = (hash >> INDEX_BITS).trailing_zeros().min(u64::BITS - INDEX_BITS);
        Self { index: hash as usize % REGISTERS, value: zeros as u8 + 1 }
    }
}

/// Austin Appleby's MurmurHash64A, with Redis's seed.
fn murmur_hash_64a(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0xadc8_3b19;
    const M: u64 = 0xc6a4_a793_5bd1_e995;
    let fold = |word: u64| word ^ (word >> 47);
    let (words, tail) = bytes.as_chunks();
    let mut hash = SEED ^ (bytes.len() as u64).wrapping_mul(M);
    for &word in words {
        let mixed = fold(u64::from_le_bytes(word).wrapping_mul(M)).wrapping_mul(M);
        hash = (hash ^ mixed).wrapping_mul(M);
    }
    if !tail.is_empty() {
        let word = tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        hash = (hash ^ word).wrapping_mul(M);
    }
    fold(fold(hash).wrapping_mul(M))
}

/// Adds an element, and says whether a register changed.
pub fn add(bytes: &mut Vec<u8>, element: &[u8]) -> Result<bool, Error> {
    let seen = Observation::of(element);
    if encoding(bytes)? == Encoding::Sparse {
        match sparse::raise(bytes, seen)? {
            sparse::Raised::Already => return Ok(false),
            sparse::Raised::Done => {
                mark_stale(bytes);
                return Ok(true);
            }
            sparse::Raised::NeedsDense => {
                let mut union = Union::default();
                union.merge(bytes)?;
                union.write_dense(bytes);
            }
        }
    }
    Ok(raise_dense(bytes, seen))
}

/// Like [`add`], for a string that [`encoding`] finds dense. Its length never changes.
pub fn add_to_dense(bytes: &mut [u8], element: &[u8]) -> bool {
    raise_dense(bytes, Observation::of(element))
}

fn raise_dense(bytes: &mut [u8], seen: Observation) -> bool {
    let raised = dense::raise(&mut bytes[HEADER_BYTES..], seen);
    if raised {
        mark_stale(bytes);
    }
    raised
}

/// The count in the header, unless it is stale.
#[inline]
pub fn cached_count(bytes: &[u8]) -> Result<Option<u64>, Error> {
    encoding(bytes)?;
    let count = bytes[COUNT_AT..].first_chunk().map(|count| u64::from_le_bytes(*count));
    Ok(count.filter(|count| count & STALE == 0))
}

/// Estimates the number of distinct elements from the registers.
pub fn count(bytes: &[u8]) -> Result<u64, Error> {
    let histogram = match encoding(bytes)? {
        Encoding::Dense => dense::histogram(&bytes[HEADER_BYTES..]),
        Encoding::Sparse => sparse::histogram(&bytes[HEADER_BYTES..])?,
    };
    Ok(estimate::from_histogram(&histogram))
}

/// Stores a count in the header of a string that [`encoding`] accepts.
pub fn cache_count(bytes: &mut [u8], count: u64) {
    bytes[COUNT_AT..HEADER_BYTES].copy_from_slice(&count.to_le_bytes());
}

/// Marks the cached count as stale, in a string that [`encoding`] accepts.
pub fn mark_stale(bytes: &mut [u8]) {
    bytes[HEADER_BYTES - 1] |= STALE.to_le_bytes()[7];
}

/// The union of any number of HyperLogLogs.
#[derive(Debug)]
pub struct Union {
    registers: Registers,
    has_dense_part: bool,
}

impl Default for Union {
    fn default() -> Self {
        Self { registers: ZEROS, has_dense_part: false }
    }
}

impl Union {
    /// Takes in another HyperLogLog.
    pub fn merge(&mut self, bytes: &[u8]) -> Result<(), Error> {
        match encoding(bytes)? {
            Encoding::Dense => {
                dense::merge_into(&mut self.registers, &bytes[HEADER_BYTES..]);
                self.has_dense_part = true;
                Ok(())
            }
            Encoding::Sparse => sparse::merge_into(&mut self.registers, &bytes[HEADER_BYTES..]),
        }
    }

    /// Estimates the number of distinct elements.
    pub fn count(&self) -> u64 {
        estimate::from_histogram(&estimate::histogram(&self.registers))
    }

    /// The union as a string, with the header of `old`, which [`encoding`] must accept. It is
    /// sparse if every part was, and if it fits.
    pub fn to_bytes(&self, old: &[u8]) -> Vec<u8> {
        let mut bytes = old[..HEADER_BYTES].to_vec();
        bytes[ENCODING_AT] = Encoding::Sparse as u8;
        if self.has_dense_part || !sparse::encode(&self.registers, &mut bytes) {
            self.write_dense(&mut bytes);
        }
        mark_stale(&mut bytes);
        bytes
    }

    fn write_dense(&self, bytes: &mut Vec<u8>) {
        bytes.resize(HEADER_BYTES + dense::BYTES, 0);
        bytes[ENCODING_AT] = Encoding::Dense as u8;
        dense::encode(&self.registers, &mut bytes[HEADER_BYTES..]);
    }
}

//! Traces of evicted keys, by which one that comes back is known to be wanted.
//!
//! ```text
//! ghost: │ fingerprint: 13 │ frequency: 3 │     four to a bucket, the newest first
//! ```

const WAYS: usize = 4;
const FREQUENCY_BITS: u32 = 3;
const FREQUENCY_MASK: u16 = (1 << FREQUENCY_BITS) - 1;

#[derive(Default)]
pub(super) struct Ghosts {
    buckets: Box<[[u16; WAYS]]>,
}

impl Ghosts {
    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets)
    }

    /// Keeps about half as many ghosts as there are `keys`. A change of size forgets them all.
    pub fn fit(&mut self, keys: usize) {
        let wanted = keys / 2 / WAYS;
        if !(wanted / 2..=wanted * 2).contains(&self.buckets.len()) {
            self.buckets = vec![[0; WAYS]; wanted].into_boxed_slice();
        }
    }

    pub fn remember(&mut self, hash: u64, frequency: u8) {
        if let Some((bucket, fingerprint)) = self.bucket(hash) {
            bucket.rotate_right(1);
            bucket[0] = fingerprint | u16::from(frequency);
        }
    }

    /// Forgets a key, and returns the frequency that it had.
    #[inline]
    pub fn recall(&mut self, hash: u64) -> Option<u8> {
        let (bucket, fingerprint) = self.bucket(hash)?;
        let way = bucket.iter().position(|ghost| ghost & !FREQUENCY_MASK == fingerprint)?;
        let ghost = std::mem::take(&mut bucket[way]);
        bucket[way..].rotate_left(1);
        Some((ghost & FREQUENCY_MASK) as u8)
    }

    #[inline]
    fn bucket(&mut self, hash: u64) -> Option<(&mut [u16; WAYS], u16)> {
        let index = (u64::from(hash as u32) * self.buckets.len() as u64) >> u32::BITS;
        let fingerprint = ((hash >> u32::BITS) as u16 & !FREQUENCY_MASK).max(FREQUENCY_MASK + 1);
        Some((self.buckets.get_mut(index as usize)?, fingerprint))
    }
}

//! Traces of evicted keys, by which one that comes back is known to be wanted.
//!
//! ```text
//! ghost: │ fingerprint: 13 │ frequency: 3 │     four to a bucket, the newest first
//! ```

const WAYS: usize = 4;
const FREQUENCY_BITS: u32 = 3;
const FREQUENCY_MASK: u16 = (1 << FREQUENCY_BITS) - 1;

/// The table is resized a part at a time, so that a large one stalls nobody.
const PARTS: usize = 32;

type Bucket = [u16; WAYS];

#[derive(Default)]
pub(super) struct Ghosts {
    parts: [Box<[Bucket]>; PARTS],
    buckets: usize,
}

impl Ghosts {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.buckets * size_of::<Bucket>()
    }

    /// Adds a ghost, to a table that should hold about `capacity`.
    #[inline]
    pub fn remember(&mut self, hash: u64, frequency: u8, capacity: usize) {
        let (part, wanted) = (&mut self.parts[part_of(hash)], capacity.div_ceil(WAYS * PARTS));
        if !(wanted * 2 / 3..=wanted * 3 / 2).contains(&part.len()) || part.is_empty() {
            self.buckets -= part.len();
            *part = resized(part, wanted);
            self.buckets += part.len();
        }
        if let Some((bucket, fingerprint)) = self.bucket(hash) {
            *bucket = [fingerprint | u16::from(frequency), bucket[0], bucket[1], bucket[2]];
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
    fn bucket(&mut self, hash: u64) -> Option<(&mut Bucket, u16)> {
        let part = &mut self.parts[part_of(hash)];
        let index = (u64::from(hash as u32) * part.len() as u64) >> u32::BITS;
        let fingerprint = ((hash >> u32::BITS) as u16 & !FREQUENCY_MASK).max(FREQUENCY_MASK + 1);
        Some((part.get_mut(index as usize)?, fingerprint))
    }
}

#[inline]
fn part_of(hash: u64) -> usize {
    hash as usize % PARTS
}

/// Doubles or halves a part towards `wanted` buckets. A ghost does not tell which half of its
/// bucket it belongs to, so both get it.
fn resized(part: &[Bucket], wanted: usize) -> Box<[Bucket]> {
    if part.is_empty() || wanted == 0 {
        vec![[0; WAYS]; wanted].into()
    } else if part.len() < wanted {
        part.iter().flat_map(|&bucket| [bucket; 2]).collect()
    } else {
        let newest = |pair: &[Bucket]| std::array::from_fn(|way| pair[way % pair.len()][way / 2]);
        part.chunks(2).map(newest).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ghosts_outlive_a_resize() {
        for capacity in [8192, 32_768] {
            let (mut ghosts, mut rng) = (Ghosts::default(), fastrand::Rng::with_seed(1));
            let hashes: Vec<u64> = (0..1000).map(|_| rng.u64(..)).collect();
            hashes.iter().for_each(|&hash| ghosts.remember(hash, 3, 16_384));
            (0..500).for_each(|_| ghosts.remember(rng.u64(..), 0, capacity));
            assert_eq!(ghosts.bytes(), capacity * size_of::<u16>());
            assert!(hashes.iter().filter(|&&hash| ghosts.recall(hash) == Some(3)).count() > 900);
        }
    }
}

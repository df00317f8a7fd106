//! What the adaptive policy learns: how soon a key in each state of use is hit again.
//!
//! Shards count how often the hand leaves a key in a state, and how often a key in that state is
//! hit. The ratio is the state's hits per pass. A state's *cost* is its inverse: the passes for
//! which such a key must be kept to get one hit. Times the key's size, that is its score.
//!
//! So a scan teaches that new keys are worthless, a shift of the working set that old favourites
//! are, and a loop that keys are worth most just before their turn.

use super::usage::{MAX_AGE, MAX_FREQUENCY, USAGES, Usage, passes_at};

/// Experience fades by this much with each pass of the node, and so halves in 32.
const FADING: f32 = 0.98;

/// The first guess for a state weighs as much as this many observed hits.
const GUESS_HITS: f32 = 4.0;

/// A key that was hit before keeps this much of its guess, so that it outlasts a time without hits.
const LOYALTY: f32 = 0.125;

/// By state.
pub(super) struct Costs([f32; USAGES]);

impl Costs {
    #[inline(always)]
    pub fn of(&self, usage: Usage) -> f32 {
        self.0[usage.index()]
    }
}

impl Default for Costs {
    fn default() -> Self {
        Experience::default().costs()
    }
}

/// By state, how often a key was hit, and how often the hand left one there.
pub(super) struct Counts<N> {
    hits: [N; USAGES],
    passed: [N; USAGES],
}

/// What a shard has seen since it last learned.
pub(super) type Tally = Counts<u32>;

/// The faded sums of all tallies.
pub(super) type Experience = Counts<f32>;

impl<N: Copy + Default> Default for Counts<N> {
    fn default() -> Self {
        Self { hits: [N::default(); USAGES], passed: [N::default(); USAGES] }
    }
}

impl Tally {
    #[inline(always)]
    pub fn note_hit(&mut self, usage: Usage) {
        self.hits[usage.index()] = self.hits[usage.index()].wrapping_add(1);
    }

    #[inline(always)]
    pub fn note_passed(&mut self, usage: Usage, is_key: bool) {
        self.passed[usage.index()] += u32::from(is_key);
    }

    /// An evicted key had no chance to be hit after the hand passed it.
    pub fn note_evicted(&mut self, usage: Usage) {
        self.passed[usage.index()] = self.passed[usage.index()].saturating_sub(1);
    }

    pub fn cells(&self) -> usize {
        self.passed.iter().map(|&cells| cells as usize).sum()
    }
}

impl Experience {
    pub fn add(&mut self, tally: &Tally, keys: usize) {
        let passes = tally.cells() as f32 / keys.max(1) as f32;
        // As good as `powf` for a few passes, which would make 200 KB of libm resident.
        let kept = 1.0 / (1.0 + passes * (1.0 / FADING - 1.0));
        for (sums, counts) in [(&mut self.hits, &tally.hits), (&mut self.passed, &tally.passed)] {
            for (sum, &count) in sums.iter_mut().zip(counts) {
                // Arithmetic on what is next to zero is slow.
                *sum = (*sum * kept).max(1e-6) + count as f32;
            }
        }
    }

    pub fn costs(&self) -> Costs {
        let mut costs = [0.0; USAGES];
        for frequency in 0..=MAX_FREQUENCY {
            let mut idle_passes: u32 = (0..=MAX_AGE).map(passes_at).sum();
            // What keeping a key yields from the next age on, and how long that takes.
            let (mut hits, mut passes) = (0.0, 1.0);
            for age in (1..=MAX_AGE).rev() {
                idle_passes -= passes_at(age);
                let (state, length) = (Usage::new(frequency, age).index(), passes_at(age) as f32);
                let guess = guess(frequency, idle_passes as f32 + (length - 1.0) / 2.0);
                let rate =
                    (self.hits[state] + GUESS_HITS) / (self.passed[state] + GUESS_HITS / guess);
                let rate = rate.min(1.0);
                let stay = length / (1.0 + rate * (length - 1.0));
                // Later ages count only if they are better, since the key can go when they come.
                let later = if hits > rate * passes { 1.0 - rate * stay } else { 0.0 };
                (hits, passes) = (rate * stay + later * hits, stay + later * passes);
                let loyalty = if frequency > 0 { LOYALTY * guess } else { 0.0 };
                costs[state] = 1.0 / (hits / passes + loyalty);
            }
        }
        Costs(costs)
    }
}

/// Hits per pass, for want of experience: more for a frequent key, and fewer for an idle one.
fn guess(frequency: u8, idle_passes: f32) -> f32 {
    (0.5 * (f32::from(frequency) + 0.25) / idle_passes).min(0.9)
}

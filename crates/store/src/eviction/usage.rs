//! The byte of eviction state that each key has, and the clock that ages it.
//!
//! ```text
//! │ frequency: 3 │ age: 5 │
//! ```
//!
//! The age counts passes of the shard's hand since the key was last used: exactly up to
//! [`EXACT_AGES`], and from there in steps that double.

const AGE_BITS: u32 = 5;
const MAX_AGE: u8 = (1 << AGE_BITS) - 1;
const EXACT_AGES: u8 = 7;

pub(super) const MAX_FREQUENCY: u8 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Usage(u8);

impl Usage {
    #[inline]
    pub fn new(frequency: u8, age: u8) -> Self {
        Self(frequency.min(MAX_FREQUENCY) << AGE_BITS | age)
    }

    #[inline]
    pub fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    #[inline]
    pub fn bits(self) -> u8 {
        self.0
    }

    #[inline]
    pub fn frequency(self) -> u8 {
        self.0 >> AGE_BITS
    }

    #[inline]
    pub fn age(self) -> u8 {
        self.0 & MAX_AGE
    }

    /// About how many passes the age stands for.
    pub fn passes(self) -> u32 {
        let doublings = self.age().saturating_sub(EXACT_AGES);
        u32::from(self.age() - doublings) + (1 << doublings) - 1
    }
}

/// Counts the passes of a hand, and remembers what each age means in time.
#[derive(Default)]
pub(super) struct Clock {
    passes: u32,
    /// For each age, about the last time at which a key of that age was used.
    used_ms: [u64; MAX_AGE as usize + 1],
}

impl Clock {
    /// Ages up to this one rise in the running pass. Each further one rises half as often.
    #[inline]
    pub fn highest_rising(&self) -> u8 {
        (EXACT_AGES + self.passes.trailing_zeros() as u8).min(MAX_AGE - 1)
    }

    pub fn start_pass(&mut self, now_ms: u64) {
        self.passes = self.passes.wrapping_add(1);
        self.used_ms[0] = now_ms;
        let highest = usize::from(self.highest_rising());
        self.used_ms.copy_within(..=highest, 1);
    }

    pub fn idle_ms(&self, usage: Usage, now_ms: u64) -> u64 {
        let known = self.used_ms[1..=usage.age().into()].iter().rfind(|&&used_ms| used_ms != 0);
        known.map_or(0, |used_ms| now_ms.saturating_sub(*used_ms))
    }

    /// The lowest age of keys that have been idle for `idle_ms`, or the highest that is known.
    pub fn age_for(&self, idle_ms: u64, now_ms: u64) -> u8 {
        let idle_at = |age| self.idle_ms(Usage::new(0, age), now_ms);
        let wanted_ms = idle_ms.min(idle_at(MAX_AGE));
        (0..=MAX_AGE).find(|&age| idle_at(age) >= wanted_ms).unwrap_or(0)
    }
}

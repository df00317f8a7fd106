//! The byte of eviction state that each key has, and the clock that ages it.
//!
//! ```text
//! │ frequency: 3 │ age: 5 │
//! ```
//!
//! The age counts passes of the shard's hand since the key was last used: exactly at first, and
//! then in ever longer steps.

const AGE_BITS: u32 = 5;
pub(super) const MAX_AGE: u8 = (1 << AGE_BITS) - 1;

/// Each age lasts two to the power of this many passes. The last does not end.
const DOUBLINGS: [u8; MAX_AGE as usize + 1] = [
    0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16,
    18, 20,
];

pub(super) const MAX_FREQUENCY: u8 = 7;

/// How many values the byte has.
pub(super) const USAGES: usize = 1 << u8::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Usage(u8);

impl Usage {
    #[inline]
    pub const fn new(frequency: u8, age: u8) -> Self {
        Self(frequency << AGE_BITS | age)
    }

    #[inline]
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    #[inline]
    pub fn bits(self) -> u8 {
        self.0
    }

    #[inline]
    pub const fn frequency(self) -> u8 {
        self.0 >> AGE_BITS
    }

    #[inline]
    pub const fn age(self) -> u8 {
        self.0 & MAX_AGE
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The same, `more` steps more frequent.
    #[inline]
    pub fn raised(self, more: u8) -> Self {
        Self(self.0 + (more << AGE_BITS))
    }
}

/// For how many passes a key stays at `age`.
pub(super) fn passes_at(age: u8) -> u32 {
    1 << DOUBLINGS[usize::from(age)]
}

/// Counts the passes of a hand, and remembers what each age means in time.
#[derive(Default)]
pub(super) struct Clock {
    passes: u64,
    /// For each age, about the last time at which a key of that age was used.
    used_ms: [u64; MAX_AGE as usize + 1],
}

impl Clock {
    /// Ages up to this one rise in the running pass.
    pub fn highest_rising(&self) -> u8 {
        let rising = DOUBLINGS.partition_point(|&it| u32::from(it) <= self.passes.trailing_zeros());
        (rising as u8).min(MAX_AGE) - 1
    }

    pub fn start_pass(&mut self, now_ms: u64) {
        if self.passes == 0 {
            self.used_ms.fill(now_ms);
        }
        self.passes += 1;
        self.used_ms[0] = now_ms;
        let highest = usize::from(self.highest_rising());
        self.used_ms.copy_within(..=highest, 1);
    }

    pub fn idle_ms(&self, usage: Usage, now_ms: u64) -> u64 {
        let age = usize::from(usage.age());
        if age == 0 || self.passes == 0 {
            return 0;
        }
        // The keys of a long age were used at any time since those of the next.
        let first_ms = self.used_ms.get(age + 1).filter(|_| DOUBLINGS[age] > 0);
        let last_ms = self.used_ms[age];
        now_ms.saturating_sub(first_ms.map_or(last_ms, |first_ms| first_ms.midpoint(last_ms)))
    }

    /// The lowest age of keys that have been idle for `idle_ms`, or the highest that is known.
    pub fn age_for(&self, idle_ms: u64, now_ms: u64) -> u8 {
        let idle_at = |age| self.idle_ms(Usage::new(0, age), now_ms);
        let wanted_ms = idle_ms.min(idle_at(MAX_AGE));
        (0..=MAX_AGE).find(|&age| idle_at(age) >= wanted_ms).unwrap_or(0)
    }
}

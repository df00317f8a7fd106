//! What each policy makes of a key's use.

use super::usage::{MAX_FREQUENCY, Usage};

/// Under LFU, a key loses a step of frequency with each step of age from this one on.
const DECAY_AGE: u8 = 13;

/// Which keys go first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Rank {
    /// Those that are old for how often they were used.
    #[default]
    Adaptive,
    /// The least recently used.
    Recency,
    /// The least recently modified.
    Modification,
    /// The least frequently used.
    Frequency,
    /// Any.
    Random,
    /// Those that expire soonest.
    Deadline,
    /// None: writes are refused instead.
    Never,
}

/// How room is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// Which keys go first.
    pub rank: Rank,
    /// Whether only keys with a deadline may go.
    pub volatile_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Policy {
    pub(crate) fn to_bits(self) -> u8 {
        (self.rank as u8) << 1 | u8::from(self.volatile_only)
    }

    #[inline]
    pub(crate) fn from_bits(bits: u8) -> Self {
        use Rank::{Adaptive, Deadline, Frequency, Modification, Never, Random, Recency};
        let ranks = [Adaptive, Recency, Modification, Frequency, Random, Deadline, Never, Never];
        Self { rank: ranks[usize::from(bits >> 1) % ranks.len()], volatile_only: bits & 1 != 0 }
    }
}

impl Rank {
    /// The state of a key that has just been used.
    #[inline(always)]
    pub(super) fn touched(self, usage: Usage, access: Access, rng: &mut fastrand::Rng) -> Usage {
        let frequency = usage.frequency();
        let rises = match self {
            Self::Modification if access == Access::Read => return usage,
            // A logarithmic counter: each step takes three times the uses of the one before.
            Self::Frequency => rng.u32(..) <= u32::MAX / 3_u32.pow(frequency.into()),
            // A burst within one pass is one use.
            _ => usage.age() > 0,
        };
        Usage::new(frequency + u8::from(rises), 0)
    }

    /// The state of a key that the hand passes.
    #[inline]
    pub(super) fn aged(self, usage: Usage, highest_rising: u8) -> Usage {
        let rises = usage.age() <= highest_rising;
        let decays = self == Self::Frequency && rises && usage.age() >= DECAY_AGE;
        Usage::new(usage.frequency().saturating_sub(decays.into()), usage.age() + u8::from(rises))
    }

    /// Of the keys that the hand has just passed, the one with the highest score goes.
    pub(super) fn score(self, usage: Usage) -> u32 {
        let (frequency, age) = (u32::from(usage.frequency()), u32::from(usage.age()));
        match self {
            Self::Adaptive => usage.passes() * 128 / (4 * frequency + 1),
            Self::Recency | Self::Modification => age,
            Self::Frequency => (u32::from(MAX_FREQUENCY) - frequency) << 8 | age,
            Self::Random | Self::Deadline | Self::Never => 0,
        }
    }
}

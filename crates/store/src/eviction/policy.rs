//! What each policy makes of a key's use.

use super::usage::{MAX_FREQUENCY, USAGES, Usage};
use crate::table::Cell;

/// Under LFU, a key loses a step of frequency with each step of age from this one on.
const DECAY_AGE: u8 = 18;

/// Use in separate passes raises the frequency up to this. The rest is for keys that are hot.
pub(super) const STEADY_FREQUENCY: u8 = 5;

/// How many uses within a pass make one step up from each frequency, on average.
const BURST_USES: [u16; MAX_FREQUENCY as usize] = [16, 32, 64, 64, 128, 256, 512];

/// The same under LFU, in whatever passes they come.
const COUNTED_USES: [u16; MAX_FREQUENCY as usize] = [1, 3, 9, 27, 81, 243, 729];

/// What a use makes of each state, worked out ahead so that it takes no branch.
static STEPS: [[Step; USAGES]; 3] =
    [Counting::Passes.steps(), Counting::Uses.steps(), Counting::Unnoticed.steps()];

/// How a use is counted.
#[derive(Clone, Copy)]
enum Counting {
    /// A burst within one pass is little more than one use.
    Passes,
    /// Every use is alike.
    Uses,
    /// The key stays as old as it was.
    Unnoticed,
}

/// A next state, and the chance in 2^16 that its frequency is one higher.
#[derive(Clone, Copy)]
struct Step(Usage, u16);

/// Which keys go first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Rank {
    /// Those that promise the fewest hits for their size.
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
    /// A gap in a row is no key, and may not.
    #[inline(always)]
    pub(super) fn may_evict(self, cell: Cell) -> bool {
        if self.volatile_only { cell.is_volatile() } else { !cell.is_empty() }
    }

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

impl Counting {
    const fn steps(self) -> [Step; USAGES] {
        let mut steps = [Step(Usage::new(0, 0), 0); USAGES];
        let mut bits = 0;
        while bits < USAGES {
            steps[bits] = self.step(Usage::from_bits(bits as u8));
            bits += 1;
        }
        steps
    }

    const fn step(self, usage: Usage) -> Step {
        let (frequency, age) = (usage.frequency(), usage.age());
        let uses = if matches!(self, Self::Uses) { COUNTED_USES } else { BURST_USES };
        let chance =
            if frequency < MAX_FREQUENCY { u16::MAX / uses[frequency as usize] } else { 0 };
        match (self, age) {
            (Self::Unnoticed, _) => Step(usage, chance),
            (Self::Uses, _) | (Self::Passes, 0) => Step(Usage::new(frequency, 0), chance),
            _ if frequency < STEADY_FREQUENCY => Step(Usage::new(frequency + 1, 0), 0),
            // A key that sat out a whole pass is cooling down.
            (_, 2..) if frequency > STEADY_FREQUENCY => Step(Usage::new(frequency - 1, 0), 0),
            _ => Step(Usage::new(frequency, 0), 0),
        }
    }
}

impl Rank {
    /// The state of a key that has just been used. `luck` is a random number.
    #[inline(always)]
    pub(super) fn touched(self, usage: Usage, access: Access, luck: u16) -> Usage {
        let counting = match self {
            Self::Modification if access == Access::Read => Counting::Unnoticed,
            Self::Frequency => Counting::Uses,
            _ => Counting::Passes,
        };
        let Step(next, chance) = STEPS[counting as usize][usage.index()];
        next.raised(u8::from(luck < chance))
    }

    /// The state of a key that the hand passes, and whose age `rises` in this pass or not.
    #[inline]
    pub(super) fn aged(self, usage: Usage, rises: bool) -> Usage {
        if self == Self::Frequency && rises && usage.age() >= DECAY_AGE {
            return Usage::new(usage.frequency().saturating_sub(1), usage.age() + 1);
        }
        Usage::from_bits(usage.bits() + u8::from(rises))
    }
}

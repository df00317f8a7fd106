//! Where a command's keys are among its arguments.
//!
//! Only the shards of these keys are held. So where the arguments are too malformed for a key to be
//! found, the command must fail before it uses that key.

use std::iter::StepBy;
use std::ops::Range;

use bitflags::bitflags;
use hotslot_resp::parse_i64;

bitflags! {
    /// What a command does with a key, as Redis's key specifications say it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct KeyUse: u16 {
        const RO = 1 << 0;
        const RW = 1 << 1;
        const OW = 1 << 2;
        const RM = 1 << 3;
        /// The client gets some of the value.
        const ACCESS = 1 << 4;
        const UPDATE = 1 << 5;
        const INSERT = 1 << 6;
        const DELETE = 1 << 7;
        /// It is routed like a key, but is none.
        const NOT_KEY = 1 << 8;
    }
}

impl KeyUse {
    /// Returns some of the value: GET.
    pub const READ: Self = Self::RO.union(Self::ACCESS);
    /// Returns a fact about it: STRLEN.
    pub const INSPECT: Self = Self::RO;
    /// Only adds to it: APPEND.
    pub const ADD: Self = Self::RW.union(Self::INSERT);
    /// Changes it: SETRANGE.
    pub const CHANGE: Self = Self::RW.union(Self::UPDATE);
    /// Changes it and returns some of it: INCR.
    pub const EXCHANGE: Self = Self::CHANGE.union(Self::ACCESS);
    /// Removes some of it: HDEL.
    pub const TRIM: Self = Self::RW.union(Self::DELETE);
    /// Removes and returns some of it: LPOP.
    pub const POP: Self = Self::TRIM.union(Self::ACCESS);
    /// Replaces it unseen: MSET.
    pub const REPLACE: Self = Self::OW.union(Self::UPDATE);
    /// Removes it unseen: DEL.
    pub const REMOVE: Self = Self::RM.union(Self::DELETE);
}

#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// From `first` to `last`, which counts from the end if it is negative.
    Range { first: usize, last: isize, step: usize },
    /// As many as the argument at `count_at` says, right after it.
    Counted { count_at: usize, step: usize },
    /// Only the command's own syntax can tell.
    Found(fn(&[&[u8]]) -> Range<usize>),
}

/// Some keys of a command, and what it does with them.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub place: Place,
    pub usage: KeyUse,
}

impl Keys {
    /// The first argument, for the uses of [`KeyUse`] with the same names.
    pub const READ: &[Self] = &[Self::at(1, KeyUse::READ)];
    pub const INSPECT: &[Self] = &[Self::at(1, KeyUse::INSPECT)];
    pub const ADD: &[Self] = &[Self::at(1, KeyUse::ADD)];
    pub const CHANGE: &[Self] = &[Self::at(1, KeyUse::CHANGE)];
    pub const EXCHANGE: &[Self] = &[Self::at(1, KeyUse::EXCHANGE)];
    pub const TRIM: &[Self] = &[Self::at(1, KeyUse::TRIM)];
    pub const POP: &[Self] = &[Self::at(1, KeyUse::POP)];
    pub const REPLACE: &[Self] = &[Self::at(1, KeyUse::REPLACE)];

    /// All arguments but the last: BLPOP.
    pub const POP_BEFORE_TIMEOUT: &[Self] = &[Self::range(1, -2, KeyUse::POP)];

    pub const fn at(position: usize, usage: KeyUse) -> Self {
        Self::range(position, position as isize, usage)
    }

    /// From `first` to `last`, where -1 is the last argument.
    pub const fn range(first: usize, last: isize, usage: KeyUse) -> Self {
        Self { place: Place::Range { first, last, step: 1 }, usage }
    }

    /// As many as the argument at `count_at` says, right after it.
    pub const fn counted(count_at: usize, usage: KeyUse) -> Self {
        Self { place: Place::Counted { count_at, step: 1 }, usage }
    }

    /// Those that `find` finds.
    pub const fn found(find: fn(&[&[u8]]) -> Range<usize>, usage: KeyUse) -> Self {
        Self { place: Place::Found(find), usage }
    }

    /// Each key is followed by a value.
    pub const fn with_values(mut self) -> Self {
        if let Place::Range { step, .. } | Place::Counted { step, .. } = &mut self.place {
            *step = 2;
        }
        self
    }

    /// The positions of the keys among `args`.
    #[inline]
    pub fn positions(&self, args: &[&[u8]]) -> StepBy<Range<usize>> {
        let (range, step) = match self.place {
            Place::Range { first, last: last @ 0.., step } => (first..last as usize + 1, step),
            Place::Range { first, last, step } => {
                (first..(args.len() + 1).saturating_add_signed(last), step)
            }
            Place::Counted { count_at, step } => (counted(args, count_at, step), step),
            Place::Found(find) => (find(args), 1),
        };
        (range.start..range.end.min(args.len())).step_by(step)
    }
}

fn counted(args: &[&[u8]], count_at: usize, step: usize) -> Range<usize> {
    let first = count_at + 1;
    let count = args.get(count_at).and_then(|count| usize::try_from(parse_i64(count)?).ok());
    let end = count.and_then(|count| count.checked_mul(step)?.checked_add(first));
    first..end.filter(|&end| end <= args.len()).unwrap_or(first)
}

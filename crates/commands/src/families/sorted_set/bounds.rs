//! The two ends of a range, by rank, by score or by name.

use std::ops::Range;

use hotslot_collections::sorted_set::{Cut, SortedSetView};

use crate::prelude::*;
use crate::text::Indices;

/// What a range's ends are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum By {
    Rank,
    Score,
    Name,
}

#[derive(Clone, Copy)]
pub(super) enum Bounds<'a> {
    Ranks(Indices),
    /// Ranks that count from the highest score.
    ReversedRanks(Indices),
    Between(Cut<'a>, Cut<'a>),
}

impl<'a> Bounds<'a> {
    /// Reads the ends of a range that runs from `start` to `stop`, downwards if `reversed`.
    #[inline]
    pub fn parse(by: By, start: &'a [u8], stop: &'a [u8], reversed: bool) -> Outcome<Self> {
        let (min, max) = if reversed { (stop, start) } else { (start, stop) };
        Ok(match by {
            By::Rank if reversed => Self::ReversedRanks(Indices::parse(start, stop)?),
            By::Rank => Self::Ranks(Indices::parse(start, stop)?),
            By::Score => Self::Between(score_cut(min, false)?, score_cut(max, true)?),
            By::Name => Self::Between(name_cut(min, false)?, name_cut(max, true)?),
        })
    }

    /// The ranks of the members of `set` that are in the range, counted from the lowest score.
    #[inline]
    pub fn ranks(self, set: SortedSetView<'_>) -> Range<usize> {
        match self {
            Self::Ranks(indices) => indices.within(set.len()),
            Self::ReversedRanks(indices) => {
                let ranks = indices.within(set.len());
                set.len() - ranks.end..set.len() - ranks.start
            }
            Self::Between(from, to) => set.ranks_between(from, to),
        }
    }
}

fn score_cut(argument: &[u8], is_max: bool) -> Outcome<Cut<'static>> {
    let excluded = argument.strip_prefix(b"(");
    let score = match excluded.unwrap_or(argument) {
        // Redis reads no digits as zero.
        [] => 0.0,
        digits => text::nearest_float(digits).ok_or(Error::new("ERR min or max is not a float"))?,
    };
    Ok(if excluded.is_some() == is_max { Cut::BeforeScore(score) } else { Cut::AfterScore(score) })
}

fn name_cut(argument: &[u8], is_max: bool) -> Outcome<Cut<'_>> {
    match (argument, is_max) {
        (b"-", _) => Ok(Cut::Start),
        (b"+", _) => Ok(Cut::End),
        ([b'[', name @ ..], false) | ([b'(', name @ ..], true) => Ok(Cut::BeforeName(name)),
        ([b'(', name @ ..], false) | ([b'[', name @ ..], true) => Ok(Cut::AfterName(name)),
        _ => Err(Error::new("ERR min or max not valid string range item")),
    }
}

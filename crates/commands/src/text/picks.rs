//! The count that HRANDFIELD, SRANDMEMBER and ZRANDMEMBER have in common.

use hotslot_resp::Reply;

use super::{int_in, upper};
use crate::error::{Error, Outcome};
use crate::table::Args;

/// A short request must not keep a core busy for long.
const MAX_REPEATING: usize = 10_000_000;

/// How many picks are drawn between two looks at the reply's size.
const PICKS_PER_BATCH: usize = 1024;

/// How many random members a client wants.
#[derive(Clone, Copy)]
pub(crate) struct Picks {
    count: usize,
    /// Whether the count was negative, which lets a member come more than once.
    pub may_repeat: bool,
}

impl Picks {
    pub fn parse(argument: &[u8]) -> Outcome<Self> {
        let count = int_in(argument, -i64::MAX..=i64::MAX)?;
        Ok(Self { count: count.unsigned_abs() as usize, may_repeat: count < 0 })
    }

    /// Reads `count [keyword]`, and says whether the keyword is there. It asks for pairs.
    pub fn parse_with(args: Args<'_>, keyword: &[u8]) -> Outcome<(Self, bool)> {
        let picks = Self::parse(args[0])?;
        match args[1..] {
            [] => Ok((picks, false)),
            [word] if *upper(word) != *keyword => Err(Error::SYNTAX),
            [_] if picks.count as i64 > i64::MAX / 2 => {
                Err(Error::new("ERR value is out of range"))
            }
            [_] => Ok((picks, true)),
            _ => Err(Error::SYNTAX),
        }
    }

    /// How many picks a collection of `members` gives.
    pub fn among(self, members: usize) -> Outcome<usize> {
        if !self.may_repeat || members == 0 {
            Ok(self.count.min(members))
        } else if self.count <= MAX_REPEATING {
            Ok(self.count)
        } else {
            Err(format!("ERR a negative count may ask for at most {MAX_REPEATING} members").into())
        }
    }

    /// Has `draw` write `count` picks, some at a time, until the reply overflows.
    pub fn in_batches(out: &mut Reply, mut count: usize, mut draw: impl FnMut(&mut Reply, usize)) {
        while count > 0 && !out.overflowed() {
            let batch = count.min(PICKS_PER_BATCH);
            draw(out, batch);
            count -= batch;
        }
    }
}

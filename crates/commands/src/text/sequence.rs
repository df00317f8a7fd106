//! The arguments that lists and sorted sets have in common.

use std::ops::Range;

use hotslot_collections::list::End;
use hotslot_resp::parse_i64;

use super::{int, upper};
use crate::error::{Error, Outcome};
use crate::table::Args;

/// An integer of `min` or more. Anything else gets `error`.
#[inline]
pub(crate) fn at_least(argument: &[u8], min: usize, error: &'static str) -> Outcome<usize> {
    let value = parse_i64(argument).and_then(|value| usize::try_from(value).ok());
    value.filter(|&value| value >= min).ok_or(Error::new(error))
}

/// A first and a last index. Negative ones count from the end.
#[derive(Clone, Copy)]
pub(crate) struct Indices(i64, i64);

impl Indices {
    #[inline]
    pub fn parse(first: &[u8], last: &[u8]) -> Outcome<Self> {
        Ok(Self(int(first)?, int(last)?))
    }

    /// Those of them that exist in a sequence of `len`.
    #[inline]
    pub fn within(self, len: usize) -> Range<usize> {
        let len = len as i64;
        let [first, last] = [self.0, self.1].map(|at| if at < 0 { at + len } else { at.min(len) });
        let start = first.max(0);
        start as usize..(last + 1).clamp(start, len) as usize
    }
}

/// The keywords for the front and the back.
#[derive(Clone, Copy)]
pub(crate) struct EndNames(pub &'static [u8], pub &'static [u8]);

impl EndNames {
    pub fn parse(self, argument: &[u8]) -> Outcome<End> {
        match &*upper(argument) {
            name if name == self.0 => Ok(End::Front),
            name if name == self.1 => Ok(End::Back),
            _ => Err(Error::SYNTAX),
        }
    }
}

/// `numkeys key [key ...] end [COUNT count]`, as in LMPOP and ZMPOP.
#[derive(Clone, Copy)]
pub(crate) struct MultiPop<'a> {
    pub keys: Args<'a>,
    pub end: End,
    pub count: usize,
}

impl<'a> MultiPop<'a> {
    pub fn parse(args: Args<'a>, ends: EndNames) -> Outcome<Self> {
        let key_count = at_least(args[0], 1, "ERR numkeys should be greater than 0")?;
        let Some((keys, [end, options @ ..])) = args[1..].split_at_checked(key_count) else {
            return Err(Error::SYNTAX);
        };
        let end = ends.parse(end)?;
        let count = match options {
            [] => 1,
            [keyword, count, rest @ ..] if keyword.eq_ignore_ascii_case(b"COUNT") => {
                let count = at_least(count, 1, "ERR count should be greater than 0")?;
                rest.is_empty().then_some(count).ok_or(Error::SYNTAX)?
            }
            _ => return Err(Error::SYNTAX),
        };
        Ok(Self { keys, end, count })
    }
}

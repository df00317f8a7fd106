//! Reads arguments: keywords, numbers, times and patterns.

mod extended;
mod glob;
mod picks;
mod scan;
mod sequence;
mod time;

use std::ops::{Deref, RangeInclusive};

pub(crate) use extended::Extended;
pub(crate) use glob::{matches, matches_any_case, matches_channel};
use hotslot_resp::parse_i64;
pub(crate) use picks::Picks;
pub(crate) use scan::ScanOptions;
pub(crate) use sequence::{EndNames, Indices, MultiPop, at_least};
pub(crate) use time::{ExpireConditions, TimeForm, timeout_ms, whole_timeout_ms};

use crate::error::{Error, Outcome};
use crate::table::Args;

/// An argument in upper case, to be matched against keywords. A longer one is empty.
pub(crate) struct Keyword {
    bytes: [u8; 24],
    len: usize,
}

/// For `match &*upper(argument) { b"NX" => … }`.
#[inline]
pub(crate) fn upper(argument: &[u8]) -> Keyword {
    let mut keyword = Keyword { bytes: [0; _], len: 0 };
    if argument.len() <= keyword.bytes.len() {
        keyword.len = argument.len();
        keyword
            .bytes
            .iter_mut()
            .zip(argument)
            .for_each(|(to, from)| *to = from.to_ascii_uppercase());
    }
    keyword
}

impl Deref for Keyword {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// The options at the end of a request.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(pub Args<'a>);

impl<'a> Words<'a> {
    /// The next argument, as a keyword.
    #[inline]
    pub fn keyword(&mut self) -> Option<Keyword> {
        self.next().map(upper)
    }

    /// The value that the last keyword needs.
    #[inline]
    pub fn value(&mut self) -> Outcome<&'a [u8]> {
        self.next().ok_or(Error::SYNTAX)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.0.split_off_first().copied()
    }
}

#[inline]
pub(crate) fn int(argument: &[u8]) -> Outcome<i64> {
    parse_i64(argument).ok_or(Error::NOT_AN_INTEGER)
}

/// An integer within `range`, with Redis's usual two errors.
pub(crate) fn int_in(argument: &[u8], range: RangeInclusive<i64>) -> Outcome<i64> {
    let (min, max) = (range.start(), range.end());
    Some(int(argument)?).filter(|value| range.contains(value)).ok_or_else(|| {
        format!("ERR value is out of range, value must between {min} and {max}").into()
    })
}

/// A count that may be zero. Redis has one error for all else.
pub(crate) fn non_negative(argument: &[u8]) -> Outcome<usize> {
    at_least(argument, 0, "ERR value is out of range, must be positive")
}

/// A last argument that may be left out.
pub(crate) fn optional<'a>(args: Args<'a>) -> Outcome<Option<&'a [u8]>> {
    if args.len() > 1 { Err(Error::SYNTAX) } else { Ok(args.first().copied()) }
}

/// A double or an infinity. One that is too large or too small becomes the nearest there is.
#[inline]
pub(crate) fn nearest_float(argument: &[u8]) -> Option<f64> {
    // Most are whole, and a conversion rounds as parsing would.
    parse_i64(argument).map(|whole| whole as f64).or_else(|| {
        str::from_utf8(argument).ok()?.parse().ok().filter(|value: &f64| !value.is_nan())
    })
}

/// A double or an infinity. One that is too large or too small is an error.
#[inline]
pub(crate) fn float(argument: &[u8]) -> Outcome<f64> {
    let mantissa = || argument.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    let was_rounded = |value: f64| {
        (value == 0.0 || value.is_infinite()) && mantissa().any(|byte| (b'1'..=b'9').contains(byte))
    };
    nearest_float(argument).filter(|&value| !was_rounded(value)).ok_or(Error::NOT_A_FLOAT)
}

/// The number of a database.
pub(crate) fn database(argument: &[u8]) -> Outcome<u8> {
    let number = int_in(argument, i32::MIN.into()..=i32::MAX.into())?;
    let db = u8::try_from(number).ok().filter(|&db| db < hotslot_store::DATABASES);
    db.ok_or(Error::new("ERR DB index is out of range"))
}

/// Arguments that come in twos, or `None` if one is left over.
pub(crate) fn pairs<'a>(args: Args<'a>) -> Option<&'a [[&'a [u8]; 2]]> {
    let (pairs, left_over) = args.as_chunks();
    left_over.is_empty().then_some(pairs)
}

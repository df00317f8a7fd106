//! The IDs of records, as text.

use hotslot_collections::stream::Id;

use crate::prelude::*;

pub(super) const INVALID: Error =
    Error::new("ERR Invalid stream ID specified as stream command argument");

/// An ID as `ms-seq`.
pub(super) struct IdText {
    bytes: [u8; 41],
    len: usize,
}

impl From<Id> for IdText {
    #[inline]
    fn from(id: Id) -> Self {
        let mut text = Self { bytes: [b'-'; _], len: 0 };
        for (gap, part) in [(0, id.ms), (1, id.seq)] {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(part).as_bytes();
            text.bytes[text.len + gap..][..digits.len()].copy_from_slice(digits);
            text.len += gap + digits.len();
        }
        text
    }
}

impl AsRef<[u8]> for IdText {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// One half of an ID.
pub(super) fn part(digits: &[u8]) -> Outcome<u64> {
    str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).ok_or(INVALID)
}

fn parse(argument: &[u8], default_seq: u64) -> Outcome<Id> {
    match argument.iter().position(|&byte| byte == b'-') {
        Some(dash) => Ok(Id::new(part(&argument[..dash])?, part(&argument[dash + 1..])?)),
        None => Ok(Id::new(part(argument)?, default_seq)),
    }
}

/// `ms-seq`, or `ms` for `ms-0`.
pub(super) fn exact(argument: &[u8]) -> Outcome<Id> {
    parse(argument, 0)
}

/// Checks all of `arguments` before it gives any, so that a command does all or nothing.
pub(super) fn each(arguments: Args<'_>) -> Outcome<smallvec::SmallVec<[Id; 8]>> {
    arguments.iter().map(|argument| exact(argument)).collect()
}

/// Also takes `-` and `+`, for the lowest and the highest ID.
pub(super) fn inclusive(argument: &[u8], default_seq: u64) -> Outcome<Id> {
    match argument {
        b"-" => Ok(Id::MIN),
        b"+" => Ok(Id::MAX),
        _ => parse(argument, default_seq),
    }
}

/// The first ID of a range. A `(` leaves out the ID that follows it.
pub(super) fn start(argument: &[u8]) -> Outcome<Id> {
    let Some(excluded) = argument.strip_prefix(b"(") else { return inclusive(argument, 0) };
    exact(excluded)?.next().ok_or(Error::new("ERR invalid start ID for the interval"))
}

/// The last ID of a range. A bare `ms` reaches to the end of that millisecond.
pub(super) fn end(argument: &[u8]) -> Outcome<Id> {
    let Some(excluded) = argument.strip_prefix(b"(") else { return inclusive(argument, u64::MAX) };
    parse(excluded, u64::MAX)?.previous().ok_or(Error::new("ERR invalid end ID for the interval"))
}

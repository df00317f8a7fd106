//! Reads replies, one element at a time.

use crate::parse_i64;

/// One element of a reply. An aggregate gives its length, and its elements follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A status line.
    Simple(&'a [u8]),
    /// An error, its code first.
    Error(&'a [u8]),
    /// An integer.
    Int(i64),
    /// A string.
    Bulk(&'a [u8]),
    /// RESP2's absent string.
    NullBulk,
    /// RESP2's absent array.
    NullArray,
    /// RESP3's null.
    Null,
    /// A boolean.
    Bool(bool),
    /// The text of a double.
    Double(&'a [u8]),
    /// The digits of a big number.
    BigNumber(&'a [u8]),
    /// A three-letter format, and text.
    Verbatim(&'a [u8; 3], &'a [u8]),
    /// An array of this many elements.
    Array(usize),
    /// A set of this many elements.
    Set(usize),
    /// A map of this many pairs.
    Map(usize),
    /// An unasked message of this many elements.
    Push(usize),
}

/// Bytes that are not RESP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed reply")]
pub struct MalformedReply;

impl<'a> Token<'a> {
    /// Takes a token from the start of `input`. `None`, with nothing taken, if it is not whole.
    #[inline]
    pub fn read(input: &mut &'a [u8]) -> Result<Option<Self>, MalformedReply> {
        let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return Ok(None) };
        let (line, mut rest) = input.split_at(end + 1);
        let [marker, text @ .., b'\r', b'\n'] = line else { return Err(MalformedReply) };
        let int = || parse_i64(text).ok_or(MalformedReply);
        let len = || usize::try_from(int()?).map_err(|_| MalformedReply);
        let token = match (marker, text) {
            (b'+', _) => Self::Simple(text),
            (b'-', _) => Self::Error(text),
            (b':', _) => Self::Int(int()?),
            (b'$', b"-1") => Self::NullBulk,
            (b'*', b"-1") => Self::NullArray,
            (b'$' | b'=', _) => {
                let Some((body, after)) = rest.split_at_checked(len()? + 2) else {
                    return Ok(None);
                };
                rest = after;
                Self::string(*marker, body).ok_or(MalformedReply)?
            }
            (b'_', b"") => Self::Null,
            (b'#', b"t" | b"f") => Self::Bool(text == b"t"),
            (b',', _) => Self::Double(text),
            (b'(', _) => Self::BigNumber(text),
            (b'*', _) => Self::Array(len()?),
            (b'~', _) => Self::Set(len()?),
            (b'%', _) => Self::Map(len()?),
            (b'>', _) => Self::Push(len()?),
            _ => return Err(MalformedReply),
        };
        *input = rest;
        Ok(Some(token))
    }

    fn string(marker: u8, body: &'a [u8]) -> Option<Self> {
        let body = body.strip_suffix(b"\r\n")?;
        if marker == b'$' {
            return Some(Self::Bulk(body));
        }
        let (format, text) = body.split_first_chunk()?;
        Some(Self::Verbatim(format, text.strip_prefix(b":")?))
    }
}

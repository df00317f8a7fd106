//! Builds a request from bytes that arrive in any number of pieces.

use std::mem;

use crate::request::{Limits, OwnedRequest};
use crate::{inline, parse_i64};

/// The longest inline command or length line.
const MAX_LINE_BYTES: usize = 64 * 1024;

/// A longer argument is read into a buffer of its own.
const LARGE_ARGUMENT_BYTES: usize = 16 * 1024;

/// The most memory given to an argument on the strength of its length line alone.
const TRUSTED_BYTES: usize = 2 * 1024 * 1024;

const CRLF: &[u8] = b"\r\n";

/// Input after which a connection cannot go on. The texts are Redis's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum ProtocolError {
    #[error("too big inline request")]
    InlineTooLong,
    #[error("unbalanced quotes in request")]
    UnbalancedQuotes,
    #[error("too big mbulk count string")]
    CountLineTooLong,
    #[error("invalid multibulk length")]
    BadCount,
    #[error("unauthenticated multibulk length")]
    UnauthenticatedCount,
    #[error("too big bulk count string")]
    LengthLineTooLong,
    #[error("expected '$', got '{}'", char::from(*.0))]
    NotABulk(u8),
    #[error("invalid bulk length")]
    BadLength,
    #[error("unauthenticated bulk length")]
    UnauthenticatedLength,
    #[error("invalid CRLF in request")]
    BadLineEnd,
    #[error("request is larger than client-query-buffer-limit")]
    RequestTooLarge,
}

/// A request that has arrived in part.
#[derive(Debug, Default)]
pub struct Assembler {
    request: OwnedRequest,
    /// The arguments still to come. Zero until the request's first line has been read.
    missing_arguments: usize,
    /// The line or argument being read.
    piece: Vec<u8>,
    /// The full length of `piece`, line end included, if it is an argument.
    argument_bytes: Option<usize>,
}

impl Assembler {
    /// Whether the next byte starts a request.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.missing_arguments == 0 && self.piece.is_empty()
    }

    /// The memory that the unfinished request holds.
    pub fn heap_bytes(&self) -> usize {
        self.request.heap_bytes() + self.piece.capacity()
    }

    /// Takes bytes from `input` until it is empty or a request is whole. A blank line or an empty
    /// array gives a request without arguments.
    pub fn feed(
        &mut self,
        input: &mut &[u8],
        limits: &Limits,
    ) -> Result<Option<OwnedRequest>, ProtocolError> {
        loop {
            let argument_bytes = self.argument_bytes;
            match argument_bytes {
                Some(total) if self.fill_argument(input, total) => self.end_argument()?,
                None if self.fill_line(input)? => self.end_line(limits)?,
                _ => return Ok(None),
            }
            if self.missing_arguments == 0 {
                return Ok(Some(mem::take(self).request));
            }
        }
    }

    /// The buffer of an unfinished large argument. The caller may read straight into its spare
    /// capacity, which ends no later than the argument, and then calls [`Self::feed`].
    pub fn large_argument(&mut self) -> Option<&mut Vec<u8>> {
        let total = self.argument_bytes.filter(|&total| is_large(total))?;
        self.reserve(total, 1);
        (self.piece.len() < total).then_some(&mut self.piece)
    }

    fn fill_argument(&mut self, input: &mut &[u8], total: usize) -> bool {
        let (part, rest) = input.split_at(input.len().min(total - self.piece.len()));
        self.reserve(total, part.len());
        self.piece.extend_from_slice(part);
        *input = rest;
        self.piece.len() == total
    }

    /// Makes room for `more` bytes of an argument, in step with what has really arrived.
    fn reserve(&mut self, total: usize, more: usize) {
        let needed = total.min(self.piece.len() + more);
        if needed > self.piece.capacity() {
            let capacity = total.min(TRUSTED_BYTES.max(needed.saturating_mul(4)));
            self.piece.reserve_exact(capacity - self.piece.len());
        }
    }

    fn end_argument(&mut self) -> Result<(), ProtocolError> {
        let argument = self.piece.strip_suffix(CRLF).ok_or(ProtocolError::BadLineEnd)?;
        if is_large(self.piece.len()) {
            self.piece.truncate(argument.len());
            self.request.push_large(mem::take(&mut self.piece));
        } else {
            self.request.push(argument);
            self.piece.clear();
        }
        self.argument_bytes = None;
        self.missing_arguments -= 1;
        Ok(())
    }

    fn fill_line(&mut self, input: &mut &[u8]) -> Result<bool, ProtocolError> {
        let end = memchr::memchr(b'\n', input);
        let (part, rest) = input.split_at(end.map_or(input.len(), |end| end + 1));
        self.piece.extend_from_slice(part);
        *input = rest;
        match self.piece.first() {
            _ if self.piece.len() <= MAX_LINE_BYTES + usize::from(end.is_some()) => {
                Ok(end.is_some())
            }
            _ if self.missing_arguments > 0 => Err(ProtocolError::LengthLineTooLong),
            Some(b'*') => Err(ProtocolError::CountLineTooLong),
            _ => Err(ProtocolError::InlineTooLong),
        }
    }

    fn end_line(&mut self, limits: &Limits) -> Result<(), ProtocolError> {
        match self.piece.as_slice() {
            line if self.missing_arguments > 0 => {
                let total = argument_length(line, limits)? + CRLF.len();
                if self.request.heap_bytes() + total > limits.request_bytes {
                    return Err(ProtocolError::RequestTooLarge);
                }
                self.argument_bytes = Some(total);
                if is_large(total) {
                    self.piece = Vec::new();
                }
            }
            [b'*', line @ ..] => self.missing_arguments = argument_count(line, limits)?,
            line => self.request = inline::split(line).ok_or(ProtocolError::UnbalancedQuotes)?,
        }
        self.piece.clear();
        Ok(())
    }
}

fn is_large(total_bytes: usize) -> bool {
    total_bytes > LARGE_ARGUMENT_BYTES + CRLF.len()
}

fn argument_count(line: &[u8], limits: &Limits) -> Result<usize, ProtocolError> {
    let count = line.strip_suffix(CRLF).and_then(parse_i64).filter(|&n| n <= i32::MAX.into());
    // A negative count is an empty request.
    let count = usize::try_from(count.ok_or(ProtocolError::BadCount)?).unwrap_or(0);
    match count <= limits.arguments {
        true => Ok(count),
        false if limits.authenticated => Err(ProtocolError::BadCount),
        false => Err(ProtocolError::UnauthenticatedCount),
    }
}

fn argument_length(line: &[u8], limits: &Limits) -> Result<usize, ProtocolError> {
    let digits = line.strip_prefix(b"$").ok_or(ProtocolError::NotABulk(line[0]))?;
    let len = digits.strip_suffix(CRLF).and_then(parse_i64).and_then(|n| usize::try_from(n).ok());
    match len {
        Some(len) if len <= limits.argument_bytes => Ok(len),
        Some(_) if !limits.authenticated => Err(ProtocolError::UnauthenticatedLength),
        _ => Err(ProtocolError::BadLength),
    }
}

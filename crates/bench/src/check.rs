//! Holds replies against what a tape expects, however the bytes are split over reads.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use hotslot_resp::Token;

use crate::tape::{Batch, Tape};

/// What the next bytes from the server must be.
pub enum Check {
    /// These bytes of [`Tape::replies`].
    Exact(Range<usize>),
    /// One element whose content differs from run to run, with no error inside it.
    Shape(Shape),
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Any,
    Int,
    Bulk,
    FilledArray,
    Array(usize),
    OkOrOom,
}

impl Shape {
    /// Reads a pattern of [`Tape::expect`].
    pub fn named(pattern: &[u8]) -> Self {
        match pattern {
            b"any" => Self::Any,
            b"ok-or-oom" => Self::OkOrOom,
            b"int" => Self::Int,
            b"bulk" => Self::Bulk,
            b"array" => Self::FilledArray,
            _ => {
                let len = pattern.strip_prefix(b"array:").and_then(hotslot_resp::parse_i64);
                Self::Array(len.expect("a known reply pattern") as usize)
            }
        }
    }

    fn admits(self, token: Token<'_>) -> bool {
        match (self, token) {
            (Self::Array(wanted), Token::Array(len)) => wanted == len,
            (Self::FilledArray, Token::Array(len)) => len > 0,
            (Self::OkOrOom, Token::Simple(text)) => text == b"OK",
            (Self::OkOrOom, Token::Error(text)) => text.starts_with(b"OOM "),
            (_, Token::Error(_)) => false,
            (Self::Any, _) | (Self::Int, Token::Int(_)) | (Self::Bulk, Token::Bulk(_)) => true,
            _ => false,
        }
    }
}

/// How far the replies to one batch have been checked.
#[derive(Default)]
pub struct Checker {
    checks: Range<usize>,
    /// How much of the current exact check has been seen.
    matched_bytes: usize,
    /// How many elements the current shape's open arrays still lack.
    owed_elements: usize,
}

impl Checker {
    pub fn new(batch: &Batch) -> Self {
        Self { checks: batch.checks.clone(), ..Self::default() }
    }

    /// Takes what it can from `input`, and says whether the batch is now fully answered.
    pub fn feed(&mut self, tape: &Tape, input: &mut &[u8]) -> Result<bool> {
        for check in &tape.checks[self.checks.clone()] {
            let is_complete = match check {
                Check::Exact(bytes) => self.feed_exact(&tape.replies[bytes.clone()], input)?,
                Check::Shape(shape) => self.feed_shape(*shape, input)?,
            };
            if !is_complete {
                return Ok(false);
            }
            self.checks.start += 1;
        }
        Ok(true)
    }

    fn feed_exact(&mut self, expected: &[u8], input: &mut &[u8]) -> Result<bool> {
        let wanted = &expected[self.matched_bytes..];
        let (got, rest) = input.split_at(wanted.len().min(input.len()));
        if !wanted.starts_with(got) {
            let same = got.iter().zip(wanted).take_while(|(got, wanted)| got == wanted).count();
            let line = got[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
            bail!("expected {}, got {}", excerpt(&wanted[line..]), excerpt(&input[line..]));
        }
        *input = rest;
        let is_complete = got.len() == wanted.len();
        self.matched_bytes = if is_complete { 0 } else { self.matched_bytes + got.len() };
        Ok(is_complete)
    }

    fn feed_shape(&mut self, shape: Shape, input: &mut &[u8]) -> Result<bool> {
        loop {
            let before = *input;
            let Some(token) = Token::read(input)? else { return Ok(false) };
            let wanted = if self.owed_elements == 0 { shape } else { Shape::Any };
            ensure!(wanted.admits(token), "expected {shape:?}, got {}", excerpt(before));
            self.owed_elements = self.owed_elements.saturating_sub(1);
            if let Token::Array(len) = token {
                self.owed_elements += len;
            }
            if self.owed_elements == 0 {
                return Ok(true);
            }
        }
    }
}

/// The start of some bytes, for an error message.
pub fn excerpt(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes[..bytes.len().min(100)].escape_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Verdict {
        Answered { extra_bytes: usize },
        Waiting,
        Wrong,
    }
    use Verdict::*;

    fn judge(tape: &Tape, reads: std::slice::Chunks<'_, u8>) -> Verdict {
        let mut checker = Checker::new(&tape.batches[1]);
        let (mut unread, mut is_answered) = (Vec::new(), false);
        for read in reads {
            unread.extend_from_slice(read);
            let mut input = &unread[..];
            let Ok(answered) = checker.feed(tape, &mut input) else { return Wrong };
            (unread, is_answered) = (input.to_vec(), answered);
        }
        if is_answered { Answered { extra_bytes: unread.len() } } else { Waiting }
    }

    #[track_caller]
    fn check(patterns: &str, reply: &str, expected: Verdict) {
        let mut tape = Tape::default();
        for batch in ["+earlier", patterns] {
            batch.split(' ').for_each(|pattern| tape.expect(pattern.as_bytes()));
            tape.end_batch();
        }
        let reply = reply.replace(' ', "\r\n");
        for read_bytes in 1..=reply.len() {
            assert_eq!(judge(&tape, reply.as_bytes().chunks(read_bytes)), expected);
        }
    }

    #[test]
    fn right_replies_pass() {
        check("+OK :7 $ab nil", "+OK :7 $2 ab $-1 ", Answered { extra_bytes: 0 });
        check("int +OK bulk any", ":-3 +OK $0  *-1 ", Answered { extra_bytes: 0 });
        check("*2 $0 array :1", "*2 $1 0 *2 *1 :5 *0 :1 ", Answered { extra_bytes: 0 });
        check("array:1", "*1 $-1 +next ", Answered { extra_bytes: 7 });
    }

    #[test]
    fn wrong_replies_fail() {
        check("+OK $ab", "+OK $2 ac ", Wrong);
        check("$ab", "$-1 ", Wrong);
        check("bulk", "$-1 ", Wrong);
        check("int", "$1 1 ", Wrong);
        check("array", "*0 ", Wrong);
        check("array:2", "*1 :1 ", Wrong);
        check("any", "-ERR ", Wrong);
        check("ok-or-oom", "-ERR ", Wrong);
        check("array", "*2 :1 *1 -ERR ", Wrong);
        check("any", "? ", Wrong);
    }

    #[test]
    fn missing_replies_are_waited_for() {
        check("+OK +OK", "+OK ", Waiting);
        check("array", "*2 *1 :1 ", Waiting);
        check("bulk", "$2 ab", Waiting);
    }
}

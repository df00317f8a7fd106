//! Lua's patterns. Lua's own matcher recurses without a limit, and cannot be interrupted while
//! it backtracks, which can take years. This one has a depth limit and ticks.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::raw::Shared;
use crate::value::{MAX_DEPTH, Value};

const MAX_CAPTURES: usize = 32;

#[derive(Clone, Copy)]
enum Capture {
    Open { start: usize },
    Closed { start: usize, end: usize },
    Position(usize),
}

/// Matches patterns against one subject.
pub(super) struct Matcher<'a> {
    subject: &'a [u8],
    shared: &'a Shared,
    captures: SmallVec<[Capture; 4]>,
    depth: usize,
}

/// Where a match ends, if there is one.
type Outcome = Result<Option<usize>>;

impl<'a> Matcher<'a> {
    pub(super) fn new(subject: &'a [u8], shared: &'a Shared) -> Self {
        Self { subject, shared, captures: SmallVec::new(), depth: 0 }
    }

    /// Matches `pattern` at exactly `at`.
    pub(super) fn match_at(&mut self, at: usize, pattern: &[u8]) -> Outcome {
        self.captures.clear();
        self.attempt(at, pattern)
    }

    /// The start and the end of the first match from `from` on.
    pub(super) fn search(&mut self, from: usize, pattern: &[u8]) -> Result<Option<(usize, usize)>> {
        for start in from..=self.subject.len() {
            if let Some(end) = self.match_at(start, pattern)? {
                return Ok(Some((start, end)));
            }
        }
        Ok(None)
    }

    pub(super) fn capture_count(&self) -> usize {
        self.captures.len()
    }

    /// A capture of the last match. A pattern without captures has `whole` as its first.
    pub(super) fn capture(&self, index: usize, whole: &'a [u8]) -> Result<Value<'a>> {
        match self.captures.get(index) {
            Some(&Capture::Closed { start, end }) => Ok(Value::Bytes(&self.subject[start..end])),
            Some(&Capture::Position(at)) => Ok(Value::Number(at as f64 + 1.0)),
            Some(Capture::Open { .. }) => Err(Error::text("unfinished capture")),
            None if index == 0 => Ok(Value::Bytes(whole)),
            None => Err(Error::text("invalid capture index")),
        }
    }

    /// Tries one alternative.
    fn attempt(&mut self, at: usize, pattern: &[u8]) -> Outcome {
        if self.depth == MAX_DEPTH {
            return Err(Error::text("pattern too complex"));
        }
        self.depth += 1;
        let outcome = self.sequence(at, pattern);
        self.depth -= 1;
        outcome
    }

    fn sequence(&mut self, mut at: usize, mut pattern: &[u8]) -> Outcome {
        loop {
            self.shared.step(1)?;
            let (next, rest) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.subject.len()).then_some(at)),
                [b'(', b')', rest @ ..] => return self.open(Capture::Position(at), at, rest),
                [b'(', rest @ ..] => return self.open(Capture::Open { start: at }, at, rest),
                [b')', rest @ ..] => return self.close(at, rest),
                [b'%', b'b', open, close, rest @ ..] => (self.balanced(at, *open, *close)?, rest),
                [b'%', b'b', ..] => return Err(Error::text("unbalanced pattern")),
                [b'%', b'f', rest @ ..] => self.frontier(at, rest)?,
                [b'%', digit @ b'0'..=b'9', rest @ ..] => (self.repeat_capture(at, *digit)?, rest),
                _ => match split_class(pattern)? {
                    (class, [b'?', rest @ ..]) => return self.longest(at, class, 0..=1, rest),
                    (class, [b'*', rest @ ..]) => {
                        return self.longest(at, class, 0..=usize::MAX, rest);
                    }
                    (class, [b'+', rest @ ..]) => {
                        return self.longest(at, class, 1..=usize::MAX, rest);
                    }
                    (class, [b'-', rest @ ..]) => return self.shortest(at, class, rest),
                    (class, rest) => (self.has(at, class).then_some(at + 1), rest),
                },
            };
            let Some(next) = next else { return Ok(None) };
            (at, pattern) = (next, rest);
        }
    }

    fn has(&self, at: usize, class: &[u8]) -> bool {
        self.subject.get(at).is_some_and(|&byte| class_contains(class, byte))
    }

    fn longest(
        &mut self,
        at: usize,
        class: &[u8],
        counts: RangeInclusive<usize>,
        rest: &[u8],
    ) -> Outcome {
        let mut longest = 0;
        while longest < *counts.end() && self.has(at + longest, class) {
            self.shared.step(class.len())?;
            longest += 1;
        }
        for count in (*counts.start()..=longest).rev() {
            if let Some(end) = self.attempt(at + count, rest)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn shortest(&mut self, mut at: usize, class: &[u8], rest: &[u8]) -> Outcome {
        loop {
            match self.attempt(at, rest)? {
                None if self.has(at, class) => at += 1,
                outcome => return Ok(outcome),
            }
        }
    }

    fn open(&mut self, capture: Capture, at: usize, rest: &[u8]) -> Outcome {
        if self.captures.len() == MAX_CAPTURES {
            return Err(Error::text("too many captures"));
        }
        self.captures.push(capture);
        let outcome = self.attempt(at, rest)?;
        if outcome.is_none() {
            self.captures.pop();
        }
        Ok(outcome)
    }

    fn close(&mut self, at: usize, rest: &[u8]) -> Outcome {
        let open =
            self.captures.iter().enumerate().rev().find_map(|(index, capture)| match capture {
                Capture::Open { start } => Some((index, *start)),
                _ => None,
            });
        let (index, start) = open.ok_or_else(|| Error::text("invalid pattern capture"))?;
        self.captures[index] = Capture::Closed { start, end: at };
        let outcome = self.attempt(at, rest)?;
        if outcome.is_none() {
            self.captures[index] = Capture::Open { start };
        }
        Ok(outcome)
    }

    /// `%bxy`
    fn balanced(&self, at: usize, open: u8, close: u8) -> Outcome {
        if self.subject.get(at) != Some(&open) {
            return Ok(None);
        }
        let mut unclosed = 1;
        for (index, &byte) in self.subject.iter().enumerate().skip(at + 1) {
            self.shared.step(1)?;
            unclosed += if byte == close { -1 } else { i64::from(byte == open) };
            if unclosed == 0 {
                return Ok(Some(index + 1));
            }
        }
        Ok(None)
    }

    /// `%f[set]`, where `pattern` starts at the set.
    fn frontier<'p>(&self, at: usize, pattern: &'p [u8]) -> Result<(Option<usize>, &'p [u8])> {
        if !pattern.starts_with(b"[") {
            return Err(Error::text("missing '[' after '%f' in pattern"));
        }
        let (set, rest) = split_class(pattern)?;
        let is_in_set = |at| class_contains(set, self.subject.get(at).copied().unwrap_or(0));
        Ok(((!is_in_set(at.wrapping_sub(1)) && is_in_set(at)).then_some(at), rest))
    }

    /// `%1` to `%9`
    fn repeat_capture(&self, at: usize, digit: u8) -> Outcome {
        match self.captures.get(usize::from(digit.wrapping_sub(b'1'))) {
            Some(&Capture::Closed { start, end }) => {
                self.shared.step((end - start) / 64)?;
                Ok(self.subject[at..]
                    .starts_with(&self.subject[start..end])
                    .then_some(at + end - start))
            }
            Some(Capture::Position(_)) => Ok(None),
            _ => Err(Error::text("invalid capture index")),
        }
    }
}

/// Splits off what matches one byte: a literal, `.`, `%x` or `[set]`.
fn split_class(pattern: &[u8]) -> Result<(&[u8], &[u8])> {
    let len = match pattern {
        [b'%'] => return Err(Error::text("malformed pattern (ends with '%')")),
        [b'%', ..] => 2,
        [b'[', rest @ ..] => {
            // The first member may be a `]`.
            let mut at = 1 + usize::from(rest.starts_with(b"^"));
            loop {
                let member = pattern
                    .get(at)
                    .ok_or_else(|| Error::text("malformed pattern (missing ']')"))?;
                at += 1 + usize::from(*member == b'%');
                if pattern.get(at) == Some(&b']') {
                    break at + 1;
                }
            }
        }
        _ => 1,
    };
    Ok(pattern.split_at(len))
}

fn class_contains(class: &[u8], byte: u8) -> bool {
    match class {
        [b'.'] => true,
        [b'%', letter] => named_class_contains(*letter, byte),
        [b'[', b'^', members @ .., b']'] => !set_contains(members, byte),
        [b'[', members @ .., b']'] => set_contains(members, byte),
        literal => literal == [byte],
    }
}

fn set_contains(mut members: &[u8], byte: u8) -> bool {
    loop {
        let (found, rest) = match members {
            [] => return false,
            [b'%', letter, rest @ ..] => (named_class_contains(*letter, byte), rest),
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [literal, rest @ ..] => (*literal == byte, rest),
        };
        if found {
            return true;
        }
        members = rest;
    }
}

fn named_class_contains(letter: u8, byte: u8) -> bool {
    let is_member = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return letter == byte,
    };
    is_member == letter.is_ascii_lowercase()
}

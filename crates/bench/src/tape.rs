//! Requests encoded ahead of time, in batches, with the replies that they must get.

use std::ops::Range;

use crate::check::{Check, Shape};

/// The commands that a connection sends at once.
#[derive(Clone, Default)]
pub struct Batch {
    request: Range<usize>,
    pub checks: Range<usize>,
    pub commands: usize,
}

/// A sequence of batches. What is appended joins an open batch, until [`Tape::end_batch`].
#[derive(Default)]
pub struct Tape {
    requests: Vec<u8>,
    pub replies: Vec<u8>,
    pub checks: Vec<Check>,
    pub batches: Vec<Batch>,
    open: Batch,
}

/// Appends a RESP header, such as `*3`.
fn write_header(out: &mut Vec<u8>, marker: u8, len: usize) {
    out.push(marker);
    out.extend_from_slice(itoa::Buffer::new().format(len).as_bytes());
    out.extend_from_slice(b"\r\n");
}

fn write_bulk(out: &mut Vec<u8>, text: &[u8]) {
    write_header(out, b'$', text.len());
    out.extend_from_slice(text);
    out.extend_from_slice(b"\r\n");
}

impl Tape {
    /// Starts a command. One with no words sends nothing, and stands for an unasked message.
    pub fn command(&mut self, words: usize) {
        if words > 0 {
            write_header(&mut self.requests, b'*', words);
        }
        self.open.commands += 1;
    }

    pub fn word(&mut self, word: &[u8]) {
        write_bulk(&mut self.requests, word);
    }

    /// Expects one element of a reply, written as one of these:
    ///
    /// | pattern | matches |
    /// |---|---|
    /// | `+OK`, `:7`, `$text`, `nil` | exactly that |
    /// | `*3` | the header of an array, whose elements follow as further patterns |
    /// | `int`, `bulk`, `array` | any integer, string, or array that is not empty |
    /// | `array:3` | any array of that length |
    /// | `ok-or-oom` | `+OK`, or the error of a full server |
    /// | `any` | anything but an error |
    pub fn expect(&mut self, pattern: &[u8]) {
        let start = self.replies.len();
        match pattern {
            b"nil" => self.replies.extend_from_slice(b"$-1\r\n"),
            [b'$', text @ ..] => write_bulk(&mut self.replies, text),
            [b'+' | b':' | b'*', ..] => self.replies.extend(pattern.iter().chain(b"\r\n")),
            _ => return self.checks.push(Check::Shape(Shape::named(pattern))),
        }
        // Joined, the exact replies of a whole batch take one comparison.
        match self.checks[self.open.checks.start..].last_mut() {
            Some(Check::Exact(bytes)) => bytes.end = self.replies.len(),
            _ => self.checks.push(Check::Exact(start..self.replies.len())),
        }
    }

    pub fn open_commands(&self) -> usize {
        self.open.commands
    }

    pub fn end_batch(&mut self) {
        let (bytes, checks) = (self.requests.len(), self.checks.len());
        let next = Batch { request: bytes..bytes, checks: checks..checks, commands: 0 };
        let mut batch = std::mem::replace(&mut self.open, next);
        (batch.request.end, batch.checks.end) = (bytes, checks);
        self.batches.push(batch);
    }

    pub fn request(&self, batch: &Batch) -> &[u8] {
        &self.requests[batch.request.clone()]
    }

    pub fn bytes(&self) -> usize {
        self.requests.len() + self.replies.len()
    }
}

//! The output buffer that commands write their replies into.

use std::collections::VecDeque;

use crate::{DoubleText, Shared};

/// The version of RESP that a client speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    /// The default.
    #[default]
    Resp2,
    /// After `HELLO 3`.
    Resp3,
}

/// A position in a [`Reply`]. It holds until bytes are consumed or put in before it.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    bytes: usize,
    shared: usize,
}

/// Output that lies outside the buffer: a large value, or a sealed part of a long reply.
#[derive(Debug)]
struct Piece {
    /// The place in the buffer before which it is sent.
    offset: usize,
    value: Shared,
    /// Its length if it was sealed, and else 0.
    sealed_bytes: usize,
}

/// Replies waiting to be sent. A RESP3 type is written as its nearest RESP2 type where need be.
#[derive(Debug)]
pub struct Reply {
    /// The protocol that further replies are written in.
    pub protocol: Protocol,
    bytes: Vec<u8>,
    shared: VecDeque<Piece>,
    /// The sum over the sealed pieces.
    sealed_bytes: usize,
    sent_bytes: usize,
    sent_of_first_shared: usize,
    limit_bytes: usize,
    overflowed: bool,
}

impl Reply {
    /// An empty buffer that copies up to `limit_bytes` and then overflows.
    pub fn new(protocol: Protocol, limit_bytes: usize) -> Self {
        Self {
            protocol,
            bytes: Vec::new(),
            shared: VecDeque::new(),
            sealed_bytes: 0,
            sent_bytes: 0,
            sent_of_first_shared: 0,
            limit_bytes,
            overflowed: false,
        }
    }

    /// Changes the most bytes that the buffer copies, and returns the old limit.
    #[inline]
    pub fn set_limit(&mut self, limit_bytes: usize) -> usize {
        std::mem::replace(&mut self.limit_bytes, limit_bytes)
    }

    /// Whether further replies are written in RESP3.
    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    /// `+OK`.
    #[inline]
    pub fn ok(&mut self) {
        self.raw(b"+OK\r\n");
    }

    /// A status line.
    pub fn simple(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'+', text.as_ref());
    }

    /// An error. Its first word is its code, such as `ERR`.
    pub fn error(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'-', text.as_ref());
    }

    /// An integer.
    #[inline]
    pub fn int(&mut self, value: i64) {
        match usize::try_from(value) {
            Ok(value) => self.count(value),
            Err(_) => self.line(b':', itoa::Buffer::new().format(value).as_bytes()),
        }
    }

    /// An integer that counts something.
    #[inline]
    pub fn count(&mut self, value: usize) {
        self.header(b':', value);
    }

    /// The integer 1 or 0, in both protocols.
    #[inline]
    pub fn flag(&mut self, value: bool) {
        self.count(value.into());
    }

    /// A boolean.
    pub fn bool(&mut self, value: bool) {
        match self.protocol {
            Protocol::Resp2 => self.flag(value),
            Protocol::Resp3 => self.raw(if value { b"#t\r\n" } else { b"#f\r\n" }),
        }
    }

    /// A string.
    #[inline]
    pub fn bulk(&mut self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        if self.admit(value.len()) {
            self.push_header(b'$', value.len());
            self.bytes.extend_from_slice(value);
            self.bytes.extend_from_slice(b"\r\n");
        }
    }

    /// A string, or null.
    #[inline]
    pub fn bulk_or_null(&mut self, value: Option<impl AsRef<[u8]>>) {
        match value {
            Some(value) => self.bulk(value),
            None => self.null(),
        }
    }

    /// An integer, as a string.
    pub fn bulk_int(&mut self, value: impl itoa::Integer) {
        self.bulk(itoa::Buffer::new().format(value));
    }

    /// A large string, which is sent from where it lies.
    pub fn bulk_shared(&mut self, value: &Shared) {
        self.header(b'$', value.len());
        if !self.overflowed && !value.is_empty() {
            let (offset, value) = (self.bytes.len(), Shared::clone(value));
            self.shared.push_back(Piece { offset, value, sealed_bytes: 0 });
        }
        self.raw(b"\r\n");
    }

    /// A double.
    pub fn double(&mut self, value: f64) {
        self.number_text(b',', DoubleText::new(value).as_bytes());
    }

    /// A double that is already formatted.
    pub fn double_text(&mut self, text: &[u8]) {
        self.number_text(b',', text);
    }

    /// An integer of any size, given by its digits.
    pub fn big_number(&mut self, digits: &[u8]) {
        self.number_text(b'(', digits);
    }

    /// Text for people, in a three-letter format such as `txt`.
    pub fn verbatim(&mut self, format: &[u8; 3], text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        if !self.is_resp3() {
            return self.bulk(text);
        }
        self.header(b'=', text.len() + 4);
        for part in [format, b":".as_slice(), text, b"\r\n"] {
            self.raw(part);
        }
    }

    /// The absence of a string.
    #[inline]
    pub fn null(&mut self) {
        self.raw(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    /// The absence of an array.
    #[inline]
    pub fn null_array(&mut self) {
        self.raw(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    /// Starts an array of `len` replies.
    #[inline]
    pub fn array(&mut self, len: usize) {
        self.header(b'*', len);
    }

    /// A whole array of strings.
    pub fn bulks<I>(&mut self, values: I)
    where
        I: IntoIterator<Item: AsRef<[u8]>, IntoIter: ExactSizeIterator>,
    {
        let values = values.into_iter();
        self.array(values.len());
        values.for_each(|value| self.bulk(value));
    }

    /// Starts a set of `len` replies.
    #[inline]
    pub fn set(&mut self, len: usize) {
        self.header(if self.is_resp3() { b'~' } else { b'*' }, len);
    }

    /// Starts a map of `pairs` keys, each followed by its value.
    #[inline]
    pub fn map(&mut self, pairs: usize) {
        match self.protocol {
            Protocol::Resp2 => self.array(pairs * 2),
            Protocol::Resp3 => self.header(b'%', pairs),
        }
    }

    /// Starts a message that no request asked for.
    #[inline]
    pub fn push(&mut self, len: usize) {
        self.header(if self.is_resp3() { b'>' } else { b'*' }, len);
    }

    /// Bytes that are already in the right protocol.
    #[inline]
    pub fn raw(&mut self, encoded: &[u8]) {
        if self.admit(encoded.len()) {
            self.bytes.extend_from_slice(encoded);
        }
    }

    /// The position of the next reply.
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len(), shared: self.shared.len() }
    }

    /// Puts what `write` writes at `mark`: a header whose count was not known at the time.
    pub fn insert(&mut self, mark: Mark, write: impl FnOnce(&mut Self)) {
        let end = self.mark();
        write(self);
        debug_assert_eq!(end.shared, self.shared.len(), "a shared value cannot be moved");
        let added = self.bytes.len() - end.bytes;
        self.bytes[mark.bytes..].rotate_right(added);
        self.shared.range_mut(mark.shared..).for_each(|piece| piece.offset += added);
    }

    /// Sets aside what was written since `mark` if it is at least `min_bytes`, and says whether it
    /// did. A long reply that is sealed as it grows is never moved. Later marks no longer hold.
    #[inline]
    pub fn seal(&mut self, mark: Mark, min_bytes: usize) -> bool {
        let is_long = self.bytes.len() - mark.bytes > min_bytes;
        if is_long {
            // The last byte stays, since all output ends in the buffer.
            let end = self.bytes.len() - 1;
            let offset = self.shared.back().map_or(0, |last| last.offset).max(mark.bytes);
            let value = Shared::new(self.bytes.drain(offset..end).as_slice().to_vec());
            self.sealed_bytes += value.len();
            self.shared.push_back(Piece { offset, sealed_bytes: value.len(), value });
        }
        is_long
    }

    /// Takes back all that was written since `mark`, an overflow included.
    pub fn truncate(&mut self, mark: Mark) {
        self.bytes.truncate(mark.bytes);
        while self.shared.len() > mark.shared {
            self.sealed_bytes -= self.shared.pop_back().map_or(0, |piece| piece.sealed_bytes);
        }
        self.overflowed = false;
    }

    /// Whether a write was dropped for passing the limit. A loop that a client can make as long as
    /// it likes must stop once this holds.
    #[inline]
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// Whether all has been sent.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes that wait to be sent, without those of shared values.
    #[inline]
    pub fn copied_bytes(&self) -> usize {
        self.bytes.len() - self.sent_bytes + self.sealed_bytes
    }

    /// This buffer's part of the stored values that it keeps alive, each split among its holders.
    #[inline]
    pub fn share_bytes(&self) -> usize {
        let values = self.shared.iter().filter(|piece| piece.sealed_bytes == 0);
        values.map(|Piece { value, .. }| value.len() / Shared::strong_count(value)).sum()
    }

    /// How many shared values wait to be sent.
    #[inline]
    pub fn shared_values(&self) -> usize {
        self.shared.len()
    }

    /// What waits to be sent, in order.
    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        let tail = self.shared.back().map_or(self.sent_bytes, |piece| piece.offset);
        let mut sent = (self.sent_bytes, self.sent_of_first_shared);
        let pairs = self.shared.iter().flat_map(move |Piece { offset, value, .. }| {
            let (start, skip) = std::mem::replace(&mut sent, (*offset, 0));
            [&self.bytes[start..*offset], &value[skip..]]
        });
        pairs.chain([&self.bytes[tail..]]).filter(|chunk| !chunk.is_empty())
    }

    /// What waits to be sent, as one slice. Shared values are copied in.
    pub fn contiguous(&mut self) -> &[u8] {
        if !self.shared.is_empty() {
            let whole = self.chunks().collect::<Vec<_>>().concat();
            self.clear();
            self.bytes = whole;
        }
        &self.bytes[self.sent_bytes..]
    }

    /// Drops the first `count` bytes of [`Self::chunks`], which have been sent.
    pub fn consume(&mut self, mut count: usize) {
        while let Some(Piece { offset, value, sealed_bytes }) = self.shared.front() {
            let before = count.min(offset - self.sent_bytes);
            let within = (count - before).min(value.len() - self.sent_of_first_shared);
            self.sent_bytes += before;
            self.sent_of_first_shared += within;
            count -= before + within;
            if self.sent_of_first_shared < value.len() {
                return;
            }
            self.sealed_bytes -= sealed_bytes;
            self.shared.pop_front();
            self.sent_of_first_shared = 0;
        }
        self.sent_bytes += count;
        // A reader that never quite catches up must not make the buffer grow for ever.
        if self.sent_bytes >= self.copied_bytes() {
            self.bytes.drain(..self.sent_bytes);
            self.sent_bytes = 0;
        }
    }

    /// Drops everything, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.truncate(Mark { bytes: 0, shared: 0 });
        self.sent_bytes = 0;
        self.sent_of_first_shared = 0;
    }

    /// Trades the memory of an empty buffer for other memory, so that idle connections hold none.
    pub fn swap_memory(&mut self, memory: &mut Vec<u8>) {
        assert!(self.is_empty() && memory.is_empty(), "replies would be lost");
        std::mem::swap(&mut self.bytes, memory);
    }

    #[inline]
    fn admit(&mut self, len: usize) -> bool {
        self.overflowed |= self.bytes.len() + self.sealed_bytes + len > self.limit_bytes;
        !self.overflowed
    }

    #[inline]
    fn header(&mut self, marker: u8, value: usize) {
        if self.admit(1) {
            self.push_header(marker, value);
        }
    }

    #[inline(always)]
    fn push_header(&mut self, marker: u8, value: usize) {
        let digit = |place: usize| b'0' + (value / place % 10) as u8;
        match value {
            0..10 => self.bytes.extend_from_slice(&[marker, digit(1), b'\r', b'\n']),
            10..100 => self.bytes.extend_from_slice(&[marker, digit(10), digit(1), b'\r', b'\n']),
            _ => self.push_long_header(marker, value),
        }
    }

    fn push_long_header(&mut self, marker: u8, value: usize) {
        self.bytes.push(marker);
        self.bytes.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        self.bytes.extend_from_slice(b"\r\n");
    }

    fn number_text(&mut self, marker: u8, text: &[u8]) {
        match self.protocol {
            Protocol::Resp2 => self.bulk(text),
            Protocol::Resp3 => self.line(marker, text),
        }
    }

    /// Line ends become spaces, so that a user's text cannot pass for a reply of its own.
    fn line(&mut self, marker: u8, text: &[u8]) {
        if self.admit(text.len()) {
            let flatten = |&byte: &u8| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
            self.bytes.push(marker);
            self.bytes.extend(text.iter().map(flatten));
            self.bytes.extend_from_slice(b"\r\n");
        }
    }
}

//! Requests: their limits, the fast way to read one, and a form that outlives the read buffer.

use std::ops::Range;

use crate::Shared;

/// How large a request may be.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most arguments, the command's name included.
    pub arguments: usize,
    /// The longest argument.
    pub argument_bytes: usize,
    /// The most memory that one request may take.
    pub request_bytes: usize,
    /// Whether the client has logged in, which decides the wording of a refusal.
    pub authenticated: bool,
}

impl Limits {
    /// Enough to log in, and too little to do harm.
    pub const UNAUTHENTICATED: Self = Self {
        arguments: 10,
        argument_bytes: 16 * 1024,
        request_bytes: 256 * 1024,
        authenticated: false,
    };

    /// The limits of a client that has logged in.
    pub const fn new(argument_bytes: usize, request_bytes: usize) -> Self {
        Self { arguments: i32::MAX as usize, argument_bytes, request_bytes, authenticated: true }
    }
}

/// Appends the arguments of the request at the start of `input`, and returns what follows it.
///
/// Returns `None`, and leaves `args` as it was, unless the request is a whole, well-formed,
/// non-empty array within the limits.
#[inline]
pub fn parse_whole<'a>(
    input: &'a [u8],
    limits: &Limits,
    args: &mut Vec<&'a [u8]>,
) -> Option<&'a [u8]> {
    let start = args.len();
    let rest = push_arguments(input, limits, args);
    if rest.is_none() {
        args.truncate(start);
    }
    rest
}

#[inline]
fn push_arguments<'a>(
    input: &'a [u8],
    limits: &Limits,
    args: &mut Vec<&'a [u8]>,
) -> Option<&'a [u8]> {
    let (count, mut rest) = length_line(input, b'*')?;
    if count == 0 || count > limits.arguments {
        return None;
    }
    for _ in 0..count {
        let (len, body) = length_line(rest, b'$')?;
        let (argument, [b'\r', b'\n', after @ ..]) = body.split_at_checked(len)? else {
            return None;
        };
        if len > limits.argument_bytes {
            return None;
        }
        args.push(argument);
        rest = after;
    }
    Some(rest)
}

/// Reads a line such as `$14\r\n`, of up to six digits.
#[inline(always)]
fn length_line(input: &[u8], marker: u8) -> Option<(usize, &[u8])> {
    let digit = |byte: &u8| usize::from(byte.wrapping_sub(b'0'));
    // With the digits masked out, the rest of a short line is compared as one word.
    let (line, rest) = input.split_first_chunk::<4>()?;
    let (word, first) = (u32::from_le_bytes(*line), digit(&line[1]));
    if word & 0xFFFF_00FF == u32::from_le_bytes([marker, 0, b'\r', b'\n']) && first < 10 {
        return Some((first, rest));
    }
    match (line, rest) {
        (&[found, ..], _) if found != marker || !(1..10).contains(&first) => None,
        ([.., second @ b'0'..=b'9', b'\r'], [b'\n', rest @ ..]) => {
            Some((first * 10 + digit(second), rest))
        }
        _ => {
            let line = &input[1..];
            let digits = line.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count();
            let len = line[..digits].iter().fold(0, |len, byte| len * 10 + digit(byte));
            Some((len, line[digits..].strip_prefix(b"\r\n")?))
        }
    }
}

/// A request that owns its arguments.
#[derive(Clone, Debug, Default)]
pub struct OwnedRequest {
    arguments: Vec<Place>,
    small: Vec<u8>,
    large: Vec<Shared>,
    large_bytes: usize,
}

#[derive(Clone, Debug)]
enum Place {
    Small(Range<usize>),
    Large(usize),
}

impl OwnedRequest {
    /// The arguments, the command's name first.
    pub fn args(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.arguments.iter().map(|place| match place {
            Place::Small(range) => &self.small[range.clone()],
            Place::Large(index) => self.large[*index].as_slice(),
        })
    }

    /// The arguments that were read into buffers of their own, which the store can keep.
    pub fn large(&self) -> &[Shared] {
        &self.large
    }

    /// The memory that the request holds.
    pub fn heap_bytes(&self) -> usize {
        self.arguments.len() * size_of::<Place>() + self.small.len() + self.large_bytes
    }

    pub(crate) fn push(&mut self, argument: &[u8]) {
        let start = self.small.len();
        self.small.extend_from_slice(argument);
        self.arguments.push(Place::Small(start..self.small.len()));
    }

    pub(crate) fn push_large(&mut self, argument: Vec<u8>) {
        self.large_bytes += argument.len();
        self.arguments.push(Place::Large(self.large.len()));
        self.large.push(Shared::new(argument));
    }
}

impl<A: AsRef<[u8]>> FromIterator<A> for OwnedRequest {
    fn from_iter<I: IntoIterator<Item = A>>(arguments: I) -> Self {
        let mut request = Self::default();
        arguments.into_iter().for_each(|argument| request.push(argument.as_ref()));
        request
    }
}

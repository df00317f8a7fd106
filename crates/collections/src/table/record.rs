//! How a member and what goes with it are laid out, in a chunk and in a packed form alike.
//!
//! ```text
//! bare     | member length, 0 | member |
//! full     | member length, 1 | payload length, S | member | payload | stamp, if S (8 bytes) |
//! spilled  | number of the spill, 2 |
//! dead     | size of this record, 3 | leftovers |
//! ```
//!
//! A pair `a, b` is one varint with `b` in its low bits. A member under 32 bytes thus costs one
//! byte more than itself, and so does a payload under 64. Both lengths come first, so that a
//! walk over records waits for one load at each step.

use std::ops::Range;

use crate::varint;

const KIND_BITS: u32 = 2;
const BARE: u64 = 0;
const FULL: u64 = 1;
const SPILLED: u64 = 2;
const DEAD: u64 = 3;

/// A member and what is kept with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// What identifies it.
    pub member: &'a [u8],
    /// Any bytes. None cost nothing.
    pub payload: &'a [u8],
    /// A number that most records lack, such as a deadline.
    pub stamp: Option<u64>,
}

impl<'a> Record<'a> {
    /// A record without a stamp.
    #[inline]
    pub fn new(member: &'a [u8], payload: &'a [u8]) -> Self {
        Self { member, payload, stamp: None }
    }

    #[inline]
    fn is_bare(&self) -> bool {
        self.payload.is_empty() && self.stamp.is_none()
    }

    #[inline]
    fn member_header(&self) -> u64 {
        header(self.member.len(), if self.is_bare() { BARE } else { FULL })
    }

    #[inline]
    fn payload_header(&self) -> u64 {
        (self.payload.len() as u64) << 1 | u64::from(self.stamp.is_some())
    }
}

/// What stands at one offset of a run of records.
#[derive(Clone, Copy)]
pub(crate) enum Stored<'a> {
    /// The record itself.
    Inline(Record<'a>),
    /// The number of an allocation that holds the record.
    Spilled(usize),
    /// Bytes that are no longer in use.
    Dead,
}

impl<'a> Stored<'a> {
    /// Takes one off the front of `input`.
    #[inline(always)]
    pub fn read(input: &mut &'a [u8]) -> Self {
        let start = *input;
        let header = varint::read(input);
        let number = (header >> KIND_BITS) as usize;
        match header & ((1 << KIND_BITS) - 1) {
            BARE => Self::Inline(Record::new(take(input, number), &[])),
            FULL => {
                let header = varint::read(input);
                let member = take(input, number);
                let payload = take(input, (header >> 1) as usize);
                let stamp = (header & 1 == 1).then(|| {
                    u64::from_le_bytes(take(input, size_of::<u64>()).try_into().expect("8 bytes"))
                });
                Self::Inline(Record { member, payload, stamp })
            }
            SPILLED => Self::Spilled(number),
            _ => {
                *input = &start[number..];
                Self::Dead
            }
        }
    }

    /// The fewest bytes that it can be written in.
    #[inline(always)]
    pub fn size(&self) -> usize {
        match self {
            Self::Inline(record) => {
                let member = varint::size(record.member_header()) + record.member.len();
                if record.is_bare() {
                    return member;
                }
                let stamp = record.stamp.map_or(0, |stamp| size_of_val(&stamp));
                member + varint::size(record.payload_header()) + record.payload.len() + stamp
            }
            Self::Spilled(number) => varint::size(header(*number, SPILLED)),
            Self::Dead => 1,
        }
    }

    /// Writes it over all of `out`, which is [`Self::size`] long. A dead record fills any length.
    #[inline(always)]
    pub fn write(&self, out: &mut [u8]) {
        match self {
            Self::Inline(record) => {
                let out = varint::write(out, record.member_header());
                if record.is_bare() {
                    return out.copy_from_slice(record.member);
                }
                let out = varint::write(out, record.payload_header());
                let out = fill(fill(out, record.member), record.payload);
                if let Some(stamp) = record.stamp {
                    out.copy_from_slice(&stamp.to_le_bytes());
                }
            }
            Self::Spilled(number) => _ = varint::write(out, header(*number, SPILLED)),
            Self::Dead => _ = varint::write(out, header(out.len(), DEAD)),
        }
    }

    /// Changes the stamp in the bytes of a record that has one.
    pub fn overwrite_stamp(record: &mut [u8], stamp: u64) {
        *record.last_chunk_mut().expect("a stamped record") = stamp.to_le_bytes();
    }

    /// Puts it in the place of `old`, moving the bytes after that if the size differs.
    #[inline]
    pub fn splice(&self, bytes: &mut Vec<u8>, old: Range<usize>) {
        let new = old.start..old.start + self.size();
        if new != old {
            let tail = old.end..bytes.len();
            let len = new.end + tail.len();
            bytes.resize(len.max(bytes.len()), 0);
            bytes.copy_within(tail, new.end);
            bytes.truncate(len);
        }
        self.write(&mut bytes[new]);
    }
}

#[inline]
fn header(number: usize, kind: u64) -> u64 {
    (number as u64) << KIND_BITS | kind
}

#[inline]
fn take<'a>(input: &mut &'a [u8], len: usize) -> &'a [u8] {
    input.split_off(..len).expect("a whole record")
}

#[inline]
fn fill<'a>(out: &'a mut [u8], bytes: &[u8]) -> &'a mut [u8] {
    let (front, rest) = out.split_at_mut(bytes.len());
    front.copy_from_slice(bytes);
    rest
}

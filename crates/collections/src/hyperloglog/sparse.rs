//! Registers as runs of equal values. Every length and value is stored less one.
//!
//! ```text
//! 00llllll            up to 64 zeros
//! 01llllll llllllll   up to 16,384 zeros
//! 1vvvvvll            up to 4 registers of a value up to 32
//! ```

use super::estimate::Histogram;
use super::{Error, HEADER_BYTES, Observation, REGISTERS, Registers, SPARSE_MAX_BYTES};

const LONG_ZEROS: u8 = 0x40;
const VALUES: u8 = 0x80;
const MAX_SHORT_ZEROS: usize = 64;
const MAX_VALUES: usize = 4;
const MAX_VALUE: u8 = 32;

#[derive(Clone, Copy, Debug)]
struct Run {
    value: u8,
    len: usize,
}

impl Run {
    /// The run at the front of `bytes`, and how many of them it takes.
    #[inline]
    fn read(bytes: &[u8]) -> Result<(Self, usize), Error> {
        let (value, len, size) = match *bytes {
            [byte @ VALUES..=u8::MAX, ..] => ((byte >> 2 & 0x1f) + 1, usize::from(byte & 3), 1),
            [byte @ 0..LONG_ZEROS, ..] => (0, usize::from(byte), 1),
            [high, low, ..] => (0, usize::from(u16::from_be_bytes([high & !LONG_ZEROS, low])), 2),
            _ => return Err(Error::Corrupt),
        };
        Ok((Self { value, len: len + 1 }, size))
    }

    /// Passes on its bytes, of which an empty run has none.
    fn write(self, mut put: impl FnMut(u8)) {
        let Some(extra) = self.len.checked_sub(1) else { return };
        if self.value > 0 {
            put(VALUES | (self.value - 1) << 2 | extra as u8);
        } else if self.len <= MAX_SHORT_ZEROS {
            put(extra as u8);
        } else {
            put(LONG_ZEROS | (extra >> 8) as u8);
            put(extra as u8);
        }
    }
}

/// Where a register is.
struct Found {
    run: Run,
    /// The registers of the run that come before it.
    skipped: usize,
    /// The run's bytes, and the offset of the run before it, if any.
    bytes: std::ops::Range<usize>,
    previous: usize,
}

/// How many registers eight bytes cover, if each is a run of its own.
#[inline]
fn span_of_short_runs(bytes: [u8; 8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    const LOW_BYTES: u64 = u64::MAX / 0xffff * 0xff;
    let word = u64::from_le_bytes(bytes);
    let is_zeros = !word >> 7 & ONES;
    if word >> 6 & is_zeros != 0 {
        return None;
    }
    let lens = word & ((ONES * 0x03) | (is_zeros * 0x3f));
    let pairs = (lens + (lens >> 8)) & LOW_BYTES;
    Some((pairs.wrapping_mul(u64::MAX / 0xffff) >> 48) as usize + bytes.len())
}

fn find(runs: &[u8], index: usize) -> Result<Found, Error> {
    let (mut at, mut previous, mut skipped) = (0, 0, index);
    loop {
        // A string that is long enough for this to matter has few two-byte runs.
        while let Some(span) = runs[at..].first_chunk().and_then(|&it| span_of_short_runs(it))
            && span <= skipped
        {
            (previous, at, skipped) = (at + 7, at + 8, skipped - span);
        }
        let word_end = at + 8;
        while at < word_end {
            let (run, size) = Run::read(&runs[at..])?;
            if skipped < run.len {
                return Ok(Found { run, skipped, bytes: at..at + size, previous });
            }
            (previous, at, skipped) = (at, at + size, skipped - run.len);
        }
    }
}

/// The outcome of [`raise`].
pub enum Raised {
    Already,
    Done,
    /// The value or the string would be too large, so nothing changed.
    NeedsDense,
}

/// Raises a register of a whole string, header included, by splitting its run.
pub fn raise(bytes: &mut Vec<u8>, seen: Observation) -> Result<Raised, Error> {
    if seen.value > MAX_VALUE {
        return Ok(Raised::NeedsDense);
    }
    let Found { run, skipped, bytes: old, previous } = find(&bytes[HEADER_BYTES..], seen.index)?;
    if run.value >= seen.value {
        return Ok(Raised::Already);
    }
    let (mut new, mut size) = ([0; 5], 0);
    let after = run.len - skipped - 1;
    for (value, len) in [(run.value, skipped), (seen.value, 1), (run.value, after)] {
        Run { value, len }.write(|byte| {
            new[size] = byte;
            size += 1;
        });
    }
    if size > old.len() && bytes.len() + size - old.len() > SPARSE_MAX_BYTES {
        return Ok(Raised::NeedsDense);
    }
    bytes.splice(HEADER_BYTES + old.start..HEADER_BYTES + old.end, new[..size].iter().copied());
    join_neighbours(bytes, HEADER_BYTES + previous);
    Ok(Raised::Done)
}

/// Joins runs of one value around a split. It looks as far as Redis does, so the bytes are equal.
fn join_neighbours(bytes: &mut Vec<u8>, mut at: usize) {
    for _ in 0..5 {
        let Ok((run, size)) = Run::read(&bytes[at..]) else { return };
        match Run::read(&bytes[at + size..]) {
            Ok((next, _))
                if run.value > 0 && next.value == run.value && run.len + next.len <= MAX_VALUES =>
            {
                bytes[at] += next.len as u8;
                bytes.remove(at + 1);
            }
            _ => at += size,
        }
    }
}

/// Visits each run with the index of its first register. They must cover the registers exactly.
#[inline]
fn for_each_run(mut runs: &[u8], mut visit: impl FnMut(usize, Run)) -> Result<(), Error> {
    let mut index = 0;
    while !runs.is_empty() {
        let (run, size) = Run::read(runs)?;
        if index + run.len > REGISTERS {
            return Err(Error::Corrupt);
        }
        visit(index, run);
        (runs, index) = (&runs[size..], index + run.len);
    }
    if index == REGISTERS { Ok(()) } else { Err(Error::Corrupt) }
}

pub fn histogram(runs: &[u8]) -> Result<Histogram, Error> {
    let mut histogram = [0; 64];
    for_each_run(runs, |_, run| histogram[usize::from(run.value)] += run.len as u32)?;
    Ok(histogram)
}

pub fn merge_into(registers: &mut Registers, runs: &[u8]) -> Result<(), Error> {
    for_each_run(runs, |index, run| {
        if run.value > 0 {
            for index in index..index + run.len {
                let register = &mut registers[index % 4][index / 4];
                *register = run.value.max(*register);
            }
        }
    })
}

/// Appends the runs to a header. Returns false if they outgrow the limit.
pub fn encode(registers: &Registers, bytes: &mut Vec<u8>) -> bool {
    let [a, b, c, d] = registers;
    let in_order: Vec<_> = (0..REGISTERS / 4).map(|at| [a[at], b[at], c[at], d[at]]).collect();
    let mut rest = in_order.as_flattened();
    while let Some(&value) = rest.first() {
        let len = match value {
            0 => leading_zeros(rest),
            _ => rest.iter().take(MAX_VALUES).take_while(|&&r| r == value).count(),
        };
        Run { value, len }.write(|byte| bytes.push(byte));
        if bytes.len() > SPARSE_MAX_BYTES {
            return false;
        }
        rest = &rest[len..];
    }
    true
}

fn leading_zeros(registers: &[u8]) -> usize {
    let whole = registers.as_chunks().0.iter().take_while(|&&word| word == [0; 8]).count() * 8;
    whole + registers[whole..].iter().take_while(|&&r| r == 0).count()
}

//! Elements laid end to end, readable in both directions.
//!
//! ```text
//! up to 254 bytes:  | len u8 | bytes | len u8 |
//! longer:           | 255 | len u32 | bytes | len u32 | 255 |
//! ```

use std::ops::Range;

use super::End;

const LONG: u8 = u8::MAX;
const LONG_MARK_BYTES: usize = 5;

#[inline]
fn mark_bytes(element_bytes: usize) -> usize {
    if element_bytes < usize::from(LONG) { 1 } else { LONG_MARK_BYTES }
}

/// The bytes that `element` takes in a run.
#[inline]
pub(super) fn frame_bytes(element: &[u8]) -> usize {
    element.len() + 2 * mark_bytes(element.len())
}

/// Fills `frame`, which is [`frame_bytes`] long.
#[inline]
pub(super) fn write_frame(frame: &mut [u8], element: &[u8]) {
    let (mark, end) = (mark_bytes(element.len()), frame.len());
    frame[mark..end - mark].copy_from_slice(element);
    frame[0] = element.len().min(usize::from(LONG)) as u8;
    frame[end - 1] = frame[0];
    if mark == LONG_MARK_BYTES {
        let len = u32::try_from(element.len()).expect("requests are under 4 GiB").to_le_bytes();
        frame[1..mark].copy_from_slice(&len);
        frame[end - mark..end - 1].copy_from_slice(&len);
    }
}

fn long_len(bytes: Option<&[u8; 4]>) -> usize {
    u32::from_le_bytes(*bytes.expect("a long frame holds its length")) as usize
}

/// Some whole frames, and an iterator over their elements.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run<'a> {
    pub bytes: &'a [u8],
    pub len: usize,
}

impl<'a> Run<'a> {
    /// Where the frame at `index` starts, found from the nearer end.
    #[inline]
    pub fn offset(mut self, index: usize) -> usize {
        let total_bytes = self.bytes.len();
        if index <= self.len / 2 {
            self.by_ref().take(index).for_each(drop);
            total_bytes - self.bytes.len()
        } else {
            while self.len > index {
                self.next_back();
            }
            self.bytes.len()
        }
    }

    /// The bytes that the frames at `indices` take.
    #[inline]
    pub fn span(self, indices: Range<usize>) -> Range<usize> {
        let start = self.offset(indices.start);
        let rest = Run { bytes: &self.bytes[start..], len: self.len - indices.start };
        start..start + rest.offset(indices.len())
    }

    /// The frames at `indices`.
    #[inline]
    pub fn slice(self, indices: Range<usize>) -> Self {
        Self { len: indices.len(), bytes: &self.bytes[self.span(indices)] }
    }

    #[inline]
    fn next_at(&mut self, end: End) -> Option<&'a [u8]> {
        match end {
            End::Front => self.next(),
            End::Back => self.next_back(),
        }
    }
}

impl<'a> Iterator for Run<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (mark, len) = match self.bytes.split_first()? {
            (&LONG, rest) => (LONG_MARK_BYTES, long_len(rest.first_chunk())),
            (&len, _) => (1, usize::from(len)),
        };
        let (frame, rest) = self.bytes.split_at(len + 2 * mark);
        *self = Self { bytes: rest, len: self.len - 1 };
        Some(&frame[mark..mark + len])
    }
}

impl<'a> DoubleEndedIterator for Run<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a [u8]> {
        let (mark, len) = match self.bytes.split_last()? {
            (&LONG, rest) => (LONG_MARK_BYTES, long_len(rest.last_chunk())),
            (&len, _) => (1, usize::from(len)),
        };
        let (rest, frame) = self.bytes.split_at(self.bytes.len() - len - 2 * mark);
        *self = Self { bytes: rest, len: self.len - 1 };
        Some(&frame[mark..mark + len])
    }
}

/// Removes up to `limit` frames that hold `unwanted` from a run of `len`, those nearest to `from`
/// first, and closes the gaps. Returns how many went; the run is that many frames shorter.
pub(super) fn remove_matches(
    bytes: &mut [u8],
    len: usize,
    unwanted: &[u8],
    from: End,
    limit: usize,
) -> usize {
    let frame = frame_bytes(unwanted);
    let mut starts = Vec::new();
    let (mut run, mut passed) = (Run { bytes, len }, 0);
    while starts.len() < limit
        && let Some(element) = run.next_at(from)
    {
        if element == unwanted {
            starts.push(if from == End::Front { passed } else { run.bytes.len() });
        }
        passed += frame_bytes(element);
    }
    if from == End::Back {
        starts.reverse();
    }
    for (gone, &start) in starts.iter().enumerate() {
        let next = starts.get(gone + 1).copied().unwrap_or(bytes.len());
        bytes.copy_within(start + frame..next, start - gone * frame);
    }
    starts.len()
}

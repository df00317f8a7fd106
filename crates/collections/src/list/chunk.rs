//! One piece of a large list.
//!
//! ```text
//! | room | run of frames | room |
//! 0      start           end    buffer.len()
//! ```

use std::ops::Range;

use super::End;
use super::run::{self, Run};
use crate::heap::size_class;

/// The longest run of a chunk. A longer element has a chunk to itself, so no write copies it.
pub(super) const CHUNK_MAX_BYTES: usize = 4096;

/// The least room that is worth a reallocation.
const MIN_ROOM_BYTES: usize = 128;

/// A run with room to grow at either end.
#[derive(Clone, Debug)]
pub(super) struct Chunk {
    buffer: Box<[u8]>,
    start: usize,
    end: usize,
    len: usize,
    /// The place of its first element, on a line along which the whole list slides. A push or pop
    /// at the front thus renumbers no other chunk.
    pub position: isize,
}

impl Chunk {
    /// A chunk that holds the elements of `runs`, with no room to speak of.
    pub fn from_runs(runs: &[Run<'_>]) -> Self {
        let mut chunk = Self::blank(runs.iter().map(|run| run.bytes.len()).sum());
        for run in runs {
            chunk.buffer[chunk.end..][..run.bytes.len()].copy_from_slice(run.bytes);
            chunk.end += run.bytes.len();
            chunk.len += run.len;
        }
        chunk
    }

    /// A chunk of one element.
    pub fn single(element: &[u8]) -> Self {
        let end = run::frame_bytes(element);
        let mut chunk = Self { end, len: 1, ..Self::blank(end) };
        run::write_frame(&mut chunk.buffer[..end], element);
        chunk
    }

    fn blank(bytes: usize) -> Self {
        Self { buffer: vec![0; size_class(bytes)].into(), start: 0, end: 0, len: 0, position: 0 }
    }

    #[inline]
    pub fn run(&self) -> Run<'_> {
        Run { bytes: &self.buffer[self.start..self.end], len: self.len }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The position after that of its last element.
    #[inline]
    pub fn end_position(&self) -> isize {
        self.position + self.len as isize
    }

    #[inline]
    pub fn run_bytes(&self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.buffer.len()
    }

    /// Replaces the elements at `indices` with `element`, or with nothing. Returns false, and
    /// changes nothing, if the run would be too long.
    #[inline]
    pub fn splice(&mut self, indices: Range<usize>, element: Option<&[u8]>) -> bool {
        let span = self.run().span(indices.clone());
        let frame_bytes = element.map_or(0, run::frame_bytes);
        if self.run_bytes() - span.len() + frame_bytes > CHUNK_MAX_BYTES {
            return false;
        }
        self.resize_span(span.clone(), frame_bytes);
        self.len -= indices.len();
        if let Some(element) = element {
            run::write_frame(&mut self.buffer[self.start + span.start..][..frame_bytes], element);
            self.len += 1;
        }
        self.shrink_if_sparse();
        true
    }

    /// See [`super::List::remove_matches`].
    pub fn remove_matches(&mut self, unwanted: &[u8], from: End, limit: usize) -> usize {
        let bytes = &mut self.buffer[self.start..self.end];
        let gone = run::remove_matches(bytes, self.len, unwanted, from, limit);
        self.end -= gone * run::frame_bytes(unwanted);
        self.len -= gone;
        self.shrink_if_sparse();
        gone
    }

    /// Gives back its room.
    pub fn shrink(&mut self) {
        if size_class(self.run_bytes()) < self.buffer.len() {
            *self = Self { position: self.position, ..Self::from_runs(&[self.run()]) };
        }
    }

    #[inline]
    fn shrink_if_sparse(&mut self) {
        if 3 * (self.run_bytes() + MIN_ROOM_BYTES) < self.buffer.len() {
            self.shrink();
        }
    }

    /// Makes `span` of the run `new_bytes` long, by moving what is on its shorter side.
    #[inline]
    fn resize_span(&mut self, span: Range<usize>, new_bytes: usize) {
        let side = if span.start < self.run_bytes() - span.end { End::Front } else { End::Back };
        let extra = new_bytes.saturating_sub(span.len());
        if self.room(side) < extra {
            self.make_room(side, extra);
        }
        let Self { start, end, .. } = *self;
        if side == End::Front {
            self.start = start + span.len() - new_bytes;
            self.buffer.copy_within(start..start + span.start, self.start);
        } else {
            self.end = end + new_bytes - span.len();
            self.buffer.copy_within(start + span.end..end, start + span.start + new_bytes);
        }
    }

    #[inline]
    fn room(&self, side: End) -> usize {
        if side == End::Front { self.start } else { self.buffer.len() - self.end }
    }

    /// The other side keeps some of its room, or pushes that alternate would each move the run.
    fn make_room(&mut self, side: End, extra: usize) {
        let (run_bytes, needed) = (self.run_bytes(), self.run_bytes() + extra);
        let wanted = size_class(needed + (needed / 4).max(MIN_ROOM_BYTES)).min(CHUNK_MAX_BYTES);
        let capacity = wanted.max(self.buffer.len());
        let kept = self.room(side.opposite()).min((capacity - needed) / 2);
        let start = if side == End::Front { capacity - kept - run_bytes } else { kept };
        if capacity == self.buffer.len() {
            self.buffer.copy_within(self.start..self.end, start);
        } else {
            let mut buffer: Box<[u8]> = vec![0; capacity].into();
            buffer[start..start + run_bytes].copy_from_slice(self.run().bytes);
            self.buffer = buffer;
        }
        (self.start, self.end) = (start, start + run_bytes);
    }
}

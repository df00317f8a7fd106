//! A large list: a deque of chunks.

use std::collections::{VecDeque, vec_deque};
use std::ops::Range;

use super::End;
use super::chunk::{CHUNK_MAX_BYTES, Chunk};
use super::run::Run;
use crate::Large;
use crate::heap::size_class;

/// A list's large form.
///
/// No chunk is empty, and each starts at the position where the one before it ends, so an index
/// is found by binary search.
#[derive(Debug, Default)]
pub struct LargeList {
    chunks: VecDeque<Chunk>,
    /// The sum of the chunks' [`Chunk::run_bytes`].
    run_bytes: usize,
    /// The sum of the chunks' [`Chunk::heap_bytes`].
    buffer_bytes: usize,
}

impl LargeList {
    pub(super) fn from_run(run: Run<'_>) -> Self {
        let mut list = Self::default();
        if run.len > 0 {
            list.attach(End::Back, Chunk::from_runs(&[run]));
        }
        list
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        let ends = self.chunks.front().zip(self.chunks.back());
        ends.map_or(0, |(front, back)| (back.end_position() - front.position) as usize)
    }

    pub(super) fn run_bytes(&self) -> usize {
        self.run_bytes
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.chunks.iter().map(Chunk::run)
    }

    /// The elements at `indices`, which is not empty: part of a chunk, whole chunks, and a part.
    #[inline]
    pub(super) fn cover(
        &self,
        indices: Range<usize>,
    ) -> (Run<'_>, vec_deque::Iter<'_, Chunk>, Run<'_>) {
        let (first, start) = self.locate(indices.start);
        let front = self.chunks[first].run();
        if start + indices.len() <= front.len {
            let only = front.slice(start..start + indices.len());
            return (only, vec_deque::Iter::default(), Run::default());
        }
        let (last, end) = self.locate(indices.end - 1);
        let back = self.chunks[last].run().slice(0..end + 1);
        (front.slice(start..front.len), self.chunks.range(first + 1..last), back)
    }

    #[inline]
    pub(super) fn push(&mut self, end: End, element: &[u8]) {
        if let Some(at) = self.outermost(end) {
            let index = end.indices(0, self.chunks[at].len());
            if self.edit(at, |chunk| chunk.splice(index, Some(element))) {
                self.chunks[at].position -= isize::from(end == End::Front);
                return;
            }
            self.edit(at, Chunk::shrink);
        }
        self.attach(end, Chunk::single(element));
    }

    #[inline]
    pub(super) fn discard(&mut self, end: End, mut count: usize) {
        while count > 0
            && let Some(at) = self.outermost(end)
        {
            let len = self.chunks[at].len();
            if count < len {
                self.edit(at, |chunk| chunk.splice(end.indices(count, len), None));
                self.chunks[at].position += if end == End::Front { count as isize } else { 0 };
                return;
            }
            self.take(at);
            count -= len;
        }
    }

    /// Puts `element` before the one at `index`, or in its place if `replace`.
    pub(super) fn put(&mut self, index: usize, element: &[u8], replace: bool) {
        let (at, within) = self.locate(index);
        let replaced = within..within + usize::from(replace);
        if !replace {
            self.open_position_after(at);
        }
        if self.edit(at, |chunk| chunk.splice(replaced.clone(), Some(element))) {
            return self.merge_around(at..at + 1);
        }
        let old = self.take(at);
        let (run, mut position) = (old.run(), old.position);
        let before = Chunk::from_runs(&[run.slice(0..within)]);
        let after = match replaced.end {
            0 => old,
            start => Chunk::from_runs(&[run.slice(start..run.len)]),
        };
        let mut next = at;
        for mut piece in [before, Chunk::single(element), after] {
            if piece.len() > 0 {
                piece.position = position;
                position = piece.end_position();
                self.place(next, piece);
                next += 1;
            }
        }
        self.merge_around(at..next);
    }

    pub(super) fn remove_matches(&mut self, unwanted: &[u8], from: End, limit: usize) -> usize {
        let (mut gone, mut passed) = (0, Vec::new());
        while gone < limit
            && let Some(at) = self.outermost(from)
        {
            let mut chunk = self.take(at);
            gone += chunk.remove_matches(unwanted, from, limit - gone);
            if chunk.len() > 0 {
                passed.push(chunk);
            }
        }
        for chunk in passed.into_iter().rev() {
            let at = self.attach(from, chunk);
            self.merge_around(at..at + 1);
        }
        gone
    }

    /// Gives back the deque's unused slots.
    #[inline]
    pub(super) fn shrink(&mut self) {
        if self.chunks.capacity() > 4 * self.chunks.len() {
            self.chunks.shrink_to(2 * self.chunks.len());
        }
    }

    /// The chunk that holds `index`, and the index within it.
    #[inline]
    fn locate(&self, index: usize) -> (usize, usize) {
        let last = self.chunks.len() - 1;
        let position = self.chunks[0].position + index as isize;
        let at = if index < self.chunks[0].len() {
            0
        } else if position >= self.chunks[last].position {
            last
        } else {
            self.chunks.partition_point(|chunk| chunk.position <= position) - 1
        };
        (at, (position - self.chunks[at].position) as usize)
    }

    #[inline]
    fn outermost(&self, end: End) -> Option<usize> {
        let last = self.chunks.len().checked_sub(1)?;
        Some(if end == End::Front { 0 } else { last })
    }

    /// Frees one position after the chunk `at`, by renumbering whichever side is shorter.
    fn open_position_after(&mut self, at: usize) {
        if at < self.chunks.len() / 2 {
            self.chunks.range_mut(..=at).for_each(|chunk| chunk.position -= 1);
        } else {
            self.chunks.range_mut(at + 1..).for_each(|chunk| chunk.position += 1);
        }
    }

    /// Joins the chunks at `changed` with each other and their neighbours, where one would do.
    fn merge_around(&mut self, changed: Range<usize>) {
        let end = (changed.end + 1).min(self.chunks.len());
        for at in (changed.start.max(1)..end).rev() {
            let (left, right) = (&self.chunks[at - 1], &self.chunks[at]);
            if left.run_bytes() + right.run_bytes() <= CHUNK_MAX_BYTES {
                let mut joined = Chunk::from_runs(&[left.run(), right.run()]);
                joined.position = left.position;
                self.edit(at - 1, |chunk| *chunk = joined);
                self.take(at);
            }
        }
    }

    /// Adds `chunk` at `end`, and returns where it is.
    fn attach(&mut self, end: End, mut chunk: Chunk) -> usize {
        let at = end.indices(0, self.chunks.len()).start;
        chunk.position = match end {
            End::Front => {
                self.chunks.front().map_or(0, |next| next.position - chunk.len() as isize)
            }
            End::Back => self.chunks.back().map_or(0, Chunk::end_position),
        };
        self.place(at, chunk);
        at
    }

    fn place(&mut self, at: usize, chunk: Chunk) {
        self.run_bytes += chunk.run_bytes();
        self.buffer_bytes += chunk.heap_bytes();
        self.chunks.insert(at, chunk);
    }

    fn take(&mut self, at: usize) -> Chunk {
        let chunk = self.chunks.remove(at).expect("the chunk exists");
        self.run_bytes -= chunk.run_bytes();
        self.buffer_bytes -= chunk.heap_bytes();
        chunk
    }

    #[inline]
    fn edit<T>(&mut self, at: usize, change: impl FnOnce(&mut Chunk) -> T) -> T {
        let chunk = &mut self.chunks[at];
        self.run_bytes -= chunk.run_bytes();
        self.buffer_bytes -= chunk.heap_bytes();
        let result = change(chunk);
        self.run_bytes += chunk.run_bytes();
        self.buffer_bytes += chunk.heap_bytes();
        result
    }
}

impl Large for LargeList {
    fn heap_bytes(&self) -> usize {
        let deque_bytes = size_class(self.chunks.capacity() * size_of::<Chunk>());
        size_class(size_of::<Self>()) + deque_bytes + self.buffer_bytes
    }

    fn members(&self) -> usize {
        self.len()
    }

    fn duplicate(&self) -> Box<dyn Large> {
        Box::new(Self { chunks: self.chunks.clone(), ..*self })
    }
}

//! Reading a list.

use std::collections::vec_deque;
use std::ops::Range;

use super::chunk::Chunk;
use super::run::Run;
use super::{End, LargeList};
use crate::Form;

/// The size up to which Redis keeps a list in one listpack.
const LISTPACK_MAX_BYTES: usize = 8 * 1024;

/// A list that is open for reading.
#[derive(Clone, Copy, Debug)]
pub struct ListView<'a>(pub(super) Form<Run<'a>, &'a LargeList>);

impl<'a> ListView<'a> {
    /// How many elements it has.
    #[inline]
    pub fn len(self) -> usize {
        match self.0 {
            Form::Packed(run) => run.len,
            Form::Large(list) => list.len(),
        }
    }

    /// Whether it has no element.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`.
    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        self.range(index..index.saturating_add(1)).next()
    }

    /// The element at `end`.
    #[inline]
    pub fn peek(self, end: End) -> Option<&'a [u8]> {
        self.range(end.indices(1, self.len())).next()
    }

    /// Every element, from front to back.
    #[inline]
    pub fn iter(self) -> Elements<'a> {
        self.range(0..self.len())
    }

    /// The elements at those of `indices` that exist.
    #[inline]
    pub fn range(self, indices: Range<usize>) -> Elements<'a> {
        let indices = indices.start..indices.end.min(self.len());
        let len = indices.len();
        match self.0 {
            _ if len == 0 => Elements::default(),
            Form::Packed(run) => Elements { front: run.slice(indices), len, ..Elements::default() },
            Form::Large(list) => {
                let (front, middle, back) = list.cover(indices);
                Elements { front, middle, back, len }
            }
        }
    }

    /// Redis's name for the form that it would give this list.
    pub fn encoding(self) -> &'static str {
        match self.0 {
            Form::Large(list) if list.run_bytes() > LISTPACK_MAX_BYTES => "quicklist",
            _ => "listpack",
        }
    }
}

/// Consecutive elements of a list.
#[derive(Clone, Debug, Default)]
pub struct Elements<'a> {
    front: Run<'a>,
    middle: vec_deque::Iter<'a, Chunk>,
    back: Run<'a>,
    len: usize,
}

impl<'a> Iterator for Elements<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.len = self.len.checked_sub(1)?;
        if self.front.len == 0 {
            let Some(chunk) = self.middle.next() else { return self.back.next() };
            self.front = chunk.run();
        }
        self.front.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl<'a> DoubleEndedIterator for Elements<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a [u8]> {
        self.len = self.len.checked_sub(1)?;
        if self.back.len == 0 {
            let Some(chunk) = self.middle.next_back() else { return self.front.next_back() };
            self.back = chunk.run();
        }
        self.back.next_back()
    }
}

impl ExactSizeIterator for Elements<'_> {}

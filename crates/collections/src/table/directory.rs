//! Which chunk holds which hashes (extendible hashing).
//!
//! A chunk owns every hash that starts with some prefix. The routes are indexed by as many leading
//! bits as the longest prefix has, so a chunk with a shorter prefix has several routes.
//!
//! ```text
//! routes     00    01    10    11
//!             \    /      |     |
//! prefixes      0         10    11
//! ```

use std::ops::Range;

use smallvec::{Array, SmallVec, smallvec};

use super::chunk::Chunk;
use crate::heap::size_class;

/// The leading `depth` bits of `start`. The others are zero.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Prefix {
    start: u32,
    depth: u8,
}

impl Prefix {
    /// The last bit of the prefix, or none if it is empty.
    fn last_bit(self) -> u32 {
        (1u64 << (32 - self.depth)) as u32
    }
}

/// A chunk and the hashes that it owns.
#[derive(Clone, Default)]
pub(super) struct Part {
    pub chunk: Chunk,
    prefix: Prefix,
}

impl Part {
    /// How many leading bits its hashes share.
    pub fn depth(&self) -> u8 {
        self.prefix.depth
    }
}

/// The chunks. A table of one chunk allocates nothing here.
#[derive(Clone)]
pub(super) struct Directory {
    routes: SmallVec<[u32; 4]>,
    parts: SmallVec<[Part; 1]>,
    /// The sum over all chunks.
    members: usize,
    /// The sum over all chunks.
    chunk_bytes: usize,
    /// No chunk is wider.
    width: usize,
}

impl Default for Directory {
    fn default() -> Self {
        let (routes, parts) = (smallvec![0], smallvec![Part::default()]);
        Self { routes, parts, members: 0, chunk_bytes: 0, width: 0 }
    }
}

impl Directory {
    #[inline]
    pub fn members(&self) -> usize {
        self.members
    }

    /// No chunk is wider.
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.chunk_bytes + small_vec_bytes(&self.routes) + small_vec_bytes(&self.parts)
    }

    #[inline]
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The number of the part that owns the hashes whose top half is `top`.
    #[inline]
    pub fn route(&self, top: u32) -> usize {
        self.routes[self.route_index(top)] as usize
    }

    /// A copy. Its buffers have no spare room, so their bytes are counted afresh.
    pub fn duplicate(&self) -> Self {
        let mut copy = self.clone();
        copy.chunk_bytes = copy.parts.iter().map(|part| part.chunk.heap_bytes()).sum();
        copy
    }

    /// Lets `write` change a chunk, and then splits or merges it as its new size demands.
    #[inline]
    pub fn edit(&mut self, number: usize, write: impl FnOnce(&mut Chunk)) {
        let members = self.members;
        self.count_out(number);
        write(&mut self.parts[number].chunk);
        self.count_in(number);
        if self.members < members {
            self.merge(number);
        } else if self.parts[number].chunk.is_overfull() {
            self.split(number);
        }
    }

    #[cold]
    fn split(&mut self, number: usize) {
        let Prefix { start, depth } = self.parts[number].prefix;
        if self.routes.len() == 1 << depth {
            self.routes = (0..2 << depth).map(|index| self.routes[index / 2]).collect();
        }
        let low = Prefix { start, depth: depth + 1 };
        let high = Prefix { start: start | low.last_bit(), ..low };
        let [low_chunk, high_chunk] = Chunk::rebuild(&mut [self.take(number)], |hash| {
            usize::from(top_half(hash) & low.last_bit() != 0)
        });
        let added = self.parts.len();
        self.parts.push(Part::default());
        self.install(number, Part { chunk: low_chunk, prefix: low });
        self.install(added, Part { chunk: high_chunk, prefix: high });
        for half in [number, added] {
            if self.parts[half].chunk.is_overfull() {
                self.split(half);
            }
        }
    }

    fn merge(&mut self, mut number: usize) {
        while let Some(sibling) = self.sibling_to_merge(number) {
            let old = self.parts[number].prefix;
            let prefix = Prefix { start: old.start & !old.last_bit(), depth: old.depth - 1 };
            let [chunk] = Chunk::rebuild(&mut [self.take(number), self.take(sibling)], |_| 0);
            let freed = number.max(sibling);
            number = number.min(sibling);
            self.install(number, Part { chunk, prefix });
            self.parts.swap_remove(freed);
            if freed < self.parts.len() {
                self.point_at(freed);
            }
            self.shrink();
        }
    }

    /// The part whose prefix differs only in the last bit, if the two should be one.
    fn sibling_to_merge(&self, number: usize) -> Option<usize> {
        let Part { chunk, prefix } = &self.parts[number];
        let sibling = self.route(prefix.start ^ prefix.last_bit());
        let other = &self.parts[sibling];
        (sibling != number && other.depth() == prefix.depth && chunk.can_merge(&other.chunk))
            .then_some(sibling)
    }

    fn shrink(&mut self) {
        if self.routes.chunks_exact(2).all(|pair| pair[0] == pair[1]) {
            self.routes = self.routes.iter().copied().step_by(2).collect();
        }
        if self.parts.len() == 1 || self.parts.len() <= self.parts.capacity() / 4 {
            self.parts.shrink_to_fit();
        }
    }

    fn take(&mut self, number: usize) -> Chunk {
        self.count_out(number);
        std::mem::take(&mut self.parts[number].chunk)
    }

    fn install(&mut self, number: usize, part: Part) {
        self.parts[number] = part;
        self.count_in(number);
        self.point_at(number);
    }

    fn point_at(&mut self, number: usize) {
        let routes = self.routes_of(self.parts[number].prefix);
        self.routes[routes].fill(number as u32);
    }

    fn routes_of(&self, prefix: Prefix) -> Range<usize> {
        let first = self.route_index(prefix.start);
        first..first + (self.routes.len() >> prefix.depth)
    }

    #[inline]
    fn route_index(&self, top: u32) -> usize {
        ((u64::from(top) * self.routes.len() as u64) >> 32) as usize
    }

    #[inline]
    fn count_out(&mut self, number: usize) {
        let chunk = &self.parts[number].chunk;
        self.members -= chunk.len();
        self.chunk_bytes -= chunk.heap_bytes();
    }

    #[inline]
    fn count_in(&mut self, number: usize) {
        let chunk = &self.parts[number].chunk;
        self.members += chunk.len();
        self.chunk_bytes += chunk.heap_bytes();
        let others = if self.parts.len() > 1 { self.width } else { 0 };
        self.width = chunk.width().max(others);
    }
}

/// The half of a hash that chooses its chunk. The other half places it in the chunk's index.
#[inline]
pub(super) fn top_half(hash: u64) -> u32 {
    (hash >> 32) as u32
}

#[inline]
fn small_vec_bytes<A: Array>(vec: &SmallVec<A>) -> usize {
    if vec.spilled() { size_class(vec.capacity() * size_of::<A::Item>()) } else { 0 }
}

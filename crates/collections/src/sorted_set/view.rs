//! Reading a sorted set.

use std::ops::Range;

use fastrand::Rng;

use super::block::{self, Block};
use super::{Cut, LargeSortedSet, Scored, scan};
use crate::{Form, packed};

/// The limits within which Redis keeps a sorted set in a listpack.
const LISTPACK_MAX_MEMBERS: usize = 128;
const LISTPACK_MAX_NAME_BYTES: usize = 64;

/// A sorted set that is open for reading. Ranks count from 0, at the lowest score.
#[derive(Clone, Copy, Debug)]
pub struct SortedSetView<'a>(pub(super) Form<&'a [u8], &'a LargeSortedSet>);

impl Default for SortedSetView<'_> {
    fn default() -> Self {
        Self(Form::Packed(&[]))
    }
}

impl<'a> SortedSetView<'a> {
    /// How many members it has.
    #[inline]
    pub fn len(self) -> usize {
        match self.0 {
            Form::Packed(bytes) => Block::new(bytes).len(),
            Form::Large(set) => set.len(),
        }
    }

    /// Whether it has no member.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The score of `name`.
    pub fn score(self, name: &[u8]) -> Option<f64> {
        match self.0 {
            Form::Packed(bytes) => find_packed(bytes, name).map(|(_, score)| score),
            Form::Large(set) => set.find(name).map(|(_, score)| score),
        }
    }

    /// The rank and the score of `name`.
    pub fn rank(self, name: &[u8]) -> Option<(usize, f64)> {
        match self.0 {
            Form::Packed(bytes) => find_packed(bytes, name),
            Form::Large(set) => set.find(name).map(|(place, score)| (set.rank_of(place), score)),
        }
    }

    /// The ranks of the members between two cuts. If `to` comes first, there are none.
    pub fn ranks_between(self, from: Cut<'_>, to: Cut<'_>) -> Range<usize> {
        let [start, end] = [from, to].map(|cut| self.seek(cut).0);
        start..end.max(start)
    }

    /// The member of `rank`.
    #[inline]
    pub fn get(self, rank: usize) -> Option<Scored<'a>> {
        (rank < self.len()).then(|| {
            let (block, at) = self.locate(rank);
            block.get(at)
        })
    }

    /// Every member, in order.
    #[inline]
    pub fn iter(self) -> Members<'a> {
        self.range(0..self.len())
    }

    /// The members of those `ranks` that exist.
    #[inline]
    pub fn range(self, ranks: Range<usize>) -> Members<'a> {
        let ranks = ranks.start..ranks.end.min(self.len());
        Members { set: self, ranks, front: Default::default(), back: Default::default() }
    }

    /// The members after `cut`.
    #[inline]
    pub fn iter_from(self, cut: Cut<'_>) -> Members<'a> {
        let (rank, front) = self.seek(cut);
        Members { front, ..self.range(rank..self.len()) }
    }

    /// Any member, each with the same chance.
    pub fn random(self, rng: &mut Rng) -> Option<Scored<'a>> {
        self.get(rng.choice(0..self.len())?)
    }

    /// Visits `count` distinct random members, or all if there are no more.
    pub fn sample(self, count: usize, rng: &mut Rng, visit: impl FnMut(Scored<'a>)) {
        let len = self.len();
        if packed::is_few(count, len) {
            let ranks = packed::distinct(count, || rng.usize(..len), |&rank| rank);
            ranks.filter_map(|rank| self.get(rank)).for_each(visit);
        } else {
            packed::select(count, len, self.iter(), rng).for_each(visit);
        }
    }

    /// Visits about `count` members and returns the next cursor. A walk starts and ends at cursor
    /// 0, and visits every member that is there throughout at least once.
    pub fn scan(self, cursor: u64, count: usize, visit: impl FnMut(Scored<'a>)) -> u64 {
        match self.0 {
            Form::Large(set) if set.len() > LISTPACK_MAX_MEMBERS => {
                scan::step(set, cursor, count, visit)
            }
            _ => {
                self.iter().for_each(visit);
                0
            }
        }
    }

    /// Redis's name for the form that it would give this set.
    pub fn encoding(self) -> &'static str {
        let small = self.len() <= LISTPACK_MAX_MEMBERS
            && self.iter().all(|(name, _)| name.len() <= LISTPACK_MAX_NAME_BYTES);
        if small { "listpack" } else { "skiplist" }
    }

    /// The rank after `cut`, and the block and position where the cut falls.
    #[inline]
    fn seek(self, cut: Cut<'_>) -> (usize, (Block<'a>, usize)) {
        match self.0 {
            Form::Packed(bytes) => {
                let block = Block::new(bytes);
                let at = block.rank_at(cut);
                (at, (block, at))
            }
            Form::Large(set) => set.place_at(cut).map_or_else(Default::default, |place| {
                (set.rank_of(place), (set.block(place.leaf), place.at))
            }),
        }
    }

    fn locate(self, rank: usize) -> (Block<'a>, usize) {
        match self.0 {
            Form::Packed(bytes) => (Block::new(bytes), rank),
            Form::Large(set) => {
                let place = set.place_of(rank);
                (set.block(place.leaf), place.at)
            }
        }
    }
}

/// The position and the score of `name` in a packed set.
#[inline]
pub(super) fn find_packed(bytes: &[u8], name: &[u8]) -> Option<(usize, f64)> {
    let block = Block::new(bytes);
    block.find(name, block::tag(name)).map(|at| (at, block.score(at)))
}

/// Consecutive members of a sorted set.
#[derive(Clone, Debug)]
pub struct Members<'a> {
    set: SortedSetView<'a>,
    ranks: Range<usize>,
    /// A block, and the position of the next member to come from the front.
    front: (Block<'a>, usize),
    /// A block, and the position after that of the next member to come from the back.
    back: (Block<'a>, usize),
}

impl<'a> Iterator for Members<'a> {
    type Item = Scored<'a>;

    #[inline]
    fn next(&mut self) -> Option<Scored<'a>> {
        let rank = self.ranks.next()?;
        if self.front.1 == self.front.0.len() {
            self.front = self.set.locate(rank);
        }
        self.front.1 += 1;
        Some(self.front.0.get(self.front.1 - 1))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl<'a> DoubleEndedIterator for Members<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<Scored<'a>> {
        let rank = self.ranks.next_back()?;
        match self.back.1 {
            0 => self.back = self.set.locate(rank),
            _ => self.back.1 -= 1,
        }
        Some(self.back.0.get(self.back.1))
    }
}

impl ExactSizeIterator for Members<'_> {}

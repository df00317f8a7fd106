//! A large sorted set: blocks as the leaves of a counted B+tree, and an index from names to leaves.

use std::ops::Range;

use super::block::{self, BLOCK_MAX_BYTES, Block};
use super::directory::{Directory, LeafId};
use super::index::Index;
use super::{Cut, Scored, SortedSetView};
use crate::heap::{grow, shrink, size_class, vec_bytes};
use crate::{Form, Large};

/// Up to this many leaves and members, scanning every tag is about as quick as an index, and
/// saves its 10 bytes a member. An index goes again at half of both.
const UNINDEXED_MAX_LEAVES: usize = 24;
const UNINDEXED_MAX_MEMBERS: usize = 1024;

/// A leaf that shrinks below this joins a neighbour that has room.
const LEAF_MIN_BYTES: usize = BLOCK_MAX_BYTES / 4;

/// Where a member is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub leaf: LeafId,
    pub at: usize,
}

/// A sorted set's large form.
#[derive(Debug)]
pub struct LargeSortedSet {
    /// A block for each [`LeafId`]. None is empty.
    leaves: Vec<Vec<u8>>,
    directory: Directory,
    index: Option<Box<Index>>,
    /// The sum of the leaves' lengths.
    blocks_bytes: usize,
    /// The sum of the leaves' capacities.
    buffers_bytes: usize,
}

impl LargeSortedSet {
    /// A set of `members`, which are distinct and in order.
    pub(super) fn from_sorted<'a>(members: impl Iterator<Item = Scored<'a>>) -> Self {
        let (leaves, directory) = (Vec::new(), Directory::new());
        let mut set = Self { leaves, directory, index: None, blocks_bytes: 0, buffers_bytes: 0 };
        let (mut members, mut batch, mut previous) = (members.peekable(), Vec::new(), None);
        while let Some(first) = members.next() {
            let mut bytes = block::total_bytes(block::member_bytes(first.0));
            batch.push(first);
            batch.extend(std::iter::from_fn(|| {
                bytes += block::member_bytes(members.peek()?.0);
                members.next_if(|_| bytes <= BLOCK_MAX_BYTES)
            }));
            previous = Some(set.add_leaf(previous, block::build(batch.iter().copied())));
            batch.clear();
        }
        set.index_if_due();
        set
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.directory.members()
    }

    pub(super) fn view(&self) -> SortedSetView<'_> {
        SortedSetView(Form::Large(self))
    }

    /// One block of all its members would take no more than this.
    pub(super) fn blocks_bytes(&self) -> usize {
        self.blocks_bytes
    }

    pub(super) fn index(&self) -> Option<&Index> {
        self.index.as_deref()
    }

    #[inline]
    pub(super) fn block(&self, leaf: LeafId) -> Block<'_> {
        Block::new(&self.leaves[leaf as usize])
    }

    /// Every leaf's block, in no order.
    pub(super) fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.leaves.iter().map(|bytes| Block::new(bytes))
    }

    /// Where `name` is, and its score.
    pub(super) fn find(&self, name: &[u8]) -> Option<(Place, f64)> {
        let tag = block::tag(name);
        let look_in = |leaf| {
            let block = self.block(leaf);
            block.find(name, tag).map(|at| (Place { leaf, at }, block.score(at)))
        };
        match &self.index {
            Some(index) => index.leaves(index.hash(name, tag)).find_map(look_in),
            None => (0..self.leaves.len() as LeafId).find_map(look_in),
        }
    }

    pub(super) fn place_of(&self, rank: usize) -> Place {
        let (leaf, at) = self.directory.locate(rank);
        Place { leaf, at }
    }

    pub(super) fn rank_of(&self, place: Place) -> usize {
        self.directory.rank_of(place.leaf) + place.at
    }

    /// Where `cut` falls. That is at the start of a leaf only if the leaf is the first.
    #[inline]
    pub(super) fn place_at(&self, cut: Cut<'_>) -> Option<Place> {
        (!self.leaves.is_empty()).then(|| {
            let leaf = self.directory.search(cut, |leaf| self.block(leaf).name(0));
            Place { leaf, at: self.block(leaf).rank_at(cut) }
        })
    }

    /// Adds a member that it does not have.
    pub(super) fn insert(&mut self, member: Scored<'_>) {
        let leaf = self.put(member);
        match &mut self.index {
            Some(index) => index.insert(index.hash(member.0, block::tag(member.0)), leaf),
            None => self.index_if_due(),
        }
    }

    /// Gives `member`, which is at `place`, its new score.
    pub(super) fn rescore(&mut self, place: Place, member: Scored<'_>) {
        let block = self.block(place.leaf);
        // Past either end of the block, it may belong in another leaf.
        let stays = block.score(0) < member.1 && member.1 < block.score(block.len() - 1);
        if stays {
            let before = block.rank_at(Cut::Before(member.0, member.1));
            self.edit(place.leaf, |bytes| block::relocate(bytes, place.at, before, member));
        } else {
            self.remove(place, 1);
            self.insert(member);
        }
    }

    pub(super) fn remove_range(&mut self, ranks: Range<usize>) {
        let mut left = ranks.len();
        while left > 0 {
            let place = self.place_of(ranks.start);
            let count = left.min(self.block(place.leaf).len() - place.at);
            self.remove(place, count);
            left -= count;
        }
    }

    /// Removes `count` members of one leaf, from `place` on.
    pub(super) fn remove(&mut self, Place { leaf, at }: Place, count: usize) {
        let positions = at..at + count;
        self.reindex(leaf, positions.clone(), |index, hash| index.remove(hash, leaf));
        if count == self.block(leaf).len() {
            self.remove_leaf(leaf);
        } else {
            self.remove_from_block(leaf, positions);
            if self.leaves[leaf as usize].len() < LEAF_MIN_BYTES {
                self.merge_into_neighbour(leaf);
            }
        }
        if !self.needs_index(2) {
            self.index = None;
        }
    }

    /// Writes `member` to the leaf where it belongs, and returns that leaf.
    fn put(&mut self, member: Scored<'_>) -> LeafId {
        let bytes = block::member_bytes(member.0);
        let previous = loop {
            let Some(Place { leaf, at }) = self.place_at(Cut::Before(member.0, member.1)) else {
                break None;
            };
            let block = self.block(leaf);
            if block.has_room(bytes) {
                return self.insert_in_block(Place { leaf, at }, member);
            } else if at == 0 {
                break None;
            } else if at < block.len() {
                self.split(leaf, if bytes > LEAF_MIN_BYTES { at } else { block.len() / 2 });
            } else if let [_, Some(next)] = self.neighbours(leaf)
                && self.block(next).has_room(bytes)
            {
                return self.insert_in_block(Place { leaf: next, at: 0 }, member);
            } else {
                // Not splitting here leaves full leaves behind scores that only rise.
                break Some(leaf);
            }
        };
        self.add_leaf(previous, block::build(std::iter::once(member)))
    }

    fn insert_in_block(&mut self, place: Place, member: Scored<'_>) -> LeafId {
        self.edit(place.leaf, |bytes| block::insert(bytes, place.at, member));
        place.leaf
    }

    fn remove_from_block(&mut self, leaf: LeafId, positions: Range<usize>) {
        self.edit(leaf, |bytes| {
            block::remove(bytes, positions);
            shrink(bytes);
        });
    }

    /// Moves the members from position `at` on to a new leaf.
    fn split(&mut self, leaf: LeafId, at: usize) {
        let moved = at..self.block(leaf).len();
        let new = self.add_leaf(Some(leaf), block::build(self.block(leaf).range(moved.clone())));
        self.reindex(leaf, moved.clone(), |index, hash| index.relabel(hash, leaf, new));
        self.remove_from_block(leaf, moved);
    }

    fn merge_into_neighbour(&mut self, leaf: LeafId) {
        let own = self.block(leaf);
        let has_room = |&other: &LeafId| self.block(other).has_room(own.members_bytes());
        let (into, [left, right]) = match self.neighbours(leaf).map(|it| it.filter(has_room)) {
            [Some(previous), _] => (previous, [self.block(previous), own]),
            [None, Some(next)] => (next, [own, self.block(next)]),
            [None, None] => return,
        };
        let joined = block::build(left.iter().chain(right.iter()));
        self.reindex(leaf, 0..own.len(), |index, hash| index.relabel(hash, leaf, into));
        self.edit(into, |bytes| *bytes = joined);
        self.remove_leaf(leaf);
    }

    /// The leaves before and after `leaf`.
    fn neighbours(&self, leaf: LeafId) -> [Option<LeafId>; 2] {
        let start = self.directory.rank_of(leaf);
        let end = start + self.block(leaf).len();
        [start.checked_sub(1), (end < self.len()).then_some(end)]
            .map(|rank| rank.map(|rank| self.place_of(rank).leaf))
    }

    /// Adds a leaf after `previous`, or else before all others. Its members are not yet indexed.
    fn add_leaf(&mut self, previous: Option<LeafId>, bytes: Vec<u8>) -> LeafId {
        let block = Block::new(&bytes);
        self.directory.add_leaf(previous, block.len(), block.score(0));
        self.blocks_bytes += bytes.len();
        self.buffers_bytes += bytes.capacity();
        grow(&mut self.leaves, 1);
        self.leaves.push(bytes);
        (self.leaves.len() - 1) as LeafId
    }

    /// Drops a leaf that the index no longer names.
    fn remove_leaf(&mut self, leaf: LeafId) {
        self.directory.remove_leaf(leaf);
        let bytes = self.leaves.swap_remove(leaf as usize);
        shrink(&mut self.leaves);
        self.blocks_bytes -= bytes.len();
        self.buffers_bytes -= bytes.capacity();
        let old_id = self.leaves.len() as LeafId;
        if leaf != old_id {
            let all = 0..self.block(leaf).len();
            self.reindex(leaf, all, |index, hash| index.relabel(hash, old_id, leaf));
        }
    }

    fn edit(&mut self, leaf: LeafId, change: impl FnOnce(&mut Vec<u8>)) {
        let bytes = &mut self.leaves[leaf as usize];
        self.blocks_bytes -= bytes.len();
        self.buffers_bytes -= bytes.capacity();
        change(bytes);
        self.blocks_bytes += bytes.len();
        self.buffers_bytes += bytes.capacity();
        let block = Block::new(bytes);
        self.directory.update_leaf(leaf, block.len(), block.score(0));
    }

    /// Calls `change` with the index, if there is one, and the hash of each member at `positions`.
    fn reindex(&mut self, leaf: LeafId, positions: Range<usize>, change: impl Fn(&mut Index, u32)) {
        let Some(index) = &mut self.index else { return };
        let block = Block::new(&self.leaves[leaf as usize]);
        for at in positions {
            let hash = index.hash(block.name(at), block.tags()[at]);
            change(index, hash);
        }
    }

    /// Whether a set of `scale` times this size would need an index.
    fn needs_index(&self, scale: usize) -> bool {
        self.len() * scale > UNINDEXED_MAX_MEMBERS
            || self.leaves.len() * scale > UNINDEXED_MAX_LEAVES
    }

    fn index_if_due(&mut self) {
        if self.needs_index(1) {
            self.index = Some(Box::new(Index::with_capacity(self.len())));
            for leaf in 0..self.leaves.len() as LeafId {
                let all = 0..self.block(leaf).len();
                self.reindex(leaf, all, |index, hash| index.insert(hash, leaf));
            }
        }
    }
}

impl Large for LargeSortedSet {
    fn heap_bytes(&self) -> usize {
        size_class(size_of::<Self>())
            + vec_bytes(&self.leaves)
            + self.buffers_bytes
            + self.directory.heap_bytes()
            + self.index().map_or(0, Index::heap_bytes)
    }

    fn members(&self) -> usize {
        self.len()
    }

    fn prefetch(&self, name: &[u8], step: usize) {
        let Some(index) = self.index() else { return };
        let tag = block::tag(name);
        let hash = index.hash(name, tag);
        if step == 0 {
            return index.prefetch(hash);
        }
        match index.leaves(hash).next() {
            Some(leaf) if step == 1 => block::prefetch_tags(&self.leaves[leaf as usize]),
            Some(leaf) => self.block(leaf).prefetch_tagged(tag),
            None => {}
        }
    }

    fn duplicate(&self) -> Box<dyn Large> {
        Box::new(Self::from_sorted(self.view().iter()))
    }
}

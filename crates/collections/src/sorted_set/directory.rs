//! The order of a large set's leaves: the branches of a counted B+tree.
//!
//! Leaves and branches are numbered densely from 0, and the last takes the number of one that
//! goes, so the arrays shrink with the set. Each knows its place in its parent, so a leaf's rank
//! is found from below with no comparison. A branch holds no copy of a name: where scores tie, it
//! reads the first name of a leaf.

use super::Cut;
use crate::heap::{grow, shrink, size_class, vec_bytes};

/// A leaf's number.
pub(super) type LeafId = u32;

const ROOT: u32 = 0;

/// A branch splits on reaching this many children.
const FANOUT: usize = if cfg!(test) { 8 } else { 32 };

/// What a branch knows of the subtree under one of its slots.
#[derive(Clone, Copy, Debug)]
struct Child {
    node: u32,
    first_leaf: LeafId,
    first_score: f64,
    members: usize,
}

/// A node's place in its parent.
#[derive(Clone, Copy, Debug, Default)]
struct Link {
    parent: u32,
    slot: u32,
}

#[derive(Debug)]
struct Branch {
    /// Outside the root, never empty, and with a capacity of [`FANOUT`].
    children: Vec<Child>,
    link: Link,
    members: usize,
    holds_leaves: bool,
}

/// The leaves' order and sizes.
#[derive(Debug)]
pub(super) struct Directory {
    branches: Vec<Branch>,
    leaf_links: Vec<Link>,
}

impl Directory {
    pub fn new() -> Self {
        let link = Link::default();
        let root = Branch { children: Vec::new(), link, members: 0, holds_leaves: true };
        Self { branches: vec![root], leaf_links: Vec::new() }
    }

    #[inline]
    pub fn members(&self) -> usize {
        self.branch(ROOT).members
    }

    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.branches)
            + vec_bytes(&self.leaf_links)
            + vec_bytes(&self.branch(ROOT).children)
            + (self.branches.len() - 1) * size_class(FANOUT * size_of::<Child>())
    }

    /// The leaf that holds the member of `rank`, and the member's position in it.
    pub fn locate(&self, mut rank: usize) -> (LeafId, usize) {
        self.descend(|children| {
            let mut slot = 0;
            while rank >= children[slot].members {
                rank -= children[slot].members;
                slot += 1;
            }
            (slot, rank)
        })
    }

    /// The last leaf that starts before `cut`, or else the first. There must be a leaf.
    #[inline]
    pub fn search<'n>(&self, cut: Cut<'_>, first_name: impl Fn(LeafId) -> &'n [u8]) -> LeafId {
        let precedes =
            |child: &Child| cut.follows(child.first_score, || first_name(child.first_leaf));
        self.descend(|children| (children[1..].partition_point(precedes), ())).0
    }

    /// How many members come before `leaf`.
    pub fn rank_of(&self, leaf: LeafId) -> usize {
        let (mut link, mut rank) = (self.leaf_links[leaf as usize], 0);
        loop {
            let branch = self.branch(link.parent);
            rank += count_members(&branch.children[..link.slot as usize]);
            if link.parent == ROOT {
                return rank;
            }
            link = branch.link;
        }
    }

    /// Records what `leaf` holds now.
    pub fn update_leaf(&mut self, leaf: LeafId, members: usize, first_score: f64) {
        let child = Child { node: leaf, first_leaf: leaf, first_score, members };
        self.propagate(self.leaf_links[leaf as usize], child);
    }

    /// Adds a leaf with the next free number, after `previous` or else before all others.
    pub fn add_leaf(&mut self, previous: Option<LeafId>, members: usize, first_score: f64) {
        let link = match previous {
            Some(leaf) => self.leaf_links[leaf as usize].next(),
            None => {
                let first = self.branch(ROOT).children.first();
                first.map_or(Link::default(), |child| self.leaf_links[child.first_leaf as usize])
            }
        };
        let leaf = self.leaf_links.len() as LeafId;
        grow(&mut self.leaf_links, 1);
        self.leaf_links.push(link);
        self.add_child(link, Child { node: leaf, first_leaf: leaf, first_score, members });
    }

    /// Removes `leaf`, whose number goes to the highest-numbered one.
    pub fn remove_leaf(&mut self, leaf: LeafId) {
        let mut freed = Vec::new();
        self.remove_child(self.leaf_links[leaf as usize], &mut freed);
        // From the top, so that no branch is renumbered while it waits here.
        freed.sort_unstable();
        freed.into_iter().rev().for_each(|id| self.free_branch(id));

        self.leaf_links.swap_remove(leaf as usize);
        shrink(&mut self.leaf_links);
        shrink(&mut self.branch_mut(ROOT).children);
        if let Some(&link) = self.leaf_links.get(leaf as usize) {
            let moved = self.branch(link.parent).children[link.slot as usize];
            self.update_leaf(leaf, moved.members, moved.first_score);
        }
    }

    /// Goes down through the slots that `choose` picks, and passes on its last result.
    #[inline]
    fn descend<T>(&self, mut choose: impl FnMut(&[Child]) -> (usize, T)) -> (LeafId, T) {
        let mut branch = self.branch(ROOT);
        loop {
            let (slot, result) = choose(&branch.children);
            let node = branch.children[slot].node;
            if branch.holds_leaves {
                return (node, result);
            }
            branch = self.branch(node);
        }
    }

    /// Writes `child` at `link`, and brings every branch above it up to date.
    fn propagate(&mut self, mut link: Link, mut child: Child) {
        loop {
            let branch = self.branch_mut(link.parent);
            let old = std::mem::replace(&mut branch.children[link.slot as usize], child);
            branch.members = branch.members + child.members - old.members;
            if link.parent == ROOT {
                return;
            }
            (link, child) = (branch.link, branch.summary(link.parent));
        }
    }

    /// Mends the links from below and the summaries above, after a branch's children changed.
    fn refresh(&mut self, id: u32) {
        self.adopt_children(id);
        if id != ROOT {
            let branch = self.branch(id);
            self.propagate(branch.link, branch.summary(id));
        }
    }

    fn adopt_children(&mut self, id: u32) {
        for slot in 0..self.branch(id).children.len() {
            let link = Link { parent: id, slot: slot as u32 };
            let branch = self.branch(id);
            let node = branch.children[slot].node;
            if branch.holds_leaves {
                self.leaf_links[node as usize] = link;
            } else {
                self.branch_mut(node).link = link;
            }
        }
        let branch = self.branch_mut(id);
        branch.members = count_members(&branch.children);
    }

    fn add_child(&mut self, link: Link, child: Child) {
        let id = link.parent;
        let children = &mut self.branch_mut(id).children;
        grow(children, 1);
        children.insert(link.slot as usize, child);
        if children.len() < FANOUT {
            return self.refresh(id);
        }
        let right = self.split_off(id, FANOUT / 2);
        if id == ROOT {
            let left = self.split_off(ROOT, 0);
            let root = self.branch_mut(ROOT);
            root.children.extend([left, right]);
            root.holds_leaves = false;
            self.refresh(ROOT);
        } else {
            self.refresh(id);
            self.add_child(self.branch(id).link.next(), right);
        }
    }

    /// Moves a branch's children from `slot` on to a new branch, which has no parent yet.
    fn split_off(&mut self, from: u32, slot: usize) -> Child {
        let source = self.branch_mut(from);
        let mut children = Vec::with_capacity(FANOUT);
        children.extend(source.children.drain(slot..));
        let (holds_leaves, id) = (source.holds_leaves, self.branches.len() as u32);
        grow(&mut self.branches, 1);
        self.branches.push(Branch { children, link: Link::default(), members: 0, holds_leaves });
        self.adopt_children(id);
        self.branch(id).summary(id)
    }

    /// Removes the child at `link`. Branches that leave the tree as a result join `freed`.
    fn remove_child(&mut self, link: Link, freed: &mut Vec<u32>) {
        let id = link.parent;
        self.branch_mut(id).children.remove(link.slot as usize);
        if id == ROOT {
            return self.collapse_root(freed);
        }
        if let Some((left, right)) = self.merge_with_sibling(id) {
            self.refresh(left);
            freed.push(right);
            self.remove_child(self.branch(right).link, freed);
        } else if self.branch(id).children.is_empty() {
            freed.push(id);
            self.remove_child(self.branch(id).link, freed);
        } else {
            self.refresh(id);
        }
    }

    /// Moves the children of two neighbours, one of them `id`, to the left one if that is left
    /// with room to spare. Returns the two.
    fn merge_with_sibling(&mut self, id: u32) -> Option<(u32, u32)> {
        let Link { parent, slot } = self.branch(id).link;
        let siblings = &self.branch(parent).children[(slot as usize).saturating_sub(1)..];
        let size = |id| self.branch(id).children.len();
        let (left, right) = (siblings.windows(2).take(2))
            .map(|pair| (pair[0].node, pair[1].node))
            .filter(|&(left, right)| left == id || right == id)
            .find(|&(left, right)| size(left) + size(right) <= FANOUT * 3 / 4)?;
        let moved = std::mem::take(&mut self.branch_mut(right).children);
        self.branch_mut(left).children.extend(moved);
        Some((left, right))
    }

    fn collapse_root(&mut self, freed: &mut Vec<u32>) {
        while let Branch { children, holds_leaves: false, .. } = self.branch(ROOT)
            && let [Child { node, .. }] = children[..]
        {
            self.branches.swap(ROOT as usize, node as usize);
            freed.push(node);
        }
        self.refresh(ROOT);
    }

    /// Drops a branch that has left the tree. Its number goes to the highest-numbered one.
    fn free_branch(&mut self, id: u32) {
        self.branches.swap_remove(id as usize);
        shrink(&mut self.branches);
        if (id as usize) < self.branches.len() {
            self.refresh(id);
        }
    }

    #[inline]
    fn branch(&self, id: u32) -> &Branch {
        &self.branches[id as usize]
    }

    fn branch_mut(&mut self, id: u32) -> &mut Branch {
        &mut self.branches[id as usize]
    }
}

impl Branch {
    fn summary(&self, id: u32) -> Child {
        Child { node: id, members: self.members, ..self.children[0] }
    }
}

impl Link {
    fn next(self) -> Self {
        Self { slot: self.slot + 1, ..self }
    }
}

fn count_members(children: &[Child]) -> usize {
    children.iter().map(|child| child.members).sum()
}

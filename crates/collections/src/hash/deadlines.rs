//! A hash's field deadlines, earliest first.
//!
//! They are kept sorted in short leaves, so a change moves a few kilobytes at most, and finding
//! what is due reads nothing that is not.

use crate::heap::vec_bytes;
use crate::table::hash_member;

/// A full leaf is cut in two.
const LEAF_MAX_ITEMS: usize = 256;

/// When a field expires. The field is named by its hash, which is enough to find it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Due {
    pub deadline_ms: u64,
    pub hash: u64,
}

/// Sorted latest first, so that expiry takes from the end.
#[derive(Default)]
pub(super) struct Deadlines {
    /// None is empty.
    leaves: Vec<Vec<Due>>,
    /// The sum over all leaves.
    leaf_bytes: usize,
    /// That of the earliest, if there are leaves. Every command asks, and they are two loads away.
    earliest_ms: u64,
}

impl Clone for Deadlines {
    fn clone(&self) -> Self {
        let leaves = self.leaves.clone();
        Self { leaf_bytes: leaves.iter().map(vec_bytes).sum(), leaves, ..*self }
    }
}

impl Deadlines {
    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.leaves) + self.leaf_bytes
    }

    pub fn earliest(&self) -> Option<Due> {
        self.leaves.last()?.last().copied()
    }

    pub fn earliest_ms(&self) -> Option<u64> {
        (!self.leaves.is_empty()).then_some(self.earliest_ms)
    }

    /// Notes that the deadline of `field` has gone from `old_ms` to `new_ms`.
    pub fn change(&mut self, field: &[u8], old_ms: Option<u64>, new_ms: Option<u64>) {
        let hash = hash_member(field);
        // Adding first keeps the only leaf alive when the only deadline moves.
        if let Some(deadline_ms) = new_ms {
            self.insert(Due { deadline_ms, hash });
        }
        if let Some(deadline_ms) = old_ms {
            self.remove(Due { deadline_ms, hash });
        }
        self.note_earliest();
    }

    pub fn pop_earliest(&mut self) {
        if let Some(last) = self.leaves.len().checked_sub(1) {
            self.leaves[last].pop();
            self.tidy(last);
            self.note_earliest();
        }
    }

    fn note_earliest(&mut self) {
        self.earliest_ms = self.earliest().map_or(0, |due| due.deadline_ms);
    }

    fn insert(&mut self, due: Due) {
        if self.leaves.is_empty() {
            self.leaves = vec![Vec::new()];
        }
        let mut number = self.leaf_of(due);
        if self.leaves[number].len() == LEAF_MAX_ITEMS {
            let earlier = self.leaves[number].split_off(LEAF_MAX_ITEMS / 2);
            self.leaf_bytes += vec_bytes(&earlier);
            self.leaves.insert(number + 1, earlier);
            number = self.leaf_of(due);
        }
        self.edit(number, |leaf| leaf.insert(leaf.partition_point(|&other| other > due), due));
    }

    fn remove(&mut self, due: Due) {
        let number = self.leaf_of(due);
        let leaf = &mut self.leaves[number];
        let removed = leaf.remove(leaf.partition_point(|&other| other > due));
        debug_assert_eq!(removed, due);
        self.tidy(number);
    }

    /// The first leaf that reaches down to `due`, or else the last.
    fn leaf_of(&self, due: Due) -> usize {
        self.leaves[..self.leaves.len() - 1].partition_point(|leaf| leaf[leaf.len() - 1] > due)
    }

    /// Gives back what a leaf no longer needs after a removal.
    fn tidy(&mut self, number: usize) {
        let leaf = &self.leaves[number];
        if leaf.is_empty() {
            self.leaf_bytes -= vec_bytes(&self.leaves.remove(number));
            if self.leaves.len() <= self.leaves.capacity() / 4 {
                self.leaves.shrink_to_fit();
            }
        } else if leaf.len() < leaf.capacity() / 4 {
            self.edit(number, |leaf| leaf.shrink_to(leaf.capacity() / 2));
        }
    }

    fn edit(&mut self, number: usize, write: impl FnOnce(&mut Vec<Due>)) {
        let leaf = &mut self.leaves[number];
        self.leaf_bytes -= vec_bytes(leaf);
        write(leaf);
        self.leaf_bytes += vec_bytes(leaf);
    }
}

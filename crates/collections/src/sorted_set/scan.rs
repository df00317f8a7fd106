//! Walking a sorted set in steps, between which it may change.
//!
//! Scores move members around, so the walk follows hashes: those of the index, or else the tags.
//! A cursor says which. A walk by tag starts over if the set has gained an index, and a walk by
//! index ends in one step if it has lost it, so every walk ends and misses no lasting member.

use super::index::Index;
use super::{LargeSortedSet, Scored};

/// Cursors below this are tags. The others are this plus a hash.
const TAGS: u64 = 256;

/// See [`super::SortedSetView::scan`].
pub(super) fn step<'a>(
    set: &'a LargeSortedSet,
    cursor: u64,
    count: usize,
    visit: impl FnMut(Scored<'a>),
) -> u64 {
    match set.index() {
        Some(index) => u32::try_from(cursor.saturating_sub(TAGS))
            .map_or(0, |from| by_index(set, index, from, count, visit)),
        None if cursor < TAGS => by_tag(set, cursor, count, visit),
        None => by_tag(set, 0, usize::MAX, visit),
    }
}

fn by_tag<'a>(
    set: &'a LargeSortedSet,
    from: u64,
    count: usize,
    mut visit: impl FnMut(Scored<'a>),
) -> u64 {
    let len = set.len().max(1) as u64;
    let tags = from..from + ((count as u64).clamp(1, len) * TAGS).div_ceil(len);
    for block in set.blocks() {
        for (at, &tag) in block.tags().iter().enumerate() {
            if tags.contains(&u64::from(tag)) {
                visit(block.get(at));
            }
        }
    }
    if tags.end < TAGS { tags.end } else { 0 }
}

fn by_index<'a>(
    set: &'a LargeSortedSet,
    index: &Index,
    from: u32,
    count: usize,
    mut visit: impl FnMut(Scored<'a>),
) -> u64 {
    let mut previous = None;
    for (visited, (hash, _)) in index.ascending(from).enumerate() {
        if previous.replace(hash) == Some(hash) {
            continue;
        }
        if visited >= count.max(1) {
            return TAGS + u64::from(hash);
        }
        for (nth, leaf) in index.leaves(hash).enumerate() {
            // Members that share both a hash and a leaf were all visited the first time.
            if nth > 0 && index.leaves(hash).take(nth).any(|earlier| earlier == leaf) {
                continue;
            }
            let (block, tag) = (set.block(leaf), hash as u8);
            let members = block.tagged(tag).map(|at| block.get(at));
            members.filter(|(name, _)| index.hash(name, tag) == hash).for_each(&mut visit);
        }
    }
    0
}

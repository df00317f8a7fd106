//! The scripts that a node knows by their digests.
//!
//! A program that puts its values into the text of each `EVAL` would fill any cache, so only a few
//! hundred such scripts stay. Those from `SCRIPT LOAD` go only when there is no room for them.
//! Within each kind the oldest goes first, but one that has run again lately gets a second chance.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{BASE_WEIGHT, MAX_TOTAL_WEIGHT, Scripting, Source};

/// As on Valkey.
pub(super) const MAX_EVALUATED: usize = 500;

/// A script's SHA-1, in lowercase hexadecimal.
pub(super) type Digest = [u8; 40];

/// The digest that an argument spells, in either case.
#[inline]
pub(super) fn parse_digest(argument: &[u8]) -> Option<Digest> {
    Digest::try_from(argument).ok().map(|digest| digest.map(|digit| digit.to_ascii_lowercase()))
}

#[derive(Default)]
pub(super) struct Cache {
    sources: HashMap<Digest, Arc<Source>>,
    evaluated: VecDeque<Digest>,
    loaded: VecDeque<Digest>,
    weight: usize,
}

impl Cache {
    /// The number of scripts, and the bytes of their text.
    pub fn size(&self) -> (usize, usize) {
        (self.sources.len(), self.weight - self.sources.len() * BASE_WEIGHT)
    }

    /// Takes out a script, unless there is room for one more of `weight`.
    fn shed(&mut self, weight: usize) -> Option<Arc<Source>> {
        if self.evaluated.len() < MAX_EVALUATED && self.weight + weight <= MAX_TOTAL_WEIGHT {
            return None;
        }
        let queue = if self.evaluated.is_empty() { &mut self.loaded } else { &mut self.evaluated };
        for _ in 0..queue.len() {
            if !self.sources[&queue[0]].is_used.swap(false, Ordering::Relaxed) {
                break;
            }
            queue.rotate_left(1);
        }
        let source = self.sources.remove(&queue.pop_front()?)?;
        self.weight -= source.weight();
        Some(source)
    }
}

impl Scripting {
    pub(super) fn script(&self, digest: &Digest) -> Option<Arc<Source>> {
        self.cache.lock().sources.get(digest).cloned()
    }

    /// Adds a script that has compiled, unless it is there already.
    pub(super) fn add_script(&self, digest: Digest, source: Source) -> Arc<Source> {
        let mut cache = self.cache.lock();
        if let Some(known) = cache.sources.get(&digest) {
            return Arc::clone(known);
        }
        while let Some(shed) = cache.shed(source.weight()) {
            self.retire(&shed);
        }
        let source = Arc::new(source);
        cache.weight += source.weight();
        cache.sources.insert(digest, Arc::clone(&source));
        cache.evaluated.push_back(digest);
        source
    }

    /// Marks a script as one from `SCRIPT LOAD`.
    pub(super) fn keep_script(&self, digest: &Digest) {
        let mut cache = self.cache.lock();
        if let Some(position) = cache.evaluated.iter().rposition(|other| other == digest) {
            cache.evaluated.remove(position);
            cache.loaded.push_back(*digest);
        }
    }

    pub(super) fn flush_scripts(&self) {
        let mut cache = self.cache.lock();
        std::mem::take(&mut *cache).sources.values().for_each(|source| self.retire(source));
    }
}

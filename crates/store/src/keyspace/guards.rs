//! The locks that a keyspace holds, in the order of their shards.

use std::ops::{Index, IndexMut};

use parking_lot::MutexGuard;

use crate::shard::Shard;

/// Most commands hold one shard, which takes no allocation.
#[derive(Default)]
pub(super) struct Guards<'a> {
    first: Option<MutexGuard<'a, Shard>>,
    others: Vec<MutexGuard<'a, Shard>>,
}

impl<'a> Guards<'a> {
    #[inline]
    pub fn push(&mut self, guard: MutexGuard<'a, Shard>) {
        match self.first {
            None => self.first = Some(guard),
            Some(_) => self.others.push(guard),
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.first = None;
        self.others.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Shard> {
        self.first.iter().chain(&self.others).map(|guard| &**guard)
    }

    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Shard> {
        self.first.iter_mut().chain(&mut self.others).map(|guard| &mut **guard)
    }
}

impl Index<usize> for Guards<'_> {
    type Output = Shard;

    #[inline(always)]
    fn index(&self, rank: usize) -> &Shard {
        match &self.first {
            Some(first) if rank == 0 => first,
            _ => &self.others[rank.wrapping_sub(1)],
        }
    }
}

impl IndexMut<usize> for Guards<'_> {
    #[inline(always)]
    fn index_mut(&mut self, rank: usize) -> &mut Shard {
        match &mut self.first {
            Some(first) if rank == 0 => first,
            _ => &mut self.others[rank.wrapping_sub(1)],
        }
    }
}

//! An ordered map from IDs, for pending lists.
//!
//! IDs nearly always arrive in order and leave from the front. Sorted blocks then fill completely,
//! where a B-tree's nodes would stay half empty.

use std::collections::VecDeque;

use super::Id;

const BLOCK_ITEMS: usize = 64;

type Block<V> = Vec<(Id, V)>;

#[derive(Clone, Debug)]
pub(super) struct IdMap<V> {
    /// None is empty.
    blocks: VecDeque<Block<V>>,
    len: usize,
    /// The sum of the blocks' capacities.
    capacity: usize,
}

impl<V> IdMap<V> {
    pub fn new() -> Self {
        Self { blocks: VecDeque::new(), len: 0, capacity: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn heap_bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<Block<V>>() + self.capacity * size_of::<(Id, V)>()
    }

    pub fn recount(&mut self) {
        self.capacity = self.blocks.iter().map(Vec::capacity).sum();
    }

    pub fn get(&self, id: Id) -> Option<&V> {
        let (block, index) = self.search(id).ok()?;
        Some(&self.blocks[block][index].1)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut V> {
        let (block, index) = self.search(id).ok()?;
        Some(&mut self.blocks[block][index].1)
    }

    pub fn last_id(&self) -> Option<Id> {
        Some(self.blocks.back()?.last()?.0)
    }

    /// The items from `start` on.
    pub fn iter_from(&self, start: Id) -> impl Iterator<Item = &(Id, V)> + Clone {
        let (Ok((block, index)) | Err((block, index))) = self.search(start);
        let first = self.blocks.get(block).map_or(&[][..], |items| &items[index..]);
        first.iter().chain(self.blocks.iter().skip(block + 1).flatten())
    }

    /// Returns the value that was there before.
    pub fn insert(&mut self, id: Id, value: V) -> Option<V> {
        let (block, index) = match self.search(id) {
            Ok((block, index)) => {
                return Some(std::mem::replace(&mut self.blocks[block][index].1, value));
            }
            Err(place) => self.make_room(place),
        };
        self.edit(block, |items| items.insert(index, (id, value)));
        self.len += 1;
        None
    }

    pub fn remove(&mut self, id: Id) -> Option<V> {
        let (block, index) = self.search(id).ok()?;
        let (_, value) = self.edit(block, |items| {
            let item = items.remove(index);
            if items.is_empty() || items.len() < items.capacity() / 4 {
                items.shrink_to(items.len() * 2);
            }
            item
        });
        self.len -= 1;
        if self.blocks[block].is_empty() {
            self.blocks.remove(block);
            if self.blocks.len() < self.blocks.capacity() / 8 {
                self.blocks.shrink_to(self.blocks.len() * 2);
            }
        }
        Some(value)
    }

    /// The block and index at which `id` is, or at which it belongs.
    fn search(&self, id: Id) -> Result<(usize, usize), (usize, usize)> {
        let Some(tail) = self.blocks.back() else { return Err((0, 0)) };
        let is_before = |items: &Block<V>| items[items.len() - 1].0 < id;
        if is_before(tail) {
            return Err((self.blocks.len() - 1, tail.len()));
        }
        let is_in_front = !is_before(&self.blocks[0]);
        let block = if is_in_front { 0 } else { self.blocks.partition_point(is_before) };
        let found = self.blocks[block].binary_search_by_key(&id, |item| item.0);
        found.map(|index| (block, index)).map_err(|index| (block, index))
    }

    /// Where an item for this place goes, once its block is there and not full.
    fn make_room(&mut self, (block, index): (usize, usize)) -> (usize, usize) {
        if self.blocks.is_empty() {
            self.blocks.push_back(Vec::new());
        }
        if self.blocks[block].len() < BLOCK_ITEMS {
            return (block, index);
        }
        let split = if index == BLOCK_ITEMS { BLOCK_ITEMS } else { BLOCK_ITEMS / 2 };
        let mut upper = Vec::with_capacity(BLOCK_ITEMS);
        upper.extend(self.blocks[block].drain(split..));
        self.capacity += upper.capacity();
        self.blocks.insert(block + 1, upper);
        if index < split { (block, index) } else { (block + 1, index - split) }
    }

    fn edit<R>(&mut self, block: usize, change: impl FnOnce(&mut Block<V>) -> R) -> R {
        let items = &mut self.blocks[block];
        self.capacity -= items.capacity();
        let result = change(items);
        self.capacity += items.capacity();
        result
    }
}

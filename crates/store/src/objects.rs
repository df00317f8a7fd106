//! The values that are kept beside their entries, by number.

use std::ops::Index;

use slab::Slab;

use crate::value::Object;

/// The objects lie in pages, so that growing never moves more than this many.
const PAGE_OBJECTS: usize = 1024;

/// An empty page keeps room for this many, since each edit takes its object out for a moment.
const SPARE_OBJECTS: usize = 16;

#[derive(Default)]
pub(crate) struct Objects {
    pages: Vec<Slab<Object>>,
    pages_with_room: Vec<usize>,
    bytes: usize,
    /// How many are such that using them may take long.
    slow: usize,
}

impl Objects {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn has_slow(&self) -> bool {
        self.slow > 0
    }

    /// Stores an object that takes `bytes`, and returns its number.
    #[inline]
    pub fn insert(&mut self, object: Object, bytes: usize) -> usize {
        self.bytes += bytes;
        self.slow += usize::from(object.may_be_slow(bytes));
        let number = self.pages_with_room.last().copied().unwrap_or_else(|| self.add_page());
        let page = &mut self.pages[number];
        let index = page.insert(object);
        if page.len() == PAGE_OBJECTS {
            self.pages_with_room.pop();
        }
        number * PAGE_OBJECTS + index
    }

    #[inline]
    pub fn remove(&mut self, number: usize) -> Object {
        let page = &mut self.pages[number / PAGE_OBJECTS];
        if page.len() == PAGE_OBJECTS {
            self.pages_with_room.push(number / PAGE_OBJECTS);
        }
        let object = page.remove(number % PAGE_OBJECTS);
        if page.is_empty() && page.capacity() > SPARE_OBJECTS {
            *page = Slab::new();
        }
        let bytes = object.heap_bytes();
        self.bytes -= bytes;
        self.slow -= usize::from(object.may_be_slow(bytes));
        object
    }

    #[cold]
    fn add_page(&mut self) -> usize {
        self.pages_with_room.push(self.pages.len());
        self.pages.push(Slab::new());
        self.pages.len() - 1
    }
}

impl Index<usize> for Objects {
    type Output = Object;

    #[inline]
    fn index(&self, number: usize) -> &Object {
        &self.pages[number / PAGE_OBJECTS][number % PAGE_OBJECTS]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shared;

    #[test]
    fn objects_keep_their_numbers_and_freed_ones_are_used_again() {
        let (mut objects, mut numbers) = (Objects::default(), Vec::new());
        let mut rng = fastrand::Rng::with_seed(1);
        for step in 0..20_000_u32 {
            if numbers.len() < 3 * PAGE_OBJECTS && rng.u8(..4) > 0 || numbers.is_empty() {
                let object = Object::Text(Shared::new(step.to_le_bytes().into()));
                let bytes = object.heap_bytes();
                numbers.push((objects.insert(object, bytes), step));
            } else {
                let (number, step) = numbers.swap_remove(rng.usize(..numbers.len()));
                let object = objects.remove(number);
                assert!(matches!(object, Object::Text(text) if *text == step.to_le_bytes()));
            }
        }
        assert_eq!(objects.pages.len(), 3);
    }
}

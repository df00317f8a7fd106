//! A chunk's index, which leads from a member's hash to its record.
//!
//! ```text
//! cell   | tag: the hash's low 15 bits | the record's offset: 17 bits |
//! ```
//!
//! Cells stay sorted by tag, with gaps. Each sits at its *home*, which is its tag scaled to the
//! index's size, or as soon after it as the order allows. So a search ends at the first larger tag
//! even when the index is nearly full, the index can have any size, resizing needs no member's
//! hash, and a scan can resume from a tag.

use crate::cache::prefetch_item;
use crate::heap::{size_class, vec_bytes};

pub(super) const TAG_BITS: u32 = 15;
const OFFSET_BITS: u32 = u32::BITS - TAG_BITS;

/// Every offset is below this.
pub(super) const OFFSET_LIMIT: usize = (1 << OFFSET_BITS) - 1;

/// A tag and an offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell(u32);

impl Cell {
    /// Sorts after every cell in use, which ends a search.
    const EMPTY: Self = Self(u32::MAX);

    #[inline]
    pub fn new(hash: u64, offset: usize) -> Self {
        debug_assert!(offset < OFFSET_LIMIT);
        Self((hash as u32) << OFFSET_BITS | offset as u32)
    }

    #[inline]
    pub fn tag(self) -> u32 {
        self.0 >> OFFSET_BITS
    }

    #[inline]
    pub fn offset(self) -> usize {
        self.0 as usize & OFFSET_LIMIT
    }
}

#[derive(Clone, Default)]
pub(super) struct Index {
    /// One for each home, then any that were pushed past the last home.
    cells: Vec<Cell>,
    homes: u32,
    len: u32,
}

impl Index {
    /// The smallest index for `len` cells, holding those of `sorted`.
    pub fn new(len: usize, sorted: impl Iterator<Item = Cell>) -> Self {
        // At most 7 homes in 8 are taken, and a short tail takes what is pushed past the last.
        let fewest_homes = (len * 8).div_ceil(7);
        let tail = fewest_homes / 32 + 3;
        let capacity = size_class((fewest_homes + tail) * size_of::<Cell>()) / size_of::<Cell>();
        let homes = (capacity - tail) as u32;
        let mut index = Self { cells: vec![Cell::EMPTY; capacity], homes, len: 0 };
        let mut free = 0;
        for cell in sorted {
            let position = index.home(cell).max(free);
            index.put(position, cell);
            free = position + 1;
        }
        index
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Every position is below this.
    #[inline]
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.cells)
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<Cell> {
        self.cells.get(position).copied().filter(|&cell| cell != Cell::EMPTY)
    }

    /// The position of the first cell whose tag is at least that of `hash`, or of a gap before it.
    #[inline]
    pub fn seek(&self, hash: u64) -> usize {
        let first = Cell::new(hash, 0);
        let mut position = self.home(first);
        while self.cells.get(position).is_some_and(|&cell| cell < first) {
            position += 1;
        }
        position
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        prefetch_item(&self.cells, self.home(Cell::new(hash, 0)));
    }

    /// The cells from `position` on, in order.
    pub fn cells_from(&self, position: usize) -> impl Iterator<Item = Cell> {
        self.cells[position..].iter().copied().filter(|&cell| cell != Cell::EMPTY)
    }

    pub fn insert(&mut self, hash: u64, offset: usize) {
        if (self.len + 1) * 8 > self.homes * 7 {
            *self = Self::new(self.len() + 1, self.cells_from(0));
        }
        let mut position = self.seek(hash);
        let mut carried = Cell::new(hash, offset);
        for cell in self.cells[position..].iter_mut().take_while(|cell| **cell != Cell::EMPTY) {
            std::mem::swap(cell, &mut carried);
            position += 1;
        }
        self.put(position, carried);
    }

    pub fn remove(&mut self, mut position: usize) {
        while let Some(next) = self.get(position + 1).filter(|&next| self.home(next) <= position) {
            self.cells[position] = next;
            position += 1;
        }
        self.cells[position] = Cell::EMPTY;
        self.len -= 1;
    }

    /// Points the cell at `position` to another offset.
    pub fn repoint(&mut self, position: usize, offset: usize) {
        self.cells[position] = Cell::new(self.cells[position].tag().into(), offset);
    }

    /// Adds `distance` to every offset above `offset`.
    pub fn shift_after(&mut self, offset: usize, distance: i32) {
        for cell in &mut self.cells {
            let moved = (*cell != Cell::EMPTY) & (cell.offset() as u32 > offset as u32);
            cell.0 = cell.0.wrapping_add_signed(if moved { distance } else { 0 });
        }
    }

    #[inline]
    fn home(&self, cell: Cell) -> usize {
        ((cell.tag() * self.homes) >> TAG_BITS) as usize
    }

    /// Fills the gap at `position`, which may be just past the end.
    fn put(&mut self, position: usize, cell: Cell) {
        if position == self.cells.len() {
            self.cells.reserve_exact(1);
            self.cells.push(Cell::EMPTY);
        }
        self.cells[position] = cell;
        self.len += 1;
    }
}

//! Packs blocks of any size into pages, and compacts the pages.
//!
//! A block goes into a hole of its own size class if there is one, and else at the end of the open
//! page. Under steady churn holes are refilled as fast as they appear, and nothing moves. Holes
//! that stay (after mass deletion, or as sizes drift) are reclaimed by moving the live blocks out
//! of the sparsest page and freeing it.
//!
//! ```text
//! hole:  │ 0 │ class: 2 │ previous: 5 │ next: 5 │ …
//! ```
//!
//! A live block never starts with a zero byte, and its owner can tell its length.

use slab::Slab;

use hotslot_collections::cache::prefetch;

use crate::bytes::{read, write};
use crate::frames::{FRAME_BYTES, PageBytes};

const MIN_PAGE_BYTES: usize = 4 * 1024;
const MAX_PAGE_BYTES: usize = FRAME_BYTES;
const OFFSET_BITS: u32 = MAX_PAGE_BYTES.ilog2();

/// A longer block gets a page to itself.
const MAX_PACKED_BYTES: usize = MAX_PAGE_BYTES / 4;

/// Up to here every length is a class. Beyond, there are 32 classes to each doubling.
const EXACT_BYTES: usize = 128;
const CLASS_BITS: u32 = 5;

const HOLE: u8 = 0;
const CLASS_AT: usize = 1;
const PREVIOUS_AT: usize = 3;
const NEXT_AT: usize = 8;
const MIN_BLOCK_BYTES: usize = 13;

/// How many pages are compared to find a sparse one.
const PAGES_COMPARED: usize = 64;

/// The page and offset of a block. Never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(u64);

impl Handle {
    /// Enough for 128 GiB in one heap.
    pub const BITS: u32 = 37;
    const NONE: Self = Self(0);

    #[inline]
    pub fn from_bits(word: u64) -> Self {
        Self(word & ((1 << Self::BITS) - 1))
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    fn new(page: usize, offset: usize) -> Self {
        let bits = ((page as u64 + 1) << OFFSET_BITS) | offset as u64;
        assert!(bits >> Self::BITS == 0, "a shard outgrew its address space");
        Self(bits)
    }

    #[inline]
    fn page(self) -> usize {
        ((self.0 >> OFFSET_BITS) as usize).wrapping_sub(1)
    }

    #[inline]
    fn offset(self) -> usize {
        self.0 as usize % MAX_PAGE_BYTES
    }
}

/// The bytes that a block of `len` takes.
#[inline]
pub(crate) fn block_bytes(len: usize) -> usize {
    match len {
        ..=EXACT_BYTES => len.max(MIN_BLOCK_BYTES),
        _ if len > MAX_PACKED_BYTES => len,
        _ => ((len - 1) | ((1 << ((len - 1).ilog2() - CLASS_BITS)) - 1)) + 1,
    }
}

#[inline]
fn class_of(block_bytes: usize) -> usize {
    if block_bytes <= EXACT_BYTES {
        return block_bytes;
    }
    let step = (block_bytes - 1).ilog2() - CLASS_BITS;
    ((step as usize + 1) << CLASS_BITS) + (block_bytes >> step)
}

fn class_bytes(class: usize) -> usize {
    if class <= EXACT_BYTES {
        return class;
    }
    let step = ((class - 1) >> CLASS_BITS) - 2;
    (class - ((step + 1) << CLASS_BITS)) << step
}

struct Page {
    bytes: PageBytes,
    /// Blocks and holes end here. The rest has never been touched, so it is not resident.
    used: usize,
    live: usize,
}

#[derive(Default)]
pub(crate) struct Heap {
    pages: Slab<Page>,
    open: Option<usize>,
    /// The first hole of each class. A first hole's `previous` is not kept up.
    holes: Vec<Handle>,
    live_bytes: usize,
    hole_bytes: usize,
    /// The bytes of holes that writers owe for growing the heap while it had many.
    debt: isize,
    next_compared: usize,
}

impl Heap {
    pub fn live_bytes(&self) -> usize {
        self.live_bytes
    }

    pub fn hole_bytes(&self) -> usize {
        self.hole_bytes
    }

    /// The block at `handle`, and whatever follows it in its page.
    #[inline]
    pub fn block(&self, handle: Handle) -> &[u8] {
        &self.pages[handle.page()].bytes[handle.offset()..]
    }

    #[inline]
    pub fn block_mut(&mut self, handle: Handle) -> &mut [u8] {
        &mut self.pages[handle.page()].bytes[handle.offset()..]
    }

    /// Prefetches the cache lines at some offsets into a block.
    #[inline]
    pub fn prefetch<const N: usize>(&self, handle: Handle, offsets: [usize; N]) {
        let start = self.block(handle).as_ptr();
        offsets.into_iter().for_each(|offset| prefetch(start.wrapping_add(offset)));
    }

    /// A block of `len` bytes, with any contents.
    #[inline]
    pub fn allocate(&mut self, len: usize) -> Handle {
        let size = block_bytes(len);
        let handle = if size > MAX_PACKED_BYTES {
            Handle::new(self.pages.insert(Page::new(size, size)), 0)
        } else {
            self.take_hole(size).unwrap_or_else(|| self.append(size))
        };
        self.pages[handle.page()].live += size;
        self.live_bytes += size;
        handle
    }

    /// Frees a block that was allocated with this `len`.
    #[inline]
    pub fn free(&mut self, handle: Handle, len: usize) {
        let size = block_bytes(len);
        self.live_bytes -= size;
        if size > MAX_PACKED_BYTES {
            self.pages.remove(handle.page());
            return;
        }
        self.pages[handle.page()].live -= size;
        self.hole_bytes += size;
        let class = class_of(size);
        if self.holes.len() <= class {
            self.holes.resize(class + 1, Handle::NONE);
        }
        let next = std::mem::replace(&mut self.holes[class], handle);
        let hole = self.block_mut(handle);
        hole[0] = HOLE;
        write::<2>(hole, CLASS_AT, class as u64);
        write::<5>(hole, NEXT_AT, next.0);
        self.link(next, PREVIOUS_AT, handle);
    }

    /// Whether there are enough holes to be worth an idle moment: 3%.
    pub fn is_loose(&self) -> bool {
        self.hole_bytes > self.live_bytes / 32 + MIN_PAGE_BYTES
    }

    /// Whether the heap has grown although 6% of it is holes. Writers then compact it themselves,
    /// two bytes for each that they add, so that no load can outrun compaction.
    #[inline]
    pub fn is_bloating(&self) -> bool {
        self.debt > 0
    }

    /// Frees a sparse page, and returns the old and new handle of each block that it held.
    pub fn compact(&mut self, len_of: impl Fn(&[u8]) -> usize) -> Vec<(Handle, Handle)> {
        let debt = std::mem::take(&mut self.debt);
        let Some(page) = self.sparse_page() else { return Vec::new() };
        self.open = self.open.filter(|&open| open != page);
        let blocks = self.unlink_holes(page, len_of);
        let bytes = std::mem::replace(&mut self.pages[page].bytes, PageBytes::new(0));
        let moves = blocks.into_iter().map(|(old, size)| {
            let new = self.allocate(size);
            self.block_mut(new)[..size].copy_from_slice(&bytes[old.offset()..][..size]);
            (old, new)
        });
        let moves = moves.collect();
        let Page { used, live, .. } = self.pages.remove(page);
        self.live_bytes -= live;
        self.debt = if debt > 0 { debt - (used - live) as isize } else { debt };
        moves
    }

    #[inline]
    fn take_hole(&mut self, size: usize) -> Option<Handle> {
        let class = class_of(size);
        let hole = *self.holes.get(class).filter(|&&hole| hole != Handle::NONE)?;
        self.holes[class] = Handle(read::<5>(self.block(hole), NEXT_AT));
        self.hole_bytes -= size;
        Some(hole)
    }

    #[inline]
    fn append(&mut self, size: usize) -> Handle {
        if self.hole_bytes > self.live_bytes / 16 + 4 * MIN_PAGE_BYTES {
            self.debt += 2 * size as isize;
        }
        let fits = |&open: &usize| self.pages[open].used + size <= self.pages[open].bytes.len();
        let open = self.open.filter(fits).unwrap_or_else(|| self.open_page(size));
        let page = &mut self.pages[open];
        page.used += size;
        Handle::new(open, page.used - size)
    }

    /// Pages grow with the heap, so that a small cache stays small.
    #[cold]
    fn open_page(&mut self, size: usize) -> usize {
        let wanted = (self.live_bytes / 4).max(size * 4).next_power_of_two();
        let page = Page::new(wanted.clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES), 0);
        *self.open.insert(self.pages.insert(page))
    }

    #[inline]
    fn link(&mut self, hole: Handle, field: usize, to: Handle) {
        if hole != Handle::NONE {
            write::<5>(self.block_mut(hole), field, to.0);
        }
    }

    fn sparse_page(&mut self) -> Option<usize> {
        let (start, end) = (self.next_compared, self.pages.capacity());
        let pages = (start..end).chain(0..start).filter_map(|id| Some((id, self.pages.get(id)?)));
        let with_holes = pages.filter(|(_, page)| page.live < page.used).take(PAGES_COMPARED);
        let (sparsest, _) = with_holes
            .inspect(|(id, _)| self.next_compared = id + 1)
            .min_by_key(|(_, page)| page.live * 1024 / page.used)?;
        Some(sparsest)
    }

    /// Takes a page's holes out of their lists, and returns its live blocks with their sizes.
    fn unlink_holes(
        &mut self,
        page: usize,
        len_of: impl Fn(&[u8]) -> usize,
    ) -> Vec<(Handle, usize)> {
        let mut live = Vec::new();
        let mut offset = 0;
        while offset < self.pages[page].used {
            let handle = Handle::new(page, offset);
            let block = self.block(handle);
            offset += if block[0] == HOLE {
                self.unlink(handle)
            } else {
                let size = block_bytes(len_of(block));
                live.push((handle, size));
                size
            };
        }
        live
    }

    fn unlink(&mut self, handle: Handle) -> usize {
        let hole = self.block(handle);
        let class = read::<2>(hole, CLASS_AT) as usize;
        let [previous, next] = [PREVIOUS_AT, NEXT_AT].map(|field| Handle(read::<5>(hole, field)));
        if self.holes[class] == handle {
            self.holes[class] = next;
        } else {
            self.link(previous, NEXT_AT, next);
            self.link(next, PREVIOUS_AT, previous);
        }
        self.hole_bytes -= class_bytes(class);
        class_bytes(class)
    }
}

impl Page {
    fn new(capacity: usize, used: usize) -> Self {
        Self { bytes: PageBytes::new(capacity), used, live: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_wastes_at_most_a_thirty_second_and_names_one_size() {
        for len in MIN_BLOCK_BYTES..=MAX_PACKED_BYTES {
            let size = block_bytes(len);
            assert!((len..=len + len / 32).contains(&size), "{len} takes {size}");
            assert_eq!(block_bytes(size), size);
            assert_eq!(class_bytes(class_of(size)), size);
        }
    }

    #[test]
    fn a_hole_is_refilled_before_the_heap_grows() {
        let mut heap = Heap::default();
        let [first, _] = [(); 2].map(|()| heap.allocate(300));
        heap.free(first, 300);
        assert_eq!(heap.allocate(299), first);
        assert_eq!(heap.hole_bytes(), 0);
    }
}

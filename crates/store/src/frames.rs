//! The memory of heap pages, on huge pages where that wastes nothing.
//!
//! A lookup in a large cache misses the TLB twice. A huge page avoids that, unless a hypervisor
//! backs it with small ones, but it is resident whole. So a heap's full-sized pages are *frames*,
//! eight to a 2 MiB *chunk*, and a chunk becomes a huge page only once all its frames have been
//! filled. A frame that is freed goes back to the system, which splits its chunk again. Both happen
//! in the background, and the addresses are kept for reuse.

#![allow(unsafe_code, reason = "the allocator has no say over huge pages")]

use std::alloc::{Layout, handle_alloc_error};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use parking_lot::Mutex;

use crate::background;

pub(crate) const FRAME_BYTES: usize = 256 * 1024;
const CHUNK_BYTES: usize = 2 * 1024 * 1024;

/// How many addresses are mapped at a time.
const REGION_BYTES: usize = 32 * CHUNK_BYTES;

/// So many freed frames stay resident, since compaction takes a frame for each that it frees.
const SPARE_FRAMES: usize = 2;

const _: () = assert!(CHUNK_BYTES / FRAME_BYTES == u8::BITS as usize);

/// Frames and chunks go by their addresses. A frame that is not in use is in one of the free lists,
/// or on its way from the one to the other.
struct Pool {
    /// Free and not resident. The lowest is used first, which fills whole chunks.
    released: BTreeSet<usize>,
    /// Free and still resident.
    spare: Vec<usize>,
    /// For each chunk, a bit for each frame that has been filled.
    filled: BTreeMap<usize, u8>,
}

static POOL: Mutex<Pool> =
    Mutex::new(Pool { released: BTreeSet::new(), spare: Vec::new(), filled: BTreeMap::new() });

/// Initialised bytes with one owner: a frame if they have a frame's size, and else a box.
pub(crate) struct PageBytes(NonNull<[u8]>);

// SAFETY: it owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for PageBytes {}

impl PageBytes {
    /// `len` bytes with any contents.
    pub fn new(len: usize) -> Self {
        if len != FRAME_BYTES {
            return Self(NonNull::from(Box::leak(vec![0; len].into_boxed_slice())));
        }
        let start = NonNull::new(ptr::with_exposed_provenance_mut(POOL.lock().take()));
        Self(NonNull::slice_from_raw_parts(start.expect("no mapping is at zero"), len))
    }

    /// Notes that little more of it could become resident.
    pub fn mark_filled(&self) {
        if let Some(frame) = self.frame()
            && POOL.lock().set_filled(frame, true)
        {
            background::run(move || collapse(chunk_of(frame)));
        }
    }

    fn frame(&self) -> Option<usize> {
        (self.0.len() == FRAME_BYTES).then(|| self.0.addr().get())
    }
}

impl Deref for PageBytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, and this is their only owner until it is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for PageBytes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for PageBytes {
    fn drop(&mut self) {
        let Some(frame) = self.frame() else {
            // SAFETY: `new` leaked it from a box.
            return drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        };
        let mut pool = POOL.lock();
        pool.set_filled(frame, false);
        pool.spare.push(frame);
        let is_first_surplus = pool.spare.len() == SPARE_FRAMES + 1;
        drop(pool);
        if is_first_surplus {
            background::run(release_surplus);
        }
    }
}

impl Pool {
    fn take(&mut self) -> usize {
        loop {
            match self.spare.pop().or_else(|| self.released.pop_first()) {
                Some(frame) => return frame,
                None => self.released.extend(map_region().step_by(FRAME_BYTES)),
            }
        }
    }

    /// Returns whether the frame's whole chunk is filled now.
    fn set_filled(&mut self, frame: usize, is_filled: bool) -> bool {
        let bit = 1 << (frame % CHUNK_BYTES / FRAME_BYTES);
        let frames = self.filled.entry(chunk_of(frame)).or_default();
        *frames = if is_filled { *frames | bit } else { *frames & !bit };
        *frames == u8::MAX
    }
}

fn chunk_of(frame: usize) -> usize {
    frame - frame % CHUNK_BYTES
}

/// Maps whole chunks of zeros, none of which is resident. They are never unmapped.
fn map_region() -> std::ops::Range<usize> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: an anonymous mapping at an address of the kernel's choice overlaps nothing.
    let start =
        unsafe { libc::mmap(ptr::null_mut(), REGION_BYTES + CHUNK_BYTES, access, kind, -1, 0) };
    if start == libc::MAP_FAILED {
        handle_alloc_error(Layout::new::<[u8; REGION_BYTES]>());
    }
    let first = start.expose_provenance().next_multiple_of(CHUNK_BYTES);
    set_huge(first, REGION_BYTES, false);
    first..first + REGION_BYTES
}

fn collapse(chunk: usize) {
    let is_still_filled = POOL.lock().filled.get(&chunk) == Some(&u8::MAX);
    if is_still_filled {
        set_huge(chunk, CHUNK_BYTES, true);
    }
}

fn release_surplus() {
    let take_surplus = || {
        let spare = &mut POOL.lock().spare;
        (spare.len() > SPARE_FRAMES).then(|| spare.swap_remove(0))
    };
    while let Some(frame) = take_surplus() {
        // Else the kernel would fill the chunk up again by itself.
        set_huge(chunk_of(frame), CHUNK_BYTES, false);
        let start = ptr::with_exposed_provenance_mut(frame);
        // SAFETY: the frame has no owner and is in neither list, so nobody can see it turn to zeros.
        unsafe { libc::madvise(start, FRAME_BYTES, libc::MADV_DONTNEED) };
        POOL.lock().released.insert(frame);
    }
}

/// A kernel that cannot follow the advice ignores it, which costs only speed.
#[cfg(target_os = "linux")]
fn set_huge(start: usize, len: usize, is_huge: bool) {
    /// Linux 6.1's, which makes the huge page at once and not within minutes. musl lacks the name.
    const MADV_COLLAPSE: libc::c_int = 25;
    let advice: &[_] =
        if is_huge { &[libc::MADV_HUGEPAGE, MADV_COLLAPSE] } else { &[libc::MADV_NOHUGEPAGE] };
    for &advice in advice {
        // SAFETY: the range is mapped, and none of this advice changes what it holds.
        unsafe { libc::madvise(ptr::with_exposed_provenance_mut(start), len, advice) };
    }
}

#[cfg(not(target_os = "linux"))]
fn set_huge(_start: usize, _len: usize, _is_huge: bool) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_keep_their_bytes_while_others_are_collapsed_and_released() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pages: Vec<(u8, PageBytes)> = Vec::new();
        for step in 0..600 {
            if pages.is_empty() || rng.usize(..600) > step {
                let mut page = PageBytes::new(if rng.u8(..10) == 0 { 4096 } else { FRAME_BYTES });
                page.fill(step as u8);
                page.mark_filled();
                pages.push((step as u8, page));
            } else {
                let (byte, page) = pages.swap_remove(rng.usize(..pages.len()));
                assert!(page.iter().step_by(1024).all(|&found| found == byte));
            }
        }
    }
}

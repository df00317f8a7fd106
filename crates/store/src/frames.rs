//! The memory of heap pages.
//!
//! A heap's full-sized pages are *frames*, mapped here rather than taken from the allocator, so that
//! just what is written is resident. A frame that is freed goes back to the system in the
//! background, and its addresses are kept for reuse.
//!
//! Frames stay off huge pages. One that is made on first touch is resident whole, and one that is
//! made later stops the core for milliseconds while the kernel copies it.

#![allow(unsafe_code, reason = "the allocator has no say over what is resident")]

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use parking_lot::Mutex;

use crate::background;

pub(crate) const FRAME_BYTES: usize = 256 * 1024;

/// How many addresses are mapped at a time.
const REGION_BYTES: usize = 256 * FRAME_BYTES;

/// So many freed frames stay resident, since compaction takes a frame for each that it frees.
const SPARE_FRAMES: usize = 2;

/// Frames go by their addresses. One that is not in use is in one of these lists, or on its way
/// from the one to the other.
struct Pool {
    /// Free and still resident.
    spare: Vec<usize>,
    /// Free and not resident.
    released: Vec<usize>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { spare: Vec::new(), released: Vec::new() });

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
            match self.spare.pop().or_else(|| self.released.pop()) {
                Some(frame) => return frame,
                None => self.released.extend(map_region().step_by(FRAME_BYTES)),
            }
        }
    }
}

/// Maps frames of zeros, none of which is resident. They are never unmapped.
fn map_region() -> std::ops::Range<usize> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: an anonymous mapping at an address of the kernel's choice overlaps nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), REGION_BYTES, access, kind, -1, 0) };
    if start == libc::MAP_FAILED {
        handle_alloc_error(Layout::new::<[u8; REGION_BYTES]>());
    }
    // SAFETY: the range is mapped, and this advice does not change what it holds.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::madvise(start, REGION_BYTES, libc::MADV_NOHUGEPAGE);
    }
    let first = start.expose_provenance();
    first..first + REGION_BYTES
}

fn release_surplus() {
    let take_surplus = || {
        let spare = &mut POOL.lock().spare;
        (spare.len() > SPARE_FRAMES).then(|| spare.swap_remove(0))
    };
    while let Some(frame) = take_surplus() {
        let start = ptr::with_exposed_provenance_mut(frame);
        // SAFETY: the frame has no owner and is in neither list, so nobody can see it turn to zeros.
        unsafe { libc::madvise(start, FRAME_BYTES, libc::MADV_DONTNEED) };
        POOL.lock().released.push(frame);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_keep_their_bytes_while_others_are_released() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pages: Vec<(u8, PageBytes)> = Vec::new();
        for step in 0..600 {
            if pages.is_empty() || rng.usize(..600) > step {
                let mut page = PageBytes::new(if rng.u8(..10) == 0 { 4096 } else { FRAME_BYTES });
                page.fill(step as u8);
                pages.push((step as u8, page));
            } else {
                let (byte, page) = pages.swap_remove(rng.usize(..pages.len()));
                assert!(page.iter().step_by(1024).all(|&found| found == byte));
            }
        }
    }
}

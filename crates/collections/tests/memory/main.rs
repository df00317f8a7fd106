//! The bytes that collections take, by the allocator's own count.

mod hash_and_set;
mod list_and_sorted_set;

use hotslot_collections::{Collection, Form, Large};
use tikv_jemalloc_ctl::thread::{allocatedp, deallocatedp};

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// What this thread has allocated and not freed, counted from an arbitrary start.
#[expect(unsafe_code, reason = "jemalloc gives a thread's counters only as pointers")]
fn held_bytes() -> u64 {
    let (allocated, freed) = (allocatedp::read().unwrap(), deallocatedp::read().unwrap());
    // SAFETY: the counters are this thread's own, and it is still running.
    unsafe { allocated.get().wrapping_sub(freed.get()) }
}

/// Checks that `large` reports what dropping it frees, and returns that.
fn true_bytes(large: Box<dyn Large>) -> usize {
    let (reported, before) = (large.heap_bytes(), held_bytes());
    drop(large);
    assert_eq!(reported as u64, before.wrapping_sub(held_bytes()));
    reported
}

fn bytes_per_member<C: Collection>(collection: C, len: usize) -> f64 {
    let bytes = match collection.close() {
        Form::Packed(packed) => packed.len(),
        Form::Large(large) => true_bytes(large),
    };
    bytes as f64 / len as f64
}

fn digits(number: usize, len: usize) -> Vec<u8> {
    format!("x{number:0>width$}", width = len - 1).into_bytes()
}

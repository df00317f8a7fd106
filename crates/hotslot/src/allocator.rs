//! jemalloc, tuned to give freed memory back soon.

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Free pages return to the system within about a second. Without the background thread, which
/// jemalloc has only on Linux, an idle node would keep them. A thread caches only small freed
/// blocks, because a growing collection leaves megabytes of larger ones behind in the classes that
/// it passes through. `_RJEM_MALLOC_CONF` overrides this.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "jemalloc takes its options from a symbol")]
// SAFETY: jemalloc declares this symbol as a weak `const char *` for the program to define, and a
// reference to the first byte of a C string has that layout.
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &u8 = &c"background_thread:true,max_background_threads:1,\
    dirty_decay_ms:100,muzzy_decay_ms:0,cache_oblivious:false,\
    tcache_max:4096,tcache_nslots_small_min:4,tcache_nslots_small_max:16"
    .to_bytes_with_nul()[0];

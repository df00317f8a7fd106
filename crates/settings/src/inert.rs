//! Redis's tuning settings that mean nothing here. Tools and settings files expect to find them.

use crate::declare::declare;
use crate::memory::Memory;
use crate::syntax::{Integer, Syntax, YesNo};

const NATURAL: Integer = Integer(0, i64::MAX);
const SIGNED: Integer = Integer(i32::MIN as i64, i32::MAX as i64);

declare! {
    /// Settings that are accepted and remembered for `CONFIG GET`, and have no effect.
    pub struct Inert {}
    in Settings.inert, with pub(crate) fields;

    "hz" => hz: u64 = "10", Changeable, NATURAL;
    "dynamic-hz" => dynamic_hz: bool = "yes", Changeable, YesNo;
    "io-threads" => io_threads: u64 = "1", Changeable, NATURAL;
    "io-threads-do-reads" => io_threads_do_reads: bool = "no", Changeable, YesNo;
    "activerehashing" => activerehashing: bool = "yes", Changeable, YesNo;
    "active-expire-effort" => active_expire_effort: u64 = "1", Changeable, NATURAL;
    "activedefrag" => activedefrag: bool = "no", Changeable, YesNo;
    "active-defrag-ignore-bytes" =>
        active_defrag_ignore_bytes: usize = "100mb", Changeable, Memory(0);
    "active-defrag-threshold-lower" =>
        active_defrag_threshold_lower: u64 = "10", Changeable, NATURAL;
    "active-defrag-threshold-upper" =>
        active_defrag_threshold_upper: u64 = "100", Changeable, NATURAL;
    "active-defrag-cycle-min" => active_defrag_cycle_min: u64 = "1", Changeable, NATURAL;
    "active-defrag-cycle-max" => active_defrag_cycle_max: u64 = "25", Changeable, NATURAL;
    "active-defrag-max-scan-fields" =>
        active_defrag_max_scan_fields: u64 = "1000", Changeable, NATURAL;
    "jemalloc-bg-thread" => jemalloc_bg_thread: bool = "yes", Changeable, YesNo;
    "lazyfree-lazy-eviction" => lazyfree_lazy_eviction: bool = "yes", Changeable, YesNo;
    "lazyfree-lazy-expire" => lazyfree_lazy_expire: bool = "yes", Changeable, YesNo;
    "lazyfree-lazy-server-del" => lazyfree_lazy_server_del: bool = "yes", Changeable, YesNo;
    "lazyfree-lazy-user-del" => lazyfree_lazy_user_del: bool = "yes", Changeable, YesNo;
    "lazyfree-lazy-user-flush" => lazyfree_lazy_user_flush: bool = "yes", Changeable, YesNo;
    "maxmemory-samples" => maxmemory_samples: u64 = "5", Changeable, NATURAL;
    "maxmemory-eviction-tenacity" => maxmemory_eviction_tenacity: u64 = "10", Changeable, NATURAL;
    "lfu-log-factor" => lfu_log_factor: u64 = "10", Changeable, NATURAL;
    "lfu-decay-time" => lfu_decay_time: u64 = "1", Changeable, NATURAL;
    "hash-max-listpack-entries" | "hash-max-ziplist-entries" =>
        hash_max_listpack_entries: u64 = "512", Changeable, NATURAL;
    "hash-max-listpack-value" | "hash-max-ziplist-value" =>
        hash_max_listpack_value: usize = "64", Changeable, Memory(0);
    "list-max-listpack-size" | "list-max-ziplist-size" =>
        list_max_listpack_size: i64 = "-2", Changeable, SIGNED;
    "list-compress-depth" => list_compress_depth: u64 = "0", Changeable, NATURAL;
    "set-max-intset-entries" => set_max_intset_entries: u64 = "512", Changeable, NATURAL;
    "set-max-listpack-entries" => set_max_listpack_entries: u64 = "128", Changeable, NATURAL;
    "set-max-listpack-value" => set_max_listpack_value: u64 = "64", Changeable, NATURAL;
    "zset-max-listpack-entries" | "zset-max-ziplist-entries" =>
        zset_max_listpack_entries: u64 = "128", Changeable, NATURAL;
    "zset-max-listpack-value" | "zset-max-ziplist-value" =>
        zset_max_listpack_value: usize = "64", Changeable, Memory(0);
    "hll-sparse-max-bytes" => hll_sparse_max_bytes: usize = "3000", Changeable, Memory(0);
    "stream-node-max-bytes" => stream_node_max_bytes: usize = "4096", Changeable, Memory(0);
    "stream-node-max-entries" => stream_node_max_entries: u64 = "100", Changeable, NATURAL;
}

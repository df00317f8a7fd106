//! INFO. Every field is measured; what hotslot does not have is left out.

use std::fmt::Display;
use std::io::Write;

use hotslot_store::DATABASES;

use crate::engine::{Activity, Audience, Modes};
use crate::engine::{CommandStats, Histogram, Port, Tally};
use crate::families::connection::REDIS_VERSION;
use crate::prelude::*;
use crate::table::TABLE;

pub(super) const COMMANDS: &[Command] = &[Command::new("info", -1, info)
    .scope(Scope::Node)
    .acl(Acl::DANGEROUS)
    .spread(Spread::Primaries, Merge::Special)
    .doc("[section [section ...]]", "Returns facts and counts about this node.")];

/// A section's title, whether it is shown by default, and its writer.
type Section = (&'static str, bool, fn(&Context<'_>, &mut Fields));

const SECTIONS: &[Section] = &[
    ("Server", true, server),
    ("Clients", true, clients),
    ("Memory", true, memory),
    ("Persistence", true, persistence),
    ("Stats", true, stats),
    ("Replication", true, replication),
    ("CPU", true, cpu),
    ("Commandstats", false, commandstats),
    ("Errorstats", true, errorstats),
    ("Latencystats", false, latencystats),
    ("Cluster", true, cluster),
    ("Keyspace", true, keyspace),
];

#[derive(Default)]
struct Fields(Vec<u8>);

impl Fields {
    fn add(&mut self, name: impl Display, value: impl Display) {
        let _ = write!(self.0, "{name}:{value}\r\n");
    }

    fn add_bytes(&mut self, name: &str, bytes: usize) {
        self.add(name, bytes);
        self.add(format_args!("{name}_human"), human_bytes(bytes));
    }
}

pub(super) fn human_bytes(bytes: usize) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes}B"),
        power => {
            let unit = char::from(b"KMGTPE"[power as usize - 1]);
            format!("{:.2}{unit}", bytes as f64 / 1024_f64.powi(power as i32))
        }
    }
}

fn info(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let asks = |name: &str| args[1..].iter().any(|arg| arg.eq_ignore_ascii_case(name.as_bytes()));
    let (all, default) = (asks("all") || asks("everything"), args.len() == 1 || asks("default"));
    let mut fields = Fields::default();
    for &(title, is_default, write) in SECTIONS {
        if all || default && is_default || asks(title) {
            let gap = if fields.0.is_empty() { "" } else { "\r\n" };
            let _ = write!(fields.0, "{gap}# {title}\r\n");
            write(cx, &mut fields);
        }
    }
    cx.out.verbatim(b"txt", fields.0);
    Ok(())
}

fn server(cx: &Context<'_>, fields: &mut Fields) {
    let uptime_s = cx.now_ms().saturating_sub(cx.server.started_ms) / 1000;
    fields.add("redis_version", REDIS_VERSION);
    fields.add("hotslot_version", env!("CARGO_PKG_VERSION"));
    fields.add("redis_mode", cx.session.client.port.mode());
    fields.add("os", format_args!("{} {}", std::env::consts::OS, std::env::consts::ARCH));
    fields.add("arch_bits", usize::BITS);
    fields.add("process_id", std::process::id());
    fields.add("run_id", &cx.server.run_id);
    fields.add("tcp_port", cx.session.client.local_address.port());
    fields.add("server_time_usec", cx.server.host.now().as_micros());
    fields.add("uptime_in_seconds", uptime_s);
    fields.add("uptime_in_days", uptime_s / (24 * 60 * 60));
    fields.add("threads", cx.settings.threads);
    fields.add("shards", cx.server.store().shard_count());
}

fn clients(cx: &Context<'_>, fields: &mut Fields) {
    fields.add("connected_clients", cx.server.clients.len());
    fields.add("maxclients", cx.settings.maxclients);
    let count = |test: fn(&Activity) -> bool| {
        cx.server.clients.iter().filter(|client| test(&client.activity)).count()
    };
    fields.add("blocked_clients", count(Activity::is_blocked));
    fields.add("tracking_clients", count(|it| it.modes().contains(Modes::TRACKING)));
    fields.add("pubsub_clients", count(|it| it.modes().contains(Modes::SUBSCRIBED)));
    fields.add("watching_clients", count(|it| it.watched_keys.get() > 0));
    fields.add("total_watched_keys", cx.server.observers.watches.keys());
    fields.add("total_blocking_keys", cx.server.observers.blocked.keys());
}

fn memory(cx: &Context<'_>, fields: &mut Fields) {
    let memory = cx.keyspace.memory();
    let used_bytes = memory.used();
    fields.add_bytes("used_memory", used_bytes);
    fields.add_bytes("used_memory_peak", cx.server.store().peak_bytes().max(used_bytes));
    fields.add("used_memory_dataset", memory.entries);
    fields.add("used_memory_overhead", memory.tables + memory.ghosts);
    fields.add_bytes("maxmemory", cx.settings.maxmemory_bytes as usize);
    fields.add("maxmemory_policy", cx.settings.maxmemory_policy);
    let scripts = cx.server.scripting.census();
    fields.add_bytes("used_memory_scripts", scripts.source_bytes);
    fields.add("number_of_cached_scripts", scripts.cached);
    fields.add("number_of_functions", scripts.functions);
    fields.add("number_of_libraries", scripts.libraries);
    fields.add("mem_holes", memory.holes);
    fields.add("mem_clients_normal", cx.server.client_memory.bytes());
    if let Some(usage) = cx.server.host.usage() {
        let ratio = usage.resident_bytes as f64 / used_bytes.max(1) as f64;
        fields.add_bytes("used_memory_rss", usage.resident_bytes);
        fields.add("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
        fields.add("mem_fragmentation_bytes", usage.resident_bytes.saturating_sub(used_bytes));
    }
}

fn persistence(cx: &Context<'_>, fields: &mut Fields) {
    fields.add("loading", 0);
    fields.add("rdb_changes_since_last_save", cx.keyspace.stats().changes);
    fields.add("aof_enabled", 0);
}

fn stats(cx: &Context<'_>, fields: &mut Fields) {
    let (server, store) = (cx.server, cx.keyspace.stats());
    let [commands, input_bytes, output_bytes] = server.rates.lock().per_second;
    fields.add("total_connections_received", server.total(|core| &core.connections));
    fields.add("total_commands_processed", server.total_calls());
    fields.add("instantaneous_ops_per_sec", commands.round());
    fields.add("total_net_input_bytes", server.total(|core| &core.input_bytes));
    fields.add("total_net_output_bytes", server.total(|core| &core.output_bytes));
    fields.add("instantaneous_input_kbps", format_args!("{:.2}", input_bytes / 1024.0));
    fields.add("instantaneous_output_kbps", format_args!("{:.2}", output_bytes / 1024.0));
    fields.add("rejected_connections", server.total(|core| &core.rejected_connections));
    fields.add("expired_keys", store.expired_keys);
    fields.add("expired_subkeys", store.expired_fields);
    fields.add("evicted_keys", store.evicted_keys);
    fields.add("keyspace_hits", store.hits);
    fields.add("keyspace_misses", store.misses);
    let (channels, tracking) = (&server.observers.channels, &server.observers.tracking);
    fields.add("pubsub_channels", channels.count(Audience::Channel));
    fields.add("pubsub_patterns", channels.count(Audience::Pattern));
    fields.add("pubsubshard_channels", channels.count(Audience::ShardChannel));
    fields.add("tracking_total_keys", tracking.keys());
    fields.add("tracking_total_prefixes", tracking.prefixes());
    fields.add("total_error_replies", server.errors().values().sum::<u64>());
}

fn replication(_: &Context<'_>, fields: &mut Fields) {
    fields.add("role", "master");
    fields.add("connected_slaves", 0);
}

fn cpu(cx: &Context<'_>, fields: &mut Fields) {
    if let Some(usage) = cx.server.host.usage() {
        fields.add("used_cpu_sys", format_args!("{:.6}", usage.system_cpu.as_secs_f64()));
        fields.add("used_cpu_user", format_args!("{:.6}", usage.user_cpu.as_secs_f64()));
    }
}

fn commandstats(cx: &Context<'_>, fields: &mut Fields) {
    for command in TABLE.all() {
        let total = |tally: fn(&CommandStats) -> &Tally| {
            cx.server.total(|core| tally(&core.commands[command.id]))
        };
        let (calls, rejected) = (total(|it| &it.calls), total(|it| &it.rejected));
        if calls + rejected > 0 {
            let (duration_ns, failed) = (total(|it| &it.duration_ns), total(|it| &it.failed));
            let (all_us, each_us) =
                (duration_ns / 1000, duration_ns as f64 / 1e3 / calls.max(1) as f64);
            let counts = format!(
                "calls={calls},usec={all_us},usec_per_call={each_us:.2},\
                 rejected_calls={rejected},failed_calls={failed}"
            );
            fields.add(format_args!("cmdstat_{}", command.name), counts);
        }
    }
}

fn errorstats(cx: &Context<'_>, fields: &mut Fields) {
    for (code, count) in cx.server.errors() {
        // A script can put any bytes in a code, and these would pass for INFO's own syntax.
        let tame = |&byte: &u8| if b"#:\r\n".contains(&byte) { b'_' } else { byte };
        fields.0.extend(b"errorstat_".iter().chain(&code).map(tame));
        fields.add("", format_args!("count={count}"));
    }
}

fn latencystats(cx: &Context<'_>, fields: &mut Fields) {
    for command in TABLE.all().iter().filter(|_| cx.settings.latency_tracking) {
        let buckets = cx.server.latencies(command.id);
        let calls: u64 = buckets.iter().sum();
        let show = |&percent: &f64| {
            let (rank, mut seen) = (((calls as f64 * percent / 100.0).ceil() as u64).max(1), 0);
            let bucket = buckets.iter().position(|count| {
                seen += count;
                seen >= rank
            })?;
            Some(format!("p{percent}={:.3}", Histogram::highest_ns(bucket) as f64 / 1e3))
        };
        let shown: Vec<_> =
            cx.settings.latency_tracking_info_percentiles.iter().filter_map(show).collect();
        if !shown.is_empty() {
            fields.add(format_args!("latency_percentiles_usec_{}", command.name), shown.join(","));
        }
    }
}

fn cluster(cx: &Context<'_>, fields: &mut Fields) {
    fields.add("cluster_enabled", u8::from(cx.session.client.port != Port::Plain));
}

fn keyspace(cx: &Context<'_>, fields: &mut Fields) {
    for db in 0..DATABASES {
        let hotslot_store::DatabaseSize { keys, expiring, mean_ttl_ms, .. } = cx.keyspace.size(db);
        if keys > 0 {
            let sizes = format!("keys={keys},expires={expiring},avg_ttl={mean_ttl_ms}");
            fields.add(format_args!("db{db}"), sizes);
        }
    }
}

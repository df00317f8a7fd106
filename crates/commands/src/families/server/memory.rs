//! MEMORY: what the node's bytes go to.

use std::fmt::Write;

use hotslot_store::DATABASES;

use super::info::human_bytes;
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::container("memory", "Shows what the memory goes to."),
    Command::new("memory|usage", -3, usage)
        .reads(&[Keys::at(2, KeyUse::INSPECT)])
        .doc("key [SAMPLES count]", "Returns the bytes that a key takes, exactly and at once."),
    Command::new("memory|stats", 2, stats)
        .scope(Scope::Node)
        .spread(Spread::Primaries, Merge::Special)
        .doc("", "Breaks the memory down."),
    Command::new("memory|doctor", 2, doctor)
        .scope(Scope::Node)
        .spread(Spread::Primaries, Merge::Special)
        .doc("", "Describes the memory in words."),
    Command::new("memory|purge", 2, purge)
        .scope(Scope::Node)
        .flags(Flags::PAUSES)
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("", "Compacts away the holes that deleted entries left."),
];

/// What a process takes whatever it holds, and so is no sign of waste.
const BASE_BYTES: usize = 32 * 1024 * 1024;

fn usage(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let mut words = Words(&args[3..]);
    while let Some(keyword) = words.keyword() {
        if *keyword != *b"SAMPLES" || text::int(words.value()?)? < 0 {
            return Err(Error::SYNTAX);
        }
    }
    match cx.keyspace.current(args[2]) {
        Some(entry) => cx.out.count(entry.memory_bytes()),
        None => cx.out.null(),
    }
    Ok(())
}

fn stats(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let (memory, peak_bytes) = (cx.keyspace.memory(), cx.server.store().peak_bytes());
    let sizes = (0..DATABASES).map(|db| (db, cx.keyspace.size(db)));
    let sizes: Vec<_> = sizes.filter(|(_, size)| size.keys > 0).collect();
    let keys: usize = sizes.iter().map(|(_, size)| size.keys).sum();
    let used_bytes = memory.used();
    let mut counts = vec![
        ("peak.allocated", peak_bytes.max(used_bytes)),
        ("total.allocated", used_bytes),
        ("clients.normal", cx.server.client_memory.bytes()),
        ("overhead.total", memory.tables + memory.ghosts),
        ("overhead.ghosts", memory.ghosts),
        ("keys.count", keys),
        ("keys.bytes-per-key", used_bytes.checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", memory.entries),
        ("holes.bytes", memory.holes),
    ];
    let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
    let mut ratios = vec![
        ("dataset.percentage", 100.0 * share(memory.entries, used_bytes)),
        ("peak.percentage", 100.0 * share(used_bytes, peak_bytes.max(used_bytes))),
    ];
    if let Some(usage) = cx.server.host.usage() {
        counts.push(("fragmentation.bytes", usage.resident_bytes.saturating_sub(used_bytes)));
        ratios.push(("fragmentation", share(usage.resident_bytes, used_bytes)));
    }
    cx.out.map(counts.len() + ratios.len() + sizes.len());
    for (name, count) in counts {
        cx.out.bulk(name);
        cx.out.count(count);
    }
    for (name, ratio) in ratios {
        cx.out.bulk(name);
        cx.out.double(ratio);
    }
    for (db, size) in sizes {
        cx.out.bulk(format!("db.{db}"));
        cx.out.map(1);
        cx.out.bulk("overhead.hashtable.main");
        cx.out.count(size.table_bytes);
    }
    Ok(())
}

fn doctor(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let (memory, client_bytes) = (cx.keyspace.memory(), cx.server.client_memory.bytes());
    let used_bytes = memory.used();
    let resident_bytes = cx.server.host.usage().map_or(0, |usage| usage.resident_bytes);
    let unexplained = resident_bytes.saturating_sub(used_bytes + memory.holes + client_bytes);
    let findings = [
        (memory.holes, "is in holes that compaction has yet to reach. MEMORY PURGE hurries it."),
        (client_bytes, "is in clients' buffers. CLIENT LIST shows who reads slowly."),
        (unexplained, "is resident but holds no data. Freed memory goes back within seconds."),
    ];
    let mut text = format!("Data and tables take {}.\n", human_bytes(used_bytes));
    let is_notable = |&(bytes, _): &(usize, &str)| bytes > BASE_BYTES + used_bytes / 10;
    for (bytes, finding) in findings.into_iter().filter(is_notable) {
        let _ = writeln!(text, "{} {finding}", human_bytes(bytes));
    }
    if !findings.iter().any(is_notable) {
        text.push_str("Nothing is wasted to speak of.\n");
    }
    cx.out.verbatim(b"txt", text);
    Ok(())
}

fn purge(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    // Writers make new holes meanwhile, so it ends after about one round of the pages.
    let memory = cx.keyspace.memory();
    let most_pages = (memory.used() + memory.holes) / (16 * 1024) + 256;
    for _ in 0..most_pages {
        if !cx.keyspace.compact() {
            break;
        }
        cx.let_others_in();
    }
    cx.out.ok();
    Ok(())
}

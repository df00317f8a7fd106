//! LATENCY: each command's histogram, and the spikes past `latency-monitor-threshold`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::engine::Histogram;
use crate::prelude::*;
use crate::table::TABLE;

pub(super) const COMMANDS: &[Command] = &[
    Command::container("latency", "Shows how long commands take."),
    Command::new("latency|latest", 2, latest)
        .admin()
        .spread(Spread::Nodes, Merge::Special)
        .doc("", "Returns each event's last spike."),
    Command::new("latency|history", 3, history)
        .admin()
        .spread(Spread::Nodes, Merge::Special)
        .doc("event", "Returns an event's spikes."),
    Command::new("latency|graph", 3, graph)
        .admin()
        .spread(Spread::Nodes, Merge::Special)
        .doc("event", "Draws an event's spikes."),
    Command::new("latency|doctor", 2, doctor)
        .admin()
        .spread(Spread::Nodes, Merge::Special)
        .doc("", "Describes the spikes in words."),
    Command::new("latency|reset", -2, reset)
        .admin()
        .spread(Spread::Nodes, Merge::Sum)
        .doc("[event [event ...]]", "Forgets the spikes of some events, or of all."),
    Command::new("latency|histogram", -2, histogram)
        .admin()
        .spread(Spread::Nodes, Merge::Special)
        .doc("[command [command ...]]", "Returns the cumulative latencies of commands."),
];

const GRAPH_COLUMNS: u64 = 50;

fn latest(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let records = cx.server.slow.lock();
    cx.out.array(records.spikes.len());
    for (event, spikes) in &records.spikes {
        let (unix_s, latency_ms) = spikes.samples.back().copied().unwrap_or_default();
        cx.out.array(4);
        cx.out.bulk(event);
        [unix_s, latency_ms, spikes.worst_ms]
            .into_iter()
            .for_each(|number| cx.out.int(number as i64));
    }
    Ok(())
}

fn samples(cx: &Context<'_>, event: &[u8]) -> Vec<(u64, u64)> {
    let records = cx.server.slow.lock();
    let spikes = records.spikes.get(&*String::from_utf8_lossy(event));
    spikes.map(|spikes| spikes.samples.clone().into()).unwrap_or_default()
}

fn history(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let samples = samples(cx, args[2]);
    cx.out.array(samples.len());
    for (unix_s, latency_ms) in samples {
        cx.out.array(2);
        [unix_s, latency_ms].into_iter().for_each(|number| cx.out.int(number as i64));
    }
    Ok(())
}

fn graph(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let samples = samples(cx, args[2]);
    let worst_ms = samples.iter().map(|&(_, latency_ms)| latency_ms).max();
    let worst_ms = worst_ms
        .ok_or_else(|| Error::quoting("ERR No samples available for event '", args[2], "'"))?;
    let mut text = String::new();
    for (unix_s, latency_ms) in samples {
        let ago_s = (cx.now_ms() / 1000).saturating_sub(unix_s);
        let bar = "#".repeat((latency_ms * GRAPH_COLUMNS).div_ceil(worst_ms) as usize);
        let _ = writeln!(text, "{ago_s:>6} s ago {latency_ms:>6} ms {bar}");
    }
    cx.out.verbatim(b"txt", text);
    Ok(())
}

fn doctor(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let mut text = String::new();
    for (event, spikes) in &cx.server.slow.lock().spikes {
        let (seconds, worst_ms) = (spikes.samples.len(), spikes.worst_ms);
        let _ = writeln!(text, "{event}: spikes in {seconds} seconds, the worst {worst_ms} ms.");
    }
    text.push_str(match cx.settings.latency_monitor_threshold_ms {
        _ if !text.is_empty() => "SLOWLOG GET shows the commands behind them.\n",
        0 => "Nothing is recorded. Start with CONFIG SET latency-monitor-threshold <ms>.\n",
        _ => "No command has passed latency-monitor-threshold.\n",
    });
    cx.out.verbatim(b"txt", text);
    Ok(())
}

fn reset(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let is_named = |event: &str| args.len() == 2 || args[2..].contains(&event.as_bytes());
    let mut records = cx.server.slow.lock();
    cx.out.count(records.spikes.extract_if(.., |event, _| is_named(event)).count());
    Ok(())
}

fn histogram(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let is_wanted = |command: &&Command| {
        let names = [command.name, command.name.split('|').next().unwrap_or_default()];
        let is_named = |arg: &&[u8]| names.iter().any(|it| arg.eq_ignore_ascii_case(it.as_bytes()));
        args.len() == 2 || args[2..].iter().any(is_named)
    };
    let (mark, mut commands) = (cx.out.mark(), 0);
    for command in TABLE.all().iter().filter(is_wanted) {
        let (mut calls, mut cumulative) = (0, BTreeMap::new());
        let buckets = cx.server.latencies(command.id).into_iter().enumerate();
        for (bucket, count) in buckets.filter(|&(_, count)| count > 0) {
            calls += count as usize;
            cumulative
                .insert(Histogram::highest_ns(bucket).div_ceil(1000).next_power_of_two(), calls);
        }
        if calls > 0 {
            commands += 1;
            write_histogram(cx.out, command.name, calls, &cumulative);
        }
    }
    cx.out.insert(mark, |out| out.map(commands));
    Ok(())
}

fn write_histogram(out: &mut Reply, name: &str, calls: usize, cumulative: &BTreeMap<u64, usize>) {
    out.bulk(name);
    out.map(2);
    out.bulk("calls");
    out.count(calls);
    out.bulk("histogram_usec");
    out.map(cumulative.len());
    for (&up_to_us, &count) in cumulative {
        out.int(up_to_us as i64);
        out.count(count);
    }
}

//! Replays traces as a look-aside cache does: a GET, and after a miss a SET.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Filter, positive, seconds};
use crate::client::Client;
use crate::server::{Lab, Product};
use crate::table::{Better, Column, Figure, Table, Target};
use crate::tape::Tape;
use crate::template::{Point, Template, value};

#[derive(clap::Args)]
pub struct Options {
    /// A folder of `.txt.xz` traces, whose lines are `key-id value-bytes`
    #[arg(long, value_name = "DIR")]
    traces: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// The memory for data, as percentages of the bytes of a trace's distinct keys and values
    #[arg(long, default_value = "10,25,50", value_delimiter = ',', value_parser = positive)]
    sizes: Vec<usize>,
    /// Stop each trace after this many requests
    #[arg(long, value_name = "N", value_parser = positive)]
    requests: Option<usize>,
    /// Spread each replay over this many seconds. The peers' LRU clock ticks once a second, so a
    /// quick replay blunts it
    #[arg(long, default_value = "0", value_parser = seconds)]
    seconds: Duration,
    /// How many threads each server has
    #[arg(long, default_value = "1", value_parser = positive)]
    threads: usize,
    /// Give every key a TTL, which outlasts the replay
    #[arg(long)]
    ttl: bool,
}

const SET: &str = "SET key:<k10> <v> => +OK";
const SET_WITH_TTL: &str = "SET key:<k10> <v> EX 1000000 => +OK";
const KEY_BYTES: usize = 14;
/// Few enough that a SET comes soon after its miss, and that the peers' buffers stay small.
const GETS_PER_BATCH: usize = 32;

pub fn run(lab: &Lab, options: &Options) -> Result<()> {
    let contenders = contenders(lab);
    let column = |&(product, policy): &(Product, Option<&str>)| {
        policy.map_or(product.into(), |policy| Column::with(product, policy))
    };
    let columns: Vec<_> = contenders.iter().map(column).collect();
    let set = if options.ttl { SET_WITH_TTL } else { SET };
    let title = "Misses, % of requests (keys held at the end)";
    let mut table =
        Table::with_baselines(title, &columns, Better::Lower, vec![Some(Product::Valkey)]);
    for (name, path) in trace_files(&options.traces)? {
        if !options.filter.admits(&name) {
            continue;
        }
        let trace = read_trace(&path, options.requests).context(path.display().to_string())?;
        let distinct: HashMap<_, _> =
            trace.iter().map(|p| (p.key, KEY_BYTES + p.value_bytes)).collect();
        for percent in &options.sizes {
            let data_bytes = distinct.values().sum::<usize>() * percent / 100;
            let figures = contenders.iter().map(|&(product, policy)| {
                let server = lab.start(product, options.threads)?;
                let mut client = server.connect()?;
                limit(&mut client, policy, &trace, set, data_bytes)?;
                let misses = replay(&mut client, &trace, set, options.seconds)?;
                let note = Some(client.key_count()?.to_string());
                Ok(Figure { value: misses as f64 / trace.len() as f64 * 100.0, note })
            });
            let label = format!("{name} in {} KiB ({percent}%)", data_bytes >> 10);
            table.row(&label, figures.collect(), Target::Ratio(1.0));
        }
    }
    table.mean_row(Target::Ratio(0.88));
    table.finish()
}

/// hotslot with its default policy, and each peer with LRU and with LFU.
fn contenders(lab: &Lab) -> Vec<(Product, Option<&'static str>)> {
    let policies = |product| match product {
        Product::Hotslot => vec![(product, None)],
        _ => vec![(product, Some("allkeys-lru")), (product, Some("allkeys-lfu"))],
    };
    lab.products().into_iter().flat_map(policies).collect()
}

fn trace_files(dir: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).context(dir.display().to_string())? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".txt.xz") {
            files.push((name.to_owned(), entry.path()));
        }
    }
    ensure!(!files.is_empty(), "{} has no .txt.xz files", dir.display());
    files.sort();
    Ok(files)
}

fn read_trace(path: &Path, requests: Option<usize>) -> Result<Vec<Point>> {
    let mut text = Vec::new();
    lzma_rs::xz_decompress(&mut BufReader::new(File::open(path)?), &mut text)?;
    let parse = |line: &str| {
        let (key, bytes) = line.split_once(' ')?;
        Some(Point { value_bytes: bytes.parse().ok()?, ..Point::key(key.parse().ok()?) })
    };
    let lines = str::from_utf8(&text)?.lines().zip(1..).take(requests.unwrap_or(usize::MAX));
    lines
        .map(|(line, n)| {
            parse(line).with_context(|| format!("line {n} is not `key-id value-bytes`"))
        })
        .collect()
}

/// Leaves `data_bytes` above what the empty server counts as used. The peers count buffers and
/// statistics that come with first use, so every command is used first.
fn limit(
    client: &mut Client,
    policy: Option<&str>,
    trace: &[Point],
    set: &str,
    data_bytes: usize,
) -> Result<()> {
    if let Some(policy) = policy {
        client.run(&format!("CONFIG SET maxmemory-policy {policy} => +OK"))?;
    }
    replay(client, &trace[..trace.len().min(4 * GETS_PER_BATCH)], set, Duration::ZERO)?;
    client.run("FLUSHALL SYNC => +OK")?;
    let empty_bytes = client.info(&["used_memory"])?;
    client.set_maxmemory(empty_bytes + data_bytes)
}

/// Counts the misses. The SETs for one batch's misses go out ahead of the next batch's GETs.
fn replay(client: &mut Client, trace: &[Point], set: &str, duration: Duration) -> Result<usize> {
    let mut get = Template::new("GET key:<k10> =>");
    let mut get_again = Template::new("GET key:<k10> => any");
    let mut set = Template::new(set);
    let (mut tape, mut misses, start) = (Tape::default(), 0, Instant::now());
    for (index, batch) in trace.chunks(GETS_PER_BATCH).enumerate() {
        let due = duration.mul_f64((index * GETS_PER_BATCH) as f64 / trace.len() as f64);
        thread::sleep(due.saturating_sub(start.elapsed()));
        batch.iter().for_each(|&point| get.append(&mut tape, &[point]));
        client.play(&mut tape)?;
        let mut missed = Vec::new();
        for &point in batch {
            match client.read_scalar()? {
                Some(found) => {
                    let mut expected = Vec::new();
                    value(&point, found.len(), &mut expected);
                    ensure!(found == expected, "key {} has a wrong value", point.key);
                }
                // Without pipelining, this request would have come after the SET, and hit.
                None if missed.contains(&point.key) => get_again.append(&mut tape, &[point]),
                None => {
                    missed.push(point.key);
                    set.append(&mut tape, &[point]);
                }
            }
        }
        misses += missed.len();
    }
    client.play(&mut tape)?;
    Ok(misses)
}

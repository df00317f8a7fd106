//! Resident memory: per item, after deletes, and under churn.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::{Filter, Scale, on_fresh_servers, seconds};
use crate::client::Client;
use crate::server::{Lab, Product, Server};
use crate::table::{Better, Figure, Table, Target, number};
use crate::template::Point;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    scale: Scale,
    /// How many seconds a server gets to give memory back
    #[arg(long, default_value = "15", value_parser = seconds)]
    wait: Duration,
}

/// Several counts, so that some fall just after a table has grown.
const ITEM_COUNTS: [usize; 5] = [300_000, 400_000, 600_000, 800_000, 1_000_000];
const MB: f64 = (1 << 20) as f64;

/// A label, the template that stores the data, the items in each key, and the target.
#[rustfmt::skip]
const LAYOUTS: [(&str, &str, usize, f64); 9] = [
    ("string, 14-byte key, 32-byte value", "SET key:<k10> <v32> => +OK", 1, 62.0),
    ("string, 14-byte key, 32-byte value, TTL", "SET key:<k10> <v32> EX 3600 => +OK", 1, 70.0),
    ("string, `user:N:city` = `london`", "SET user:<k>:city london => +OK", 1, 38.0),
    ("string, 36-byte key, 224-byte value, TTL", "SET key:<k32> <v224> EX 3600 => +OK", 1, 295.0),
    ("field of a 10-field hash (6 + 12 bytes)", "HSET key:<k10> (100 f<m5> <v12> ) => :<n>", 10, 25.0),
    ("field of a 1,000-field hash (8 + 12 bytes)", "HSET key:<k10> (100 f<m7> <v12> ) => :<n>", 1_000, 32.0),
    ("member (8 bytes) of a 129-member sorted set", "ZADD key:<k10> (100 <s> m<m7> ) => :<n>", 129, 24.0),
    ("member (10 bytes) of a 100,000-member sorted set", "ZADD key:<k10> (100 <s> m<m9> ) => :<n>", 100_000, 45.0),
    ("member (10 bytes) of a 1,000-member set", "SADD key:<k10> (100 m<m9> ) => :<n>", 1_000, 21.0),
];

pub fn run(lab: &Lab, options: &Options) -> Result<()> {
    let Options { ref filter, scale, wait } = *options;
    let title = "Resident bytes per item: the most (at 0.3, 0.4, 0.6, 0.8 and 1 million items)";
    let mut per_item = Table::new(&scale.title(title), &lab.products(), Better::Lower);
    for (label, template, members, target) in LAYOUTS {
        if filter.admits(label) {
            let figures = on_fresh_servers(lab, |server, client| {
                bytes_per_item(server, client, template, members, scale)
            });
            per_item.row(label, figures, Target::Value(target));
        }
    }

    let mut back = Table::new(&scale.title("Memory goes back"), &lab.products(), Better::Lower);
    let label = format!("% of RSS held {wait:?} after deleting 80% of 1M values");
    if filter.admits(&label) {
        let figures =
            on_fresh_servers(lab, |server, client| after_deletes(server, client, options));
        back.row(&label, figures, Target::Value(30.0));
    }
    let label = "peak RSS over the base under churn, % of `maxmemory`";
    if filter.admits(label) {
        let figures = on_fresh_servers(lab, |server, client| under_churn(server, client, scale));
        back.row(label, figures, Target::Value(110.0));
    }
    per_item.finish().and(back.finish())
}

fn bytes_per_item(
    server: &Server,
    client: &mut Client,
    template: &str,
    members: usize,
    scale: Scale,
) -> Result<Figure> {
    let empty_bytes = server.resident_bytes()?;
    let (mut figures, mut loaded) = (Vec::new(), 0);
    for items in ITEM_COUNTS {
        let keys = scale.of(items).div_ceil(members);
        client.fill(template, loaded..keys, members)?;
        loaded = keys;
        server.settle()?;
        figures.push((server.resident_bytes()? - empty_bytes) / (keys * members) as f64);
    }
    client.run(&format!("DBSIZE => :{loaded}"))?;
    let all: Vec<_> = figures.iter().copied().map(number).collect();
    Ok(Figure { value: figures.into_iter().fold(0.0, f64::max), note: Some(all.join(", ")) })
}

fn after_deletes(server: &Server, client: &mut Client, options: &Options) -> Result<Figure> {
    let mut random = fastrand::Rng::with_seed(1);
    let sized = |key| Point { value_bytes: random.usize(16..=1024), ..Point::key(key) };
    let mut points: Vec<_> = (0..options.scale.of(1_000_000)).map(sized).collect();
    client.run_each("SET key:<k10> <v> => +OK", points.iter().copied())?;
    let full_bytes = server.resident_bytes()?;
    random.shuffle(&mut points);
    let (kept, deleted) = points.split_at(points.len() / 5);
    client.run_each("DEL key:<k10> => :1", deleted.iter().copied())?;
    thread::sleep(options.wait);
    let held_bytes = server.resident_bytes()?;
    // Giving memory back moves values, and must not harm them.
    client.run_each("GET key:<k10> => $<v>", kept.iter().copied())?;
    let note = format!("{:.0} of {:.0} MiB", held_bytes / MB, full_bytes / MB);
    Ok(Figure { value: held_bytes / full_bytes * 100.0, note: Some(note) })
}

/// Each phase writes as much as fits, around a new size. Reads keep scattered older values alive,
/// which is what pins an allocator's pages.
fn under_churn(server: &Server, client: &mut Client, scale: Scale) -> Result<Figure> {
    const TYPICAL_VALUE_BYTES: [usize; 8] = [100, 300, 1_000, 3_000, 10_000, 2_000, 500, 150];
    const SAMPLES_PER_PHASE: usize = 20;
    const SURVIVOR_STRIDE: usize = 32;
    let limit_bytes = scale.of(128 << 20);
    client.set_maxmemory(limit_bytes)?;
    // Redis now and then finds nothing to evict here, and refuses a write.
    let stored = if server.product == Product::Redis { "ok-or-oom" } else { "+OK" };
    let template = format!("SET key:<k10> <v> => {stored} ; GET key:<j10> => any");
    let base_bytes = server.resident_bytes()?;
    let (mut random, mut written, mut peak_bytes) = (fastrand::Rng::with_seed(1), 0, base_bytes);
    for typical in TYPICAL_VALUE_BYTES {
        for _ in 0..SAMPLES_PER_PHASE {
            let keys = written..written + limit_bytes / typical / SAMPLES_PER_PHASE;
            written = keys.end;
            let points = keys.map(|key| Point {
                value_bytes: random.usize(typical / 2..typical * 3 / 2),
                other_key: random.usize(..=key / SURVIVOR_STRIDE) * SURVIVOR_STRIDE,
                ..Point::key(key)
            });
            client.run_each(&template, points)?;
            peak_bytes = peak_bytes.max(server.resident_bytes()?);
        }
    }
    let note = format!("base {} MiB", number(base_bytes / MB));
    Ok(Figure { value: (peak_bytes - base_bytes) / limit_bytes as f64 * 100.0, note: Some(note) })
}

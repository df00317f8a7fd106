//! The headline: 9 GETs to 1 SET over a million keys.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{positive, seconds};
use crate::load::{Load, Sample, Traffic, interleave};
use crate::server::{Lab, Product, Server};
use crate::stats::median;
use crate::table::{Better, Column, Figure, Table, Target};
use crate::template::{Point, Template};

/// Large values get fewer keys, so that three servers fit in memory.
const MAX_DATA_BYTES: usize = 512 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// How many keys, of 14 bytes each. Their values take at most 512 MiB
    #[arg(long, default_value_t = 1_000_000, value_parser = positive)]
    keys: usize,
    /// The size of each value
    #[arg(long, default_value_t = 32, value_parser = positive)]
    value_bytes: usize,
    /// How many connections send at once
    #[arg(long, default_value_t = 50, value_parser = positive)]
    connections: usize,
    /// How many commands a connection sends before it waits
    #[arg(long, default_value = "1,16,64", value_delimiter = ',', value_parser = positive)]
    pipelines: Vec<usize>,
    /// hotslot's threads, and the peers' I/O threads
    #[arg(long, default_value_t = 1, value_parser = positive)]
    threads: usize,
    /// The length of one run
    #[arg(long, default_value = "0.5", value_parser = seconds)]
    seconds: Duration,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 3, value_parser = positive)]
    rounds: usize,
}

impl Options {
    fn keys(&self) -> usize {
        self.keys.min(MAX_DATA_BYTES.div_ceil(self.value_bytes))
    }

    fn set(&self) -> String {
        format!("SET key:<k10> <v{}> => +OK", self.value_bytes)
    }

    fn is_standard(&self) -> bool {
        (self.keys, self.value_bytes, self.connections, self.threads) == (1_000_000, 32, 50, 1)
    }

    fn target(&self, pipeline: usize) -> Target {
        Target::Ratio(match (self.is_standard(), pipeline) {
            (true, 1) => 1.05,
            (true, 16) => 1.7,
            (true, 64) => 2.5,
            _ => 1.0,
        })
    }
}

type Metric = fn(&Sample) -> f64;

/// The first is the one with a target.
const METRICS: [(&str, Better, Metric); 7] = [
    (
        "Thousands of operations per second of server CPU",
        Better::Higher,
        Sample::thousands_per_cpu_second,
    ),
    ("Thousands of operations per second", Better::Higher, Sample::thousands_per_second),
    ("Server CPU, % of a core", Better::Lower, Sample::server_busy_percent),
    (
        "Client CPU, % of a core (near 100, it set the pace)",
        Better::Lower,
        Sample::client_busy_percent,
    ),
    ("Round trip of a batch, p50, µs", Better::Lower, |sample| sample.round_trip_us(50.0)),
    ("Round trip of a batch, p99, µs", Better::Lower, |sample| sample.round_trip_us(99.0)),
    ("Round trip of a batch, p99.9, µs", Better::Lower, |sample| sample.round_trip_us(99.9)),
];

/// A port under test.
struct Endpoint<'a> {
    column: Column,
    server: &'a Server,
    port: u16,
}

fn endpoints(server: &Server) -> Vec<Endpoint<'_>> {
    let endpoint = |column, port| Endpoint { column, server, port };
    match server.product {
        Product::Hotslot => vec![
            endpoint(Column::with(server.product, "plain port"), server.port),
            endpoint(Column::with(server.product, "cluster port"), server.cluster_port),
        ],
        peer => vec![endpoint(peer.into(), server.port)],
    }
}

pub fn run(lab: &Lab, options: &Options) -> Result<()> {
    let Options { value_bytes, connections, threads, seconds, rounds, .. } = *options;
    println!(
        "{} keys of 14 + {value_bytes} bytes, 9 GETs to 1 SET, {connections} connections, \
         threads: {threads}. Medians of {rounds} runs of {seconds:?}. \
         Ratios take hotslot's worse port.",
        options.keys()
    );
    let servers = lab.start_all(threads)?;
    let mut memory = Table::new("Resident bytes per key", &lab.products(), Better::Lower);
    let target = if options.is_standard() { Target::Value(62.0) } else { Target::None };
    memory.row("loaded", servers.iter().map(|server| fill(server, options)).collect(), target);
    memory.finish()?;

    let endpoints: Vec<_> = servers.iter().flat_map(endpoints).collect();
    let measure = |&pipeline| measure(&endpoints, options, Traffic { connections, pipeline });
    let samples = options.pipelines.iter().map(measure).collect::<Result<Vec<_>>>()?;
    let columns: Vec<_> = endpoints.iter().map(|endpoint| endpoint.column.clone()).collect();
    for (index, (title, better, metric)) in METRICS.into_iter().enumerate() {
        let mut table = Table::new(title, &columns, better);
        for (&pipeline, samples) in options.pipelines.iter().zip(&samples) {
            let medians = samples.iter().map(|runs| Ok(median(runs.iter().map(metric)).into()));
            let target = if index == 0 { options.target(pipeline) } else { Target::None };
            table.row(&format!("pipeline {pipeline}"), medians.collect(), target);
        }
    }
    Ok(())
}

/// Loads the keys, and gives the resident bytes that each one added.
fn fill(server: &Server, options: &Options) -> Result<Figure> {
    let before = server.resident_bytes()?;
    server.connect()?.fill(&options.set(), 0..options.keys(), 1)?;
    server.settle()?;
    Ok(((server.resident_bytes()? - before) / options.keys() as f64).into())
}

/// The samples of each endpoint. A SET writes a key's own value again, so every GET is checked.
fn measure(
    endpoints: &[Endpoint],
    options: &Options,
    traffic: Traffic,
) -> Result<Vec<Vec<Sample>>> {
    let mut set = Template::new(&options.set());
    let mut get = Template::new(&format!("GET key:<k10> => $<v{}>", options.value_bytes));
    let mut random = fastrand::Rng::with_seed(1);
    let tape = traffic.record(options.keys() * 2, |tape| {
        let template = if random.u8(..10) == 0 { &mut set } else { &mut get };
        template.append(tape, &[Point::key(random.usize(..options.keys()))]);
    });
    let loads = endpoints.iter().map(|to| Load::connect(to.server, to.port, traffic, tape.clone()));
    let samples = interleave(loads.collect(), options.rounds, options.seconds);
    let named = samples.into_iter().zip(endpoints);
    named.map(|(samples, endpoint)| samples.context(endpoint.column.title.clone())).collect()
}

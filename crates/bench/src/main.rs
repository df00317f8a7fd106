//! The side-by-side benchmark of hotslot, Valkey and Redis.
//!
//! A suite describes its requests and the replies that they must get as a `template`, which is
//! expanded onto a `tape` ahead of time. `load` plays a tape over many connections and `client`
//! over one; both pass every reply through `check`. Results are printed by `table`.

mod check;
mod client;
mod load;
mod server;
mod stats;
mod suites;
mod table;
mod tape;
mod template;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::server::{Binaries, Lab};
use crate::suites::{eviction, expiry, families, memory, stalls, throughput};

/// Measures hotslot beside Valkey and Redis, and prints Markdown tables.
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    binaries: Binaries,
    #[command(subcommand)]
    suite: Suite,
}

#[derive(Subcommand)]
enum Suite {
    /// 9 GETs to 1 SET: work per CPU second, latency and bytes per key
    Throughput(throughput::Options),
    /// The common commands of every family, on small and large collections
    Families(families::Options),
    /// Resident bytes per item, after deletes, and under churn
    Memory(memory::Options),
    /// How promptly expired keys and fields go, and what an idle server costs
    Expiry(expiry::Options),
    /// Misses on real traces, with the same memory for data
    Eviction(eviction::Options),
    /// The longest wait of a GET while another client does something heavy
    Stalls(stalls::Options),
}

fn main() -> Result<()> {
    let Cli { binaries, suite } = Cli::parse();
    let lab = Lab::new(binaries)?;
    match suite {
        Suite::Throughput(options) => throughput::run(&lab, &options),
        Suite::Families(options) => families::run(&lab, &options),
        Suite::Memory(options) => memory::run(&lab, &options),
        Suite::Expiry(options) => expiry::run(&lab, &options),
        Suite::Eviction(options) => eviction::run(&lab, &options),
        Suite::Stalls(options) => stalls::run(&lab, &options),
    }
}

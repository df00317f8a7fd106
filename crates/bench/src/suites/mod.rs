//! One module for each subcommand, and what they share.

pub mod eviction;
pub mod expiry;
pub mod families;
pub mod memory;
pub mod stalls;
pub mod throughput;
mod workloads;

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

use crate::client::Client;
use crate::server::{Lab, Server};
use crate::table::Figure;

/// Chooses the rows to measure.
#[derive(clap::Args)]
pub struct Filter {
    /// Measure only the rows whose label contains one of these, in any letter case
    #[arg(long, value_delimiter = ',', value_name = "TEXT,...")]
    only: Vec<String>,
}

impl Filter {
    fn admits(&self, label: &str) -> bool {
        let label = label.to_lowercase();
        self.only.is_empty() || self.only.iter().any(|text| label.contains(&text.to_lowercase()))
    }
}

/// Shrinks a suite's data.
#[derive(Clone, Copy, clap::Args)]
pub struct Scale {
    /// Divide every count by this, for a quick trial. The targets are for 1
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = positive)]
    shrink: usize,
}

impl Scale {
    fn of(self, count: usize) -> usize {
        count.div_ceil(self.shrink)
    }

    fn title(self, title: &str) -> String {
        match self.shrink {
            1 => title.into(),
            shrink => format!("{title} (a trial with all counts divided by {shrink})"),
        }
    }
}

fn positive(text: &str) -> Result<usize> {
    Ok(text.parse::<std::num::NonZeroUsize>()?.get())
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// Measures each server in turn, each in a new process with one thread.
fn on_fresh_servers(
    lab: &Lab,
    measure: impl Fn(&Server, &mut Client) -> Result<Figure>,
) -> Vec<Result<Figure>> {
    let start_and_measure = |product| {
        let server = lab.start(product, 1)?;
        measure(&server, &mut server.connect()?)
    };
    lab.products().into_iter().map(start_and_measure).collect()
}

/// Gives `keys` one deadline, soon after they all have it. `command` makes the template that sets
/// a deadline, from its Unix time in milliseconds.
fn expire_together(
    client: &mut Client,
    keys: Range<usize>,
    members: usize,
    command: impl Fn(u128) -> String,
) -> Result<SystemTime> {
    let mut set_deadline = |lead: Duration| {
        let deadline = SystemTime::now() + lead;
        let unix_ms = deadline.duration_since(SystemTime::UNIX_EPOCH)?.as_millis();
        client.fill(&command(unix_ms), keys.clone(), members).map(|()| deadline)
    };
    // A first pass, with a distant deadline, shows how long a pass takes.
    let start = Instant::now();
    set_deadline(Duration::from_secs(3600))?;
    let deadline = set_deadline(start.elapsed() * 2 + Duration::from_millis(500))?;
    ensure!(SystemTime::now() < deadline, "the deadline passed while it was being set");
    Ok(deadline)
}

fn sleep_until(time: SystemTime) {
    thread::sleep(time.duration_since(SystemTime::now()).unwrap_or_default());
}

//! Starts nodes and clusters on free ports, and talks to them.

mod client;
mod cluster;
mod ports;
mod process;

use std::time::{Duration, Instant};

pub use client::Client;
pub use cluster::{Cluster, Node};
pub use ports::Ports;
pub use process::{Outcome, Process, run};

/// How long anything may take. It is generous, because the machine may be busy.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Asks until there is an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(start.elapsed() < PATIENCE, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(20).max(start.elapsed() / 20));
    }
}

/// Asks until the condition holds.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

//! The `hotslot` command.

mod allocator;
mod ctl;
mod local;
mod logging;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

/// The exit code for a command line that cannot be understood.
const USAGE_ERROR: u8 = 2;

/// A clustered cache that Redis clients use unchanged.
#[derive(Parser)]
#[command(name = "hotslot", version)]
enum Command {
    /// Run a node. With no flags it is a complete one-node cluster.
    Serve(serve::Args),
    /// Run a cluster of child processes on loopback, until Ctrl-C.
    Local(local::Args),
    /// Administer a cluster through any of its nodes.
    Ctl(ctl::Args),
}

fn main() -> ExitCode {
    match Command::try_parse() {
        Ok(command) => run(command).unwrap_or_else(|error| {
            eprintln!("hotslot: {error}");
            ExitCode::FAILURE
        }),
        Err(error) if is_help(&error) => error.exit(),
        Err(error) => {
            eprintln!("hotslot: {}", one_line(&error));
            ExitCode::from(USAGE_ERROR)
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(args).await.map(|()| ExitCode::SUCCESS),
            Command::Local(args) => local::run(args).await.map(|()| ExitCode::SUCCESS),
            Command::Ctl(args) => ctl::run(args).await,
        }
    });
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn is_help(error: &clap::Error) -> bool {
    !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
}

/// Keeps clap's message and its tips, without the usage that follows them.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let message = paragraphs.take_while(|p| !p.starts_with("Usage:") && !p.starts_with("For more"));
    let flatten = |paragraph: &str| paragraph.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    message.map(flatten).collect::<Vec<_>>().join("; ")
}

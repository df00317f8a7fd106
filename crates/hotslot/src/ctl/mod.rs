//! `hotslot ctl`: a client of the gRPC API.

mod bigkeys;
mod memory;
mod status;
mod survey;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::anyhow;
use hotslot_control::proto::{ClusterState, StatusRequest};
use hotslot_control::{admin_client, describe_failure, is_serving};
use tonic::Status;

const TIMEOUT: Duration = Duration::from_secs(10);

/// The exit code for a node that answered, but with bad news.
const UNWELL: u8 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 all is well, 1 the call failed, 2 bad usage, 3 not all is well."
)]
pub struct Args {
    /// The gRPC address of any node.
    #[arg(long, global = true, env = "HOTSLOT_ADDR", value_name = "HOST:GRPC_PORT")]
    #[arg(default_value = "127.0.0.1:8379")]
    addr: String,
    /// The cluster's requirepass.
    #[arg(long, short = 'a', global = true, env = "HOTSLOT_REQUIREPASS", hide_env_values = true)]
    password: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the cluster's nodes, slots and memory, and what is wrong with it.
    Status {
        /// Print JSON.
        #[arg(long)]
        json: bool,
    },
    /// Check that this one node has joined a cluster. It takes no password.
    Health,
    /// List the cluster's largest keys, by bytes and by members.
    Bigkeys(bigkeys::Args),
    /// Break the cluster's memory down by key prefix and by type, with the share that has no TTL.
    Memory(memory::Args),
}

/// What a command found.
struct Report {
    text: String,
    well: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = args.call().await;
    let report =
        report.map_err(|status| anyhow!("{}: {}", args.addr, describe_failure(&status)))?;
    writeln!(io::stdout(), "{}", report.text)?;
    Ok(if report.well { ExitCode::SUCCESS } else { ExitCode::from(UNWELL) })
}

impl Args {
    async fn call(&self) -> Result<Report, Status> {
        let password = self.password.as_deref().filter(|password| !password.is_empty());
        let admin = || admin_client(&self.addr, password.map(Vec::from));
        match &self.command {
            Command::Status { json } => {
                let status = in_time(admin()?.status(StatusRequest {})).await?.into_inner();
                let text = if *json { status::json(&status) } else { status::text(&status) };
                Ok(Report { text, well: status.state() == ClusterState::Ok })
            }
            Command::Health => {
                let well = is_serving(&self.addr).await?;
                Ok(Report { text: if well { "serving" } else { "not serving" }.into(), well })
            }
            Command::Bigkeys(args) => args.run(admin()?).await,
            Command::Memory(args) => args.run(admin()?).await,
        }
    }
}

/// Gives up on an answer that takes too long.
async fn in_time<T>(answer: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
    let late = |_| Status::deadline_exceeded(format!("no answer in {} s", TIMEOUT.as_secs()));
    tokio::time::timeout(TIMEOUT, answer).await.map_err(late)?
}

//! `hotslot ctl`: a client of the gRPC API.

mod status;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::anyhow;
use hotslot_control::proto::{ClusterState, StatusRequest};
use hotslot_control::{admin_client, describe_failure, is_serving};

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
}

/// What a command found.
struct Report {
    text: String,
    well: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = tokio::time::timeout(TIMEOUT, args.call())
        .await
        .unwrap_or_else(|_| Err(format!("no answer in {} s", TIMEOUT.as_secs())))
        .map_err(|failure| anyhow!("{}: {failure}", args.addr))?;
    writeln!(io::stdout(), "{}", report.text)?;
    Ok(if report.well { ExitCode::SUCCESS } else { ExitCode::from(UNWELL) })
}

impl Args {
    async fn call(&self) -> Result<Report, String> {
        let password = self.password.as_deref().filter(|password| !password.is_empty());
        let report = async {
            Ok(match self.command {
                Command::Status { json } => {
                    let mut admin = admin_client(&self.addr, password.map(Vec::from))?;
                    let status = admin.status(StatusRequest {}).await?.into_inner();
                    let text = if json { status::json(&status) } else { status::text(&status) };
                    Report { text, well: status.state() == ClusterState::Ok }
                }
                Command::Health => {
                    let well = is_serving(&self.addr).await?;
                    Report { text: if well { "serving" } else { "not serving" }.into(), well }
                }
            })
        };
        report.await.map_err(|status| describe_failure(&status))
    }
}

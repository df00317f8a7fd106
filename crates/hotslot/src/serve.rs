//! `hotslot serve`: one node.

use std::time::Duration;

use hotslot_control::host_port;
use hotslot_node::Node;
use hotslot_settings::{Settings, SettingsArgs};

use crate::logging::Log;
use crate::signals::{end_of_input, stop_signal};

/// How soon `CONFIG SET loglevel` takes effect.
const LOG_LEVEL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: SettingsArgs,
    /// Stop when standard input closes, so as not to outlive the process that holds it.
    #[arg(long, hide = true)]
    stop_at_end_of_input: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    abort_on_panic();
    let settings = args.settings.load()?;
    let mut log = Log::start(settings.loglevel);
    let mut signal = std::pin::pin!(stop_signal()?);
    let mut orphaned = std::pin::pin!(end_of_input());
    let mut node = Node::start(settings).await?;
    announce(&node.settings());
    let outcome = loop {
        tokio::select! {
            outcome = node.stopped() => break outcome,
            () = &mut signal => break Ok(()),
            () = &mut orphaned, if args.stop_at_end_of_input => break Ok(()),
            () = tokio::time::sleep(LOG_LEVEL_INTERVAL) => log.set_level(node.settings().loglevel),
        }
    };
    node.stop().await;
    Ok(outcome.inspect(|()| tracing::info!("stopped"))?)
}

/// A panic may leave a write half done. The workspace's release profile aborts too, but a build
/// from packaged crates does not have it.
fn abort_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
}

fn announce(settings: &Settings) {
    tracing::info!(
        plain = %host_port(&settings.bind.to_string(), settings.port),
        cluster = settings.cluster_port(),
        grpc = settings.grpc_port(),
        http = settings.http_port(),
        threads = settings.threads,
        "hotslot {} is listening",
        env!("CARGO_PKG_VERSION"),
    );
}

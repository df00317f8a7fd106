//! `hotslot local`: a cluster of child processes on loopback.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{anyhow, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args as _, FromArgMatches};
use hotslot_control::{Shape, is_serving};
use hotslot_settings::{Settings, SettingsArgs, default_maxmemory_bytes, usable_cores};
use tokio::process::{ChildStdin, Command};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::signals::stop_signal;

const HOST: Ipv4Addr = Ipv4Addr::LOCALHOST;
const MAX_NODES: usize = 100;
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How long the nodes have to stop before they are killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// The settings that `local` chooses for each node.
const PLACEMENT: &[&str] = &[
    "port",
    "cluster-port",
    "grpc-port",
    "http-port",
    "bind",
    "dir",
    "seeds",
    "primaries",
    "replicas",
    "announce-host",
    "external-port",
    "external-host",
    "external-announce-port",
];

#[derive(clap::Args)]
#[command(after_help = "Unless they are set, maxmemory and threads are divided among the nodes.")]
pub struct Args {
    /// How many primaries to run.
    #[arg(long, value_name = "N", default_value_t = 3)]
    primaries: u32,
    /// How many replicas each primary has.
    #[arg(long, value_name = "N", default_value_t = 0)]
    replicas: u32,
    /// The plain port of the first node. Each further node takes the next.
    #[arg(long, default_value_t = 6379)]
    port: u16,
    /// Where the nodes keep their identities and the cluster's map, each in a folder of its own.
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings of each node")]
    shared: SharedFlags,
}

/// The flags of `serve` that every node gets as they are.
struct SharedFlags(ArgMatches);

/// One node's flags, and the settings that they give.
struct Plan {
    flags: Vec<OsString>,
    settings: Settings,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let plans = args.plan()?;
    plans.iter().try_for_each(Plan::check_ports)?;
    let stop = stop_signal()?;
    let mut children = Children::default();
    let outcome = tokio::select! {
        outcome = children.run(&plans) => outcome,
        () = stop => Ok(()),
    };
    children.stop().await;
    outcome
}

impl Args {
    fn plan(&self) -> anyhow::Result<Vec<Plan>> {
        let nodes = Shape::new(self.primaries, self.replicas)?.nodes();
        if nodes > MAX_NODES {
            bail!("local runs at most {MAX_NODES} nodes");
        }
        let ports = (usize::from(self.port)..).take(nodes);
        let mut plans = Vec::new();
        for (index, port) in ports.enumerate() {
            let mut flags = self.shared.flags(nodes);
            flags.push(format!("--port={port}").into());
            if let Some(dir) = &self.dir {
                flags.extend(["--dir".into(), dir.join(format!("node-{}", index + 1)).into()]);
            }
            plans.push(Plan::new(flags)?);
        }
        if nodes > 1 {
            let seeds = plans.iter().map(Plan::grpc_address).collect::<Vec<_>>().join(",");
            let cluster = [("seeds", seeds), ("primaries", self.primaries.to_string())];
            for plan in &mut plans {
                plan.flags.extend(cluster.iter().map(|(name, value)| flag(name, value)));
            }
        }
        Ok(plans)
    }
}

fn flag(name: &str, value: &str) -> OsString {
    format!("--{name}={value}").into()
}

/// The arguments of `serve`, where placement comes from flags alone.
fn serve_arguments() -> clap::Command {
    let command = SettingsArgs::augment_args(clap::Command::new("serve")).no_binary_name(true);
    command.mut_args(|arg| if is_placement(&arg) { arg.env(None) } else { arg })
}

fn is_placement(arg: &Arg) -> bool {
    PLACEMENT.contains(&arg.get_id().as_str())
}

impl SharedFlags {
    fn flags(&self, nodes: usize) -> Vec<OsString> {
        let defaults = [
            ("maxmemory", (default_maxmemory_bytes() / nodes as u64).to_string()),
            ("threads", (usable_cores() / nodes).max(1).to_string()),
            ("loglevel", "warning".to_owned()),
        ];
        let values = |name| self.0.get_many::<String>(name).into_iter().flatten();
        let unset = defaults.iter().filter(|(name, _)| values(*name).all(String::is_empty));
        let mut flags: Vec<_> = unset.map(|(name, value)| flag(name, value)).collect();
        // Variables reach the nodes as variables, which keeps a password out of `ps`.
        for arg in Self::arguments() {
            let name = arg.get_id().as_str();
            if self.0.value_source(name) == Some(ValueSource::CommandLine) {
                let given = self.0.get_many::<String>(name).into_iter().flatten();
                flags.extend(given.map(|value| flag(name, value)));
            }
        }
        flags
    }

    fn arguments() -> Vec<Arg> {
        let shared = |arg: &&Arg| !arg.is_positional() && !is_placement(arg);
        serve_arguments().get_arguments().filter(shared).cloned().collect()
    }
}

impl clap::Args for SharedFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Self::arguments())
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SharedFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl Plan {
    /// Checks the flags here, so that a mistake is reported once and not by every node.
    fn new(flags: Vec<OsString>) -> anyhow::Result<Self> {
        let matches = serve_arguments().try_get_matches_from(&flags)?;
        Ok(Self { settings: SettingsArgs::from_arg_matches(&matches)?.load()?, flags })
    }

    /// Otherwise the nodes of another cluster could be taken for these.
    fn check_ports(&self) -> anyhow::Result<()> {
        let settings = &self.settings;
        let ports =
            [settings.port, settings.cluster_port(), settings.grpc_port(), settings.http_port()];
        ports.into_iter().try_for_each(|port| match TcpListener::bind((HOST, port)) {
            Ok(_) => Ok(()),
            Err(error) => {
                Err(anyhow!("cannot listen on {HOST}:{port}: {error}; try another --port"))
            }
        })
    }

    fn grpc_address(&self) -> String {
        format!("{HOST}:{}", self.settings.grpc_port())
    }
}

/// The nodes. Each stops when its standard input closes, so none outlives this process.
#[derive(Default)]
struct Children {
    inputs: Vec<ChildStdin>,
    exits: JoinSet<(u16, io::Result<ExitStatus>)>,
}

impl Children {
    /// Starts the nodes, and ends when none is left. Losing some is a user's experiment.
    async fn run(&mut self, plans: &[Plan]) -> anyhow::Result<()> {
        plans.iter().try_for_each(|plan| self.spawn(plan))?;
        tokio::select! {
            () = all_serving(plans) => greet(plans)?,
            Some(exit) = self.next_exit() => bail!("{exit} before the cluster had formed"),
        }
        while let Some(exit) = self.next_exit().await {
            eprintln!("hotslot: {exit}");
        }
        bail!("every node has stopped")
    }

    fn spawn(&mut self, plan: &Plan) -> io::Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", "--stop-at-end-of-input"]).args(&plan.flags);
        for name in PLACEMENT {
            command.env_remove(format!("HOTSLOT_{}", name.to_uppercase().replace('-', "_")));
        }
        // In a group of its own, a node does not get the terminal's Ctrl-C before this process.
        let mut child =
            command.stdin(Stdio::piped()).process_group(0).kill_on_drop(true).spawn()?;
        self.inputs.extend(child.stdin.take());
        let port = plan.settings.port;
        self.exits.spawn(async move { (port, child.wait().await) });
        Ok(())
    }

    async fn next_exit(&mut self) -> Option<String> {
        let (port, status) = self.exits.join_next().await?.ok()?;
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        Some(format!("the node on port {port} stopped ({status})"))
    }

    async fn stop(mut self) {
        self.inputs.clear();
        let all_stopped = async { while self.next_exit().await.is_some() {} };
        if timeout(STOP_TIMEOUT, all_stopped).await.is_err() {
            self.exits.shutdown().await;
        }
    }
}

async fn all_serving(plans: &[Plan]) {
    for plan in plans {
        while !is_serving(&plan.grpc_address()).await.unwrap_or(false) {
            sleep(POLL_INTERVAL).await;
        }
    }
}

fn greet(plans: &[Plan]) -> io::Result<()> {
    let ports = |port: fn(&Settings) -> u16| {
        let addresses = plans.iter().map(|plan| format!("{HOST}:{}", port(&plan.settings)));
        addresses.collect::<Vec<_>>().join("  ")
    };
    let first = &plans[0];
    writeln!(
        io::stdout(),
        "The cluster is ready. Ctrl-C stops it.\n\n  \
         cluster ports  {}\n  \
         plain ports    {}\n\n  \
         redis-cli -c -p {}\n  \
         hotslot ctl --addr {} status\n",
        ports(Settings::cluster_port),
        ports(|settings| settings.port),
        first.settings.cluster_port(),
        first.grpc_address(),
    )
}

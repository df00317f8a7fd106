//! Starting and stopping a node.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hotslot_commands::Server;
use hotslot_control::{ControlPlane, Relay};
use hotslot_settings::Settings;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::cores::Cores;
use crate::host::Process;
use crate::listeners::Listeners;
use crate::{http, membership};

/// Why a node could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The settings contradict each other.
    #[error(transparent)]
    Settings(#[from] hotslot_settings::Conflict),
    /// A port could not be opened.
    #[error("cannot listen on {address} (--{flag}): {cause}")]
    Listen {
        /// The setting that names the port.
        flag: &'static str,
        /// Where it would have listened.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A thread or its runtime could not be created.
    #[error("cannot start: {0}")]
    Start(#[from] io::Error),
    /// The control plane failed.
    #[error(transparent)]
    Control(#[from] hotslot_control::Error),
}

/// A running node.
pub struct Node {
    server: Arc<Server>,
    control: ControlPlane,
    cores: Cores,
    /// Set by SHUTDOWN.
    asked_to_stop: watch::Receiver<bool>,
    _tasks: JoinSet<()>,
}

impl Node {
    /// Opens the ports and starts to serve. A node without seeds owns its slots by then.
    pub async fn start(settings: Settings) -> Result<Self, Error> {
        settings.validate()?;
        let listeners = Listeners::open(&settings)?;
        let is_alone = settings.seeds.is_empty();
        let (ask_to_stop, asked_to_stop) = watch::channel(false);
        let relay = Arc::<Relay>::default();
        let server = Server::new(settings, Box::new(Process::new(ask_to_stop, Arc::clone(&relay))));

        let (order_survey, surveys) = mpsc::unbounded_channel();
        let options = membership::options(&server, relay, order_survey)?;
        let mut control = ControlPlane::start(options, listeners.grpc).await?;
        let mut maps = control.maps();
        if is_alone {
            tokio::select! {
                _ = maps.wait_for(|map| map.is_formed()) => {}
                error = control.failed() => return Err(error.into()),
            }
        }
        let mut tasks = JoinSet::new();
        let (follow, is_ready) = membership::follow(Arc::clone(&server), control.node_id(), maps);
        tasks.spawn(follow);
        let cores = Cores::start(&server, listeners.clients, surveys)?;
        tasks.spawn(http::serve(tokio::net::TcpListener::from_std(listeners.http)?, is_ready));
        Ok(Self { server, control, cores, asked_to_stop, _tasks: tasks })
    }

    /// The settings as they are now, after any `CONFIG SET`.
    pub fn settings(&self) -> Arc<Settings> {
        self.server.settings()
    }

    /// Waits until a client sends SHUTDOWN or the control plane fails. It is safe to cancel.
    pub async fn stopped(&mut self) -> Result<(), Error> {
        tokio::select! {
            _ = self.asked_to_stop.wait_for(|&asked| asked) => Ok(()),
            error = self.control.failed() => Err(error.into()),
        }
    }

    /// Closes the ports and all connections.
    pub async fn stop(self) {
        self.cores.stop();
        self.control.shutdown().await;
    }
}

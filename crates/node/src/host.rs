//! The process, as commands see it.

use std::time::SystemTime;

use hotslot_commands::Host;
use tokio::sync::watch;

pub(crate) struct Process {
    ask_to_stop: watch::Sender<bool>,
}

impl Process {
    pub fn new(ask_to_stop: watch::Sender<bool>) -> Self {
        Self { ask_to_stop }
    }
}

impl Host for Process {
    fn now_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
    }

    fn shut_down(&self) {
        self.ask_to_stop.send_replace(true);
    }
}

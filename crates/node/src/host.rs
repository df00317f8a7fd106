//! The process, as commands see it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hotslot_commands::{Host, Usage};
use hotslot_control::Relay;
use rustix::param::{clock_ticks_per_second, page_size};
use tokio::sync::watch;

pub(crate) struct Process {
    ask_to_stop: watch::Sender<bool>,
    relay: Arc<Relay>,
}

impl Process {
    pub fn new(ask_to_stop: watch::Sender<bool>, relay: Arc<Relay>) -> Self {
        Self { ask_to_stop, relay }
    }
}

impl Host for Process {
    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn usage(&self) -> Option<Usage> {
        let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
        // The fields are numbered as in proc(5). The second is a name, which may hold anything.
        let (_, from_third) = stat.rsplit_once(") ")?;
        let field = |number: usize| from_third.split(' ').nth(number - 3)?.parse::<u64>().ok();
        let time = |ticks| Duration::from_secs(ticks) / clock_ticks_per_second() as u32;
        Some(Usage {
            resident_bytes: field(24)? as usize * page_size(),
            user_cpu: time(field(14)?),
            system_cpu: time(field(15)?),
        })
    }

    fn relay(&self, channel: &[u8], message: &[u8]) {
        self.relay.send(channel, message);
    }

    fn shut_down(&self) {
        self.ask_to_stop.send_replace(true);
    }
}

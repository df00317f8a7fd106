//! The clients that MONITOR, and the lines that they get.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::RwLock;

use crate::engine::activity::Modes;
use crate::engine::mail::Mail;
use crate::engine::timing::redacted;
use crate::engine::{Client, Context};
use crate::table::{Args, Command, Flags};

#[derive(Default)]
pub(crate) struct Monitors {
    any: AtomicBool,
    clients: RwLock<Vec<Arc<Client>>>,
}

impl Monitors {
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    /// Makes a client a monitor, or an ordinary client again.
    pub fn set(&self, client: &Arc<Client>, is_monitor: bool) {
        if client.activity.modes().contains(Modes::MONITOR) != is_monitor {
            client.activity.set(Modes::MONITOR, is_monitor);
            let mut clients = self.clients.write();
            clients.retain(|other| other.id != client.id);
            clients.extend(is_monitor.then(|| Arc::clone(client)));
            self.any.store(!clients.is_empty(), Relaxed);
        }
    }
}

impl Context<'_> {
    /// Shows a command to the monitors, without any password.
    #[cold]
    pub(crate) fn show_monitors(&self, command: &Command, args: Args<'_>, is_from_script: bool) {
        if command.flags.contains(Flags::ADMIN) {
            return;
        }
        let (now, db, address) =
            (self.server.host.now(), self.keyspace.db, self.session.client.address);
        let source = if is_from_script { "lua".to_owned() } else { address.to_string() };
        let mut line = format!("+{}.{:06} [{db} {source}]", now.as_secs(), now.subsec_micros());
        redacted(command, args).for_each(|argument| quote(&mut line, argument));
        line.push_str("\r\n");
        let mail = Mail::Line(line.as_bytes().into());
        self.server.observers.monitors.clients.read().iter().for_each(|it| it.post(mail.clone()));
    }
}

/// Appends an argument in the way that an inline command would spell it.
fn quote(line: &mut String, argument: &[u8]) {
    line.push_str(" \"");
    for &byte in argument {
        let _ = match byte {
            b'\'' => line.write_char('\''),
            0x07 => line.write_str("\\a"),
            0x08 => line.write_str("\\b"),
            _ => write!(line, "{}", byte.escape_ascii()),
        };
    }
    line.push('"');
}

//! The log, on standard error.

use std::io::{self, IsTerminal};

use hotslot_settings::LogLevel;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, reload};

pub struct Log {
    level: LogLevel,
    filter: reload::Handle<Targets, Registry>,
}

impl Log {
    pub fn start(level: LogLevel) -> Self {
        let (layer, filter) = reload::Layer::new(filter(level));
        let format = tracing_subscriber::fmt::layer()
            .with_writer(io::stderr)
            .with_ansi(io::stderr().is_terminal())
            .with_target(level == LogLevel::Debug)
            // Reporting that standard error is closed would panic.
            .log_internal_errors(false);
        tracing_subscriber::registry().with(layer).with(format).init();
        Self { level, filter }
    }

    pub fn set_level(&mut self, level: LogLevel) {
        if level != self.level && self.filter.reload(filter(level)).is_ok() {
            self.level = level;
        }
    }
}

/// The libraries report each retry, and the node says what comes of them.
fn filter(level: LogLevel) -> Targets {
    let (ours, libraries) = match level {
        LogLevel::Debug => (LevelFilter::TRACE, LevelFilter::INFO),
        LogLevel::Verbose => (LevelFilter::DEBUG, LevelFilter::OFF),
        LogLevel::Notice => (LevelFilter::INFO, LevelFilter::OFF),
        LogLevel::Warning => (LevelFilter::WARN, LevelFilter::OFF),
        LogLevel::Nothing => (LevelFilter::OFF, LevelFilter::OFF),
    };
    Targets::new().with_target("hotslot", ours).with_default(libraries)
}

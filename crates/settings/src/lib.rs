//! The settings of a hotslot node, each declared once.
//!
//! An entry in `table.rs` gives a field of [`Settings`], a flag and a `HOTSLOT_*` variable
//! ([`SettingsArgs`]), a line in the settings file, `CONFIG GET` and `CONFIG SET`
//! ([`Settings::entries`], [`Settings::set`]) and a row in `docs/settings.md` ([`markdown`]).

mod args;
mod choice;
mod declare;
mod docs;
mod events;
mod file;
mod inert;
mod machine;
mod memory;
mod output_limits;
mod syntax;
mod table;
mod validate;

pub use args::{LoadError, SettingsArgs};
pub use choice::{LogLevel, MaxmemoryPolicy};
pub use declare::SetError;
pub use docs::markdown;
pub use events::KeyspaceEvents;
pub use inert::Inert;
pub use machine::{machine_memory_bytes, usable_cores};
pub use memory::{ClientBudget, default_maxmemory_bytes, parse_maxmemory};
pub use output_limits::{OutputLimit, OutputLimits};
pub use syntax::Password;
pub use table::Settings;
pub use validate::Conflict;

//! The text of `docs/settings.md`.

use crate::declare::{Access, Declaration};
use crate::{inert, table};

/// The manual's page on settings.
pub fn markdown() -> String {
    let rows: String = table::DECLARATIONS.iter().map(row).collect();
    let inert: Vec<_> = inert::DECLARATIONS.iter().map(names).collect();
    format!(include_str!("page.md"), rows = rows, inert = inert.join(", "))
}

fn names(setting: &Declaration) -> String {
    format!("`{}`", setting.names.join("` or `"))
}

fn row(setting: &Declaration) -> String {
    let default = match setting.default {
        "" => "none".into(),
        default => format!("`{default}`"),
    };
    let changeable = if setting.access == Access::Changeable { "yes" } else { "no" };
    format!("| {} | {default} | {changeable} | {} |\n", names(setting), setting.doc)
}

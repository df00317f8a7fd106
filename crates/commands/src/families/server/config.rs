//! CONFIG: the settings of this node.

use hotslot_settings::{SetError, Settings};

use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::container("config", "Reads and changes this node's settings."),
    Command::new("config|get", -3, get)
        .admin()
        .doc("parameter [parameter ...]", "Returns the settings that match glob patterns."),
    Command::new("config|set", -4, set)
        .admin()
        .spread(Spread::Nodes, Merge::AllOk)
        .doc("parameter value [parameter value ...]", "Changes settings, all or none."),
    Command::new("config|resetstat", 2, resetstat)
        .admin()
        .scope(Scope::Node)
        .spread(Spread::Nodes, Merge::AllOk)
        .doc("", "Sets the counts of INFO to zero."),
];

fn get(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let is_wanted =
        |name: &str| args[2..].iter().any(|it| text::matches_any_case(it, name.as_bytes()));
    let settings = cx.server.settings();
    let entries: Vec<_> = settings.entries().filter(|(name, _)| is_wanted(name)).collect();
    cx.out.map(entries.len());
    for (name, value) in entries {
        cx.out.bulk(name);
        cx.out.bulk(value);
    }
    Ok(())
}

fn failure(name: &[u8], reason: impl std::fmt::Display) -> Error {
    Error::quoting(
        "ERR CONFIG SET failed (possibly related to argument '",
        name,
        &format!("') - {reason}"),
    )
}

fn set_one(settings: &mut Settings, name: &[u8], value: &[u8]) -> Outcome {
    let value = str::from_utf8(value).map_err(|_| failure(name, "argument must be UTF-8"))?;
    settings.set(&String::from_utf8_lossy(name), value).map_err(|error| match error {
        SetError::Unknown => Error::quoting(
            "ERR Unknown option or number of arguments for CONFIG SET - '",
            name,
            "'",
        ),
        error => failure(name, error),
    })
}

fn set(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let pairs = text::pairs(&args[2..]).ok_or(Error::SYNTAX)?;
    cx.server.reconfigure(|settings| {
        for (position, [name, value]) in pairs.iter().enumerate() {
            set_one(settings, name, value)?;
            if pairs[..position].iter().any(|[earlier, _]| earlier.eq_ignore_ascii_case(name)) {
                return Err(failure(name, "duplicate parameter"));
            }
        }
        settings.validate().map_err(|conflict| failure(args[2], conflict))
    })?;
    cx.is_stale.set(true);
    cx.out.ok();
    Ok(())
}

fn resetstat(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.server.reset_stats();
    cx.keyspace.reset_stats();
    cx.out.ok();
    Ok(())
}

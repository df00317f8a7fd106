//! Lua scripts and functions.
//!
//! The node keeps the sources, and each core compiles those that it runs into an interpreter of
//! its own. Running compiled code writes to no memory that cores share: it only checks that its
//! source has not been retired.

mod cache;
mod eval;
mod function;
mod interpreter;
mod libraries;
mod run;
mod slow;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hotslot_lua::Failure;
pub(crate) use interpreter::Interpreters;
use parking_lot::Mutex;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "scripting",
    acl: Acl::SCRIPTING,
    commands: &[eval::COMMANDS, function::COMMANDS],
};

/// The most that cached scripts may weigh together, and likewise libraries.
const MAX_TOTAL_WEIGHT: usize = 32 << 20;

/// What a script or function weighs beyond its text: about its least size once compiled.
const BASE_WEIGHT: usize = 1024;

/// What a node knows of scripts and functions.
#[derive(Default)]
pub(crate) struct Scripting {
    cache: Mutex<cache::Cache>,
    libraries: Mutex<libraries::Libraries>,
    pub slow: slow::SlowScripts,
    /// The weight of all sources ever retired, which tells interpreters when to tidy up.
    retired_weight: AtomicUsize,
}

/// What INFO says of scripts and functions.
pub(crate) struct Census {
    pub cached: usize,
    pub libraries: usize,
    pub functions: usize,
    /// The text of both scripts and libraries.
    pub source_bytes: usize,
}

impl Scripting {
    pub fn census(&self) -> Census {
        let (libraries, (cached, cached_bytes)) = (self.libraries(), self.cache.lock().size());
        let library_bytes: usize = libraries.iter().map(|it| it.source.text.len()).sum();
        Census {
            cached,
            libraries: libraries.len(),
            functions: libraries.iter().map(|library| library.functions.len()).sum(),
            source_bytes: cached_bytes + library_bytes,
        }
    }

    /// Stops all cores from running what they have compiled from `source`.
    fn retire(&self, source: &Source) {
        source.is_retired.store(true, Ordering::Release);
        self.retired_weight.fetch_add(source.weight(), Ordering::Release);
    }
}

/// The text of a script or library.
struct Source {
    text: Box<[u8]>,
    is_retired: AtomicBool,
    /// Whether it has run since the cache last looked for a script to drop.
    is_used: AtomicBool,
}

impl Source {
    fn new(text: &[u8]) -> Outcome<Self> {
        if text.len() > MAX_TOTAL_WEIGHT / 2 {
            return Err(Error::new("ERR a script or library may have 16 MiB at most"));
        }
        Ok(Self { text: text.into(), is_retired: false.into(), is_used: false.into() })
    }

    fn weight(&self) -> usize {
        self.text.len() + BASE_WEIGHT
    }

    #[inline]
    fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Acquire)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.0.into()
    }
}

/// A command that scripts cannot call, as none of this family.
const fn command(
    name: &'static str,
    arity: i32,
    run: fn(&mut Context<'_>, Args<'_>) -> Outcome,
) -> Command {
    Command::new(name, arity, run).flags(Flags::NOSCRIPT)
}

/// A command that runs a script, with the arguments that all such have.
const fn runner(
    name: &'static str,
    run: fn(&mut Context<'_>, Args<'_>) -> Outcome,
    may_write: bool,
) -> Command {
    const READ: &[Keys] = &[Keys::counted(2, KeyUse::READ)];
    const WRITTEN: &[Keys] = &[Keys::counted(2, KeyUse::EXCHANGE)];
    let command = command(name, -3, run).scope(Scope::Open).flags(Flags::PAUSES);
    if may_write { command.keys(WRITTEN).flags(Flags::MAY_WRITE) } else { command.reads(READ) }
}

/// Checks the option of a flush. Memory is freed as cores get to it, so both mean the same.
fn is_flush_mode(options: Args<'_>) -> bool {
    match options {
        [] => true,
        [mode] => matches!(&*upper(mode), b"ASYNC" | b"SYNC"),
        _ => false,
    }
}

//! The scripts that have run long enough to pause, which others can see and kill.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use crate::prelude::*;

/// Scripts and functions each have their own command to kill them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Species {
    Script,
    Function,
}

impl Species {
    pub fn busy_error(self) -> Error {
        Error::new(match self {
            Self::Script => {
                "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
            }
            Self::Function => {
                "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE."
            }
        })
    }

    pub fn killed_error(self) -> &'static str {
        match self {
            Self::Script => "ERR Script killed by user with SCRIPT KILL.",
            Self::Function => "ERR Script killed by user with FUNCTION KILL.",
        }
    }
}

/// A script leaves `CLEAN` once, for whichever comes first: its first write, or a kill.
const CLEAN: u8 = 0;
const HAS_WRITTEN: u8 = 1;
const KILLED: u8 = 2;

pub(super) struct SlowScript {
    pub species: Species,
    /// The request that started a function.
    pub request: Vec<Vec<u8>>,
    pub started: Instant,
    state: AtomicU8,
    is_busy: AtomicBool,
}

impl SlowScript {
    pub fn is_killed(&self) -> bool {
        self.state.load(Ordering::Relaxed) == KILLED
    }

    /// Returns whether it may write, which it may unless it has been killed.
    pub fn start_writing(&self) -> bool {
        self.settle_on(HAS_WRITTEN)
    }

    fn settle_on(&self, state: u8) -> bool {
        let earlier =
            self.state.compare_exchange(CLEAN, state, Ordering::Relaxed, Ordering::Relaxed);
        earlier.is_ok() || earlier == Err(state)
    }
}

#[derive(Default)]
pub(crate) struct SlowScripts {
    /// Each holds a shard, which bounds their number.
    running: Mutex<Vec<Arc<SlowScript>>>,
    /// Whether any of them is past `busy-reply-threshold`. Every request reads this.
    any_is_busy: AtomicBool,
}

impl SlowScripts {
    #[inline]
    pub fn is_any_busy(&self) -> bool {
        self.any_is_busy.load(Ordering::Relaxed)
    }

    /// Refuses a request while a script is past `busy-reply-threshold`.
    #[inline]
    pub fn check_not_busy(&self, command: &Command) -> Outcome {
        if !self.is_any_busy() || command.flags.contains(Flags::ALLOW_BUSY) {
            return Ok(());
        }
        self.busy_species().map_or(Ok(()), |species| Err(species.busy_error()))
    }

    #[cold]
    pub(super) fn busy_species(&self) -> Option<Species> {
        let running = self.running.lock();
        running
            .iter()
            .find(|script| script.is_busy.load(Ordering::Relaxed))
            .map(|script| script.species)
    }

    pub(super) fn add(
        &self,
        species: Species,
        request: Args<'_>,
        started: Instant,
        has_written: bool,
    ) -> Arc<SlowScript> {
        let shown = request.iter().filter(|_| species == Species::Function);
        let script = Arc::new(SlowScript {
            species,
            request: shown.map(|argument| argument.to_vec()).collect(),
            started,
            state: AtomicU8::new(if has_written { HAS_WRITTEN } else { CLEAN }),
            is_busy: AtomicBool::new(false),
        });
        self.running.lock().push(Arc::clone(&script));
        script
    }

    /// Has others refused from now on. Returns whether that is new for this script.
    pub(super) fn declare_busy(&self, script: &SlowScript) -> bool {
        let _in_step_with_remove = self.running.lock();
        self.any_is_busy.store(true, Ordering::Relaxed);
        !script.is_busy.swap(true, Ordering::Relaxed)
    }

    pub(super) fn remove(&self, script: &Arc<SlowScript>) {
        let mut running = self.running.lock();
        running.retain(|other| !Arc::ptr_eq(other, script));
        let any_is_busy = running.iter().any(|other| other.is_busy.load(Ordering::Relaxed));
        self.any_is_busy.store(any_is_busy, Ordering::Relaxed);
    }

    pub(super) fn oldest(&self, species: Species) -> Option<Arc<SlowScript>> {
        self.running.lock().iter().find(|script| script.species == species).cloned()
    }

    /// Kills the oldest script of a species among those that have not written.
    pub(super) fn kill(&self, species: Species) -> Outcome {
        const NOT_BUSY: Error = Error::new("NOTBUSY No scripts in execution right now.");
        const UNKILLABLE: Error = Error::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. \
             You can either wait the script termination or kill the server in a hard way using \
             the SHUTDOWN NOSAVE command.",
        );
        let running = self.running.lock();
        let mut candidates = running.iter().filter(|script| script.species == species).peekable();
        if candidates.peek().is_none() {
            return Err(running.first().map_or(NOT_BUSY, |other| other.species.busy_error()));
        }
        if candidates.any(|script| script.settle_on(KILLED)) { Ok(()) } else { Err(UNKILLABLE) }
    }
}

/// SCRIPT KILL and FUNCTION KILL.
pub(super) fn kill(cx: &mut Context<'_>, species: Species) -> Outcome {
    cx.server.scripting.slow.kill(species)?;
    cx.out.ok();
    Ok(())
}

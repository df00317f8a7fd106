//! What belongs to one run of a script, and is reset for the next.

use std::cell::{Cell, RefCell};

use crate::error::{Error, Place, Result};
use crate::library::Registration;
use crate::raw::Frame;

/// A scratch buffer that has grown past this is freed after use.
const MAX_IDLE_SCRATCH_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(crate) struct Run {
    /// Whether the script has asked for replies in RESP3.
    pub(crate) resp3: Cell<bool>,
    /// The state of `math.random`, once it is used.
    pub(crate) random: Cell<Option<u64>>,
    pub(crate) changed_json_settings: Cell<bool>,
    /// The error with which the host has stopped the script.
    pub(crate) killed: Cell<Option<&'static str>>,
    /// Where the error that ends the script was raised.
    pub(crate) failed_at: RefCell<Option<Place>>,
    /// The functions registered so far, while a library loads.
    pub(crate) registered: RefCell<Option<Vec<Registration>>>,
    scratch: Cell<Vec<u8>>,
}

impl Run {
    #[inline]
    pub(crate) fn reset(&self) {
        self.resp3.set(false);
        self.random.set(None);
        self.killed.set(None);
        self.failed_at.take();
    }

    /// Fails if the script has been killed.
    #[inline]
    pub(crate) fn check_alive(&self) -> Result<()> {
        if self.killed.get().is_none() { Ok(()) } else { Err(Error::Memory) }
    }

    /// Records the function at `level`, or its caller if it is a native, as the failure's place.
    pub(crate) fn note_place(&self, frame: &Frame<'_>, level: i32) {
        let place = frame.place(level).filter(|place| !place.is_native);
        self.failed_at.replace(place.or_else(|| frame.place(level + 1)));
    }

    /// Lends an empty buffer that keeps its capacity from one use to the next.
    #[inline]
    pub(crate) fn with_scratch<T>(&self, fill: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let mut buffer = self.scratch.take();
        let result = fill(&mut buffer);
        if buffer.capacity() <= MAX_IDLE_SCRATCH_BYTES {
            buffer.clear();
            self.scratch.set(buffer);
        }
        result
    }
}

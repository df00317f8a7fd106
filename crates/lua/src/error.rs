//! The errors that natives raise in a script.

use crate::raw::{Frame, Slot};
use crate::value::Value;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error on its way into Lua.
#[derive(Debug)]
pub(crate) enum Error {
    /// A message, which gets the caller's position in front.
    Text(Box<[u8]>),
    /// A message that stays as it is.
    Unplaced(&'static str),
    /// What is wrong with an argument.
    Argument(Slot, Box<str>),
    /// An error reply, which scripts see as `{err = ...}`.
    Reply(&'static str),
    /// The value on top of the stack.
    Thrown,
    /// The memory limit was reached, or the script was killed.
    Memory,
}

/// A function on the call stack.
pub(crate) struct Place {
    /// What the caller calls it, if known.
    pub(crate) name: Vec<u8>,
    pub(crate) is_method: bool,
    pub(crate) is_native: bool,
    pub(crate) source: Vec<u8>,
    pub(crate) short_source: Vec<u8>,
    pub(crate) line: i32,
}

impl Error {
    #[cold]
    pub(crate) fn text(message: impl AsRef<[u8]>) -> Self {
        Self::Text(message.as_ref().into())
    }

    #[cold]
    pub(crate) fn argument(slot: Slot, problem: impl Into<Box<str>>) -> Self {
        Self::Argument(slot, problem.into())
    }

    /// Leaves the value to raise on top of the stack. Fails if it is a memory error.
    #[cold]
    pub(crate) fn push(self, frame: &mut Frame<'_>) -> Result<()> {
        if !matches!(self, Self::Thrown) {
            frame.truncate(frame.args());
        }
        match self {
            Self::Thrown => Ok(()),
            Self::Memory => Err(self),
            Self::Unplaced(message) => frame.push_bytes(message),
            Self::Reply(message) => {
                frame.push_tagged("err", Value::Bytes(message.as_bytes())).map(drop)
            }
            Self::Text(message) => push_placed(frame, &message),
            Self::Argument(slot, problem) => {
                let message = describe_argument(frame.place(0), slot, &problem);
                push_placed(frame, message.as_bytes())
            }
        }
    }
}

fn push_placed(frame: &mut Frame<'_>, message: &[u8]) -> Result<()> {
    match frame.place(1) {
        Some(Place { short_source, line, .. }) if line > 0 => {
            frame.push_bytes([&short_source, format!(":{line}: ").as_bytes(), message].concat())
        }
        _ => frame.push_bytes(message),
    }
}

fn describe_argument(function: Option<Place>, slot: Slot, problem: &str) -> String {
    let named = function.filter(|function| !function.name.is_empty());
    let name =
        named.as_ref().map_or("?".into(), |function| String::from_utf8_lossy(&function.name));
    match (named.as_ref().is_some_and(|function| function.is_method), slot) {
        (true, 1) => format!("calling '{name}' on bad self ({problem})"),
        (true, _) => format!("bad argument #{} to '{name}' ({problem})", slot - 1),
        (false, _) => format!("bad argument #{slot} to '{name}' ({problem})"),
    }
}

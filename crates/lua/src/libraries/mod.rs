//! The libraries that scripts see, and their assembly into the sandbox.

mod base;
mod bit;
mod json;
mod math;
mod msgpack;
mod packing;
mod server;
mod string;

pub(crate) use json::reset_settings as reset_json_settings;

use crate::error::Result;
use crate::raw::{Frame, Native, REGISTRY, Slot};
use crate::value::{Fixed, Value};

/// A global table, or what is added to one of Lua's own.
struct Library {
    name: &'static str,
    /// A function that replaces one of Lua's gets it as its upvalue, and can fall back on it.
    functions: &'static [(&'static str, Native)],
    constants: &'static [(&'static str, Value<'static>)],
}

impl Library {
    fn fill(
        &self,
        frame: &mut Frame<'_>,
        table: Slot,
        push_upvalue: impl Fn(&mut Frame<'_>, &str) -> Result<()>,
    ) -> Result<()> {
        for &(name, native) in self.functions {
            frame.push_bytes(name)?;
            push_upvalue(frame, name)?;
            frame.push_native(native)?;
            frame.raw_set(table)?;
        }
        self.constants.iter().try_for_each(|&(name, value)| frame.set_field(table, name, value))
    }
}

const LIBRARIES: &[Library] = &[
    base::BASE,
    base::COROUTINE,
    base::INTERNAL,
    base::OS,
    base::TABLE,
    bit::BIT,
    json::CJSON,
    math::MATH,
    msgpack::CMSGPACK,
    packing::STRUCT,
    server::REDIS,
    string::STRING,
];

/// Turns a new state into the sandbox, and fills the fixed entries of its registry.
pub(crate) fn install(frame: &mut Frame<'_>) -> Result<()> {
    let globals = frame.push_globals()?;
    frame.compile(include_bytes!("../sandbox.lua"), b"=sandbox")?;
    frame.push_field(globals, "next")?;
    // The sandbox looks up its stand-ins as soon as it calls a guarded function.
    frame.push_table(0, 0)?;
    frame.set_element(REGISTRY, Fixed::Contents as i32)?;
    for library in LIBRARIES {
        frame.push_bytes(library.name)?;
        let table = frame.push_field(globals, library.name)?;
        if frame.peek().is_nil() {
            frame.pop();
            frame.push_table(0, library.functions.len())?;
        }
        library.fill(frame, table, |frame, name| frame.push_field(table, name).map(drop))?;
        frame.raw_set(globals)?;
    }
    frame.call(1, None)?;
    let entries = frame.top();
    for entry in 1..=Fixed::Messages as i32 {
        frame.push_element(entries, entry)?;
        frame.set_element(REGISTRY, entry)?;
    }
    frame.truncate(0);
    frame.collect();
    Ok(())
}

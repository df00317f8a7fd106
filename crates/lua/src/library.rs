//! `redis.register_function`, and the host of a library while it loads.

use std::time::{Duration, Instant};

use hotslot_resp::Protocol;

use crate::error::{Error, Result};
use crate::raw::{Frame, Return, Slot};
use crate::value::Value;
use crate::{Flags, Function, Host};

/// A library only defines functions, and its core serves nobody else meanwhile.
const LOAD_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_FUNCTIONS: usize = 10_000;
const MAX_NAME_BYTES: usize = 1024;
const MAX_DESCRIPTION_BYTES: usize = 16 * 1024;

/// A function that a library has registered.
#[derive(Debug)]
pub struct Registration {
    /// Its name, in the case in which it was given.
    pub name: Vec<u8>,
    /// What `FUNCTION LIST` says of it.
    pub description: Option<Vec<u8>>,
    /// What it declares about itself.
    pub flags: Flags,
    /// Its code, in the VM that loaded the library.
    pub function: Function,
}

/// Stops a library that takes too long to load. The library has no way to call a command.
pub(crate) struct Loading {
    pub(crate) started: Instant,
}

impl Host for Loading {
    fn call(&mut self, _: &[&[u8]], _: Protocol) -> &[u8] {
        b"-ERR commands cannot be called while a library loads\r\n"
    }

    fn permits(&mut self, _: &[&[u8]]) -> Option<bool> {
        Some(false)
    }

    fn tick(&mut self) -> Result<(), &'static str> {
        if self.started.elapsed() < LOAD_TIMEOUT {
            Ok(())
        } else {
            Err("ERR FUNCTION LOAD timeout")
        }
    }
}

pub(crate) fn register_function(frame: &mut Frame<'_>) -> Result<Return> {
    let mut registered = frame.shared().run.registered.borrow_mut();
    let registered = registered.as_mut().ok_or(Error::Reply(
        "ERR server.register_function can only be called on FUNCTION LOAD command",
    ))?;
    let (name, description, flags) = match frame.args() {
        1 => named_arguments(frame)?,
        2 => (positional_arguments(frame)?, None, Flags::empty()),
        _ => return Err(Error::Reply("ERR wrong number of arguments to server.register_function")),
    };
    if registered.len() == MAX_FUNCTIONS {
        return Err(Error::Reply("ERR a library has too many functions"));
    }
    if name.len() > MAX_NAME_BYTES
        || description.as_ref().map_or(0, Vec::len) > MAX_DESCRIPTION_BYTES
    {
        return Err(Error::Reply("ERR the name or description of a function is too long"));
    }
    registered.push(Registration { name, description, flags, function: Function::keep(frame)? });
    Ok(Return::Values(0))
}

/// Returns the name, and leaves the callback on top.
fn positional_arguments(frame: &mut Frame<'_>) -> Result<Vec<u8>> {
    let name = frame.text(1).map(<[u8]>::to_vec);
    let name = name
        .ok_or(Error::Reply("ERR first argument to server.register_function must be a string"))?;
    if frame.arg(2) != Value::Function {
        return Err(Error::Reply(
            "ERR second argument to server.register_function must be a function",
        ));
    }
    frame.push_copy(2)?;
    Ok(name)
}

/// Returns the name, the description and the flags, and leaves the callback on top.
fn named_arguments(frame: &mut Frame<'_>) -> Result<(Vec<u8>, Option<Vec<u8>>, Flags)> {
    if frame.arg(1) != Value::Table {
        return Err(Error::Reply(
            "ERR calling server.register_function with a single argument is only applicable to \
             Lua table (representing named arguments).",
        ));
    }
    let (mut name, mut description, mut flags) = (None, None, Flags::empty());
    frame.for_each(1, |frame, key, value| {
        let text = frame.text(value).map(<[u8]>::to_vec);
        let problem = match (frame.get(key), frame.get(value)) {
            (Value::Bytes(b"function_name"), _) if text.is_none() => {
                "ERR function_name argument given to server.register_function must be a string"
            }
            (Value::Bytes(b"description"), _) if text.is_none() => {
                "ERR description argument given to server.register_function must be a string"
            }
            (Value::Bytes(known @ (b"function_name" | b"description")), _) => {
                *(if known == b"description" { &mut description } else { &mut name }) = text;
                return Ok(true);
            }
            (Value::Bytes(b"callback"), Value::Function) => return Ok(true),
            (Value::Bytes(b"callback"), _) => "ERR callback argument given to server.register_function must be a function",
            (Value::Bytes(b"flags"), Value::Table) => {
                flags = read_flags(frame, value)?;
                return Ok(true);
            }
            (Value::Bytes(b"flags"), _) => {
                "ERR flags argument to server.register_function must be a table representing function flags"
            }
            (Value::Bytes(_) | Value::Number(_), _) => "ERR unknown argument given to server.register_function",
            _ => "ERR named argument key given to server.register_function is not a string",
        };
        Err(Error::Reply(problem))
    })?;
    let name =
        name.ok_or(Error::Reply("ERR server.register_function must get a function name argument"))?;
    frame.push_field(1, "callback")?;
    if frame.peek().is_nil() {
        return Err(Error::Reply("ERR server.register_function must get a callback argument"));
    }
    Ok((name, description, flags))
}

fn read_flags(frame: &mut Frame<'_>, table: Slot) -> Result<Flags> {
    let mut flags = Flags::empty();
    for index in 1.. {
        let slot = frame.push_element(table, index)?;
        if frame.peek().is_nil() {
            break;
        }
        let flag = frame.text(slot).and_then(|name| Flags::named(&name.to_ascii_lowercase()));
        flags |= flag.ok_or(Error::Reply("ERR unknown flag given"))?;
        frame.pop();
    }
    Ok(flags)
}

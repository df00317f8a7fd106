//! `redis`, also known as `server`: a script's way to commands and to the log.

use std::ops::Range;

use hotslot_resp::{DoubleText, Protocol};
use smallvec::SmallVec;

use super::Library;
use crate::convert::{push_reply, trim_line_ends};
use crate::error::{Error, Result};
use crate::raw::{Frame, Return};
use crate::value::{Value, until_nul};
use crate::{Host, sha1_hex};

/// A command may take long although its reply is short, so every sixteenth is followed by a tick.
const STEPS_PER_CALL: usize = 256;
/// A longer message is cut in the log.
const MAX_LOGGED_BYTES: usize = 4096;

pub(super) const REDIS: Library = Library {
    name: "redis",
    functions: &[
        ("call", call),
        ("pcall", pcall),
        ("acl_check_cmd", acl_check_cmd),
        ("error_reply", error_reply),
        ("status_reply", status_reply),
        ("sha1hex", sha1hex),
        ("log", log),
        ("setresp", setresp),
        ("set_repl", set_repl),
        ("replicate_commands", |frame| frame.answer(Value::Bool(true))),
        // What these two do outside a debugging session.
        ("breakpoint", |frame| frame.answer(Value::Bool(false))),
        ("debug", |_| Ok(Return::Values(0))),
    ],
    constants: &[
        ("LOG_DEBUG", Value::Number(0.0)),
        ("LOG_VERBOSE", Value::Number(1.0)),
        ("LOG_NOTICE", Value::Number(2.0)),
        ("LOG_WARNING", Value::Number(3.0)),
        ("REPL_NONE", Value::Number(0.0)),
        ("REPL_AOF", Value::Number(1.0)),
        ("REPL_REPLICA", Value::Number(2.0)),
        ("REPL_SLAVE", Value::Number(2.0)),
        ("REPL_ALL", Value::Number(3.0)),
        ("REDIS_VERSION", Value::Bytes(b"7.4.0")),
        ("REDIS_VERSION_NUM", Value::Number(0x07_04_00 as f64)),
        ("SERVER_NAME", Value::Bytes(b"hotslot")),
        ("VALKEY_VERSION", Value::Bytes(b"9.1.0")),
        ("VALKEY_VERSION_NUM", Value::Number(0x09_01_00 as f64)),
    ],
};

/// Hands the host the arguments as a command. Strings are not copied.
#[inline]
fn with_command<T>(
    frame: &mut Frame<'_>,
    visit: impl FnOnce(&mut Frame<'_>, &mut dyn Host, &[&[u8]]) -> Result<T>,
) -> Result<T> {
    let shared = frame.shared();
    // A kill may have come in a coroutine, and this thread's hook not have run since.
    shared.run.check_alive()?;
    if frame.args() == 0 {
        return Err(Error::Reply("ERR Please specify at least one argument for this call"));
    }
    shared.run.with_scratch(|digits| {
        let mut args = SmallVec::<[&[u8]; 16]>::new();
        let mut numbers = SmallVec::<[(usize, Range<usize>); 4]>::new();
        for slot in 1..=frame.args() {
            match frame.arg(slot) {
                Value::Bytes(bytes) => args.push(bytes),
                Value::Number(number) => {
                    let start = digits.len();
                    digits.extend_from_slice(DoubleText::new(number + 0.0).as_bytes());
                    numbers.push((args.len(), start..digits.len()));
                    args.push(&[]);
                }
                _ => return Err(Error::Reply("ERR Command arguments must be strings or integers")),
            }
        }
        for (position, text) in numbers {
            args[position] = &digits[text];
        }
        shared.with_host(|host| visit(frame, host, &args)).expect("a running script has a host")
    })
}

/// Pushes the command's reply, and fails with it if it is an error.
fn call(frame: &mut Frame<'_>) -> Result<Return> {
    let protocol = if frame.shared().run.resp3.get() { Protocol::Resp3 } else { Protocol::Resp2 };
    let reply_bytes = with_command(frame, |frame, host, args| {
        let reply = host.call(args, protocol);
        push_reply(frame, &mut &*reply, 0)?;
        if reply.starts_with(b"-") { Err(Error::Thrown) } else { Ok(reply.len()) }
    })?;
    frame.shared().step(STEPS_PER_CALL + reply_bytes / 16)?;
    Ok(Return::Values(1))
}

fn pcall(frame: &mut Frame<'_>) -> Result<Return> {
    call(frame).or_else(|error| error.push(frame).map(|()| Return::Values(1)))
}

fn acl_check_cmd(frame: &mut Frame<'_>) -> Result<Return> {
    let permitted = with_command(frame, |_, host, args| Ok(host.permits(args)))?;
    let permitted =
        permitted.ok_or(Error::Reply("ERR Invalid command passed to server.acl_check_cmd()"))?;
    frame.answer(Value::Bool(permitted))
}

fn answer_tagged(frame: &mut Frame<'_>, tag: &str, text: Option<&[u8]>) -> Result<Return> {
    let (tag, text) = text
        .map_or(("err", b"ERR wrong number or type of arguments".as_slice()), |text| (tag, text));
    frame.push_tagged(tag, Value::Bytes(text))?;
    Ok(Return::Values(1))
}

fn only_string<'a>(frame: &Frame<'a>) -> Option<&'a [u8]> {
    if let (1, Value::Bytes(text)) = (frame.args(), frame.arg(1)) { Some(text) } else { None }
}

fn status_reply(frame: &mut Frame<'_>) -> Result<Return> {
    answer_tagged(frame, "ok", only_string(frame))
}

/// The first word is the error's code. A lone word is a message, and gets the code `ERR`.
fn error_reply(frame: &mut Frame<'_>) -> Result<Return> {
    let text = only_string(frame).map(until_nul).map(|text| {
        let text = text.strip_prefix(b"-").unwrap_or(text);
        let (code, message) = match memchr::memchr(b' ', text) {
            Some(space) => text.split_at(space + 1),
            None => (b"ERR ".as_slice(), text),
        };
        [code, trim_line_ends(message)].concat()
    });
    answer_tagged(frame, "err", text.as_deref())
}

fn sha1hex(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.args() != 1 {
        return Err(Error::Reply("ERR wrong number of arguments"));
    }
    let (shared, text) = (frame.shared(), frame.text(1).unwrap_or_default());
    shared.step(text.len() / 16)?;
    let digest = sha1_hex(text);
    frame.answer(Value::Bytes(&digest))
}

fn log(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.args() < 2 {
        return Err(Error::Reply("ERR server.log() requires two arguments or more."));
    }
    let level = frame
        .to_number(1)
        .ok_or(Error::Reply("ERR First argument must be a number (log level)."))?;
    let words: Vec<_> = (2..=frame.args()).filter_map(|slot| frame.bytes_arg(slot).ok()).collect();
    let spaced = words.iter().flat_map(|word| b" ".iter().chain(*word)).skip(1);
    let text: Vec<u8> = spaced.copied().take(MAX_LOGGED_BYTES).collect();
    // Quoted and escaped, so that a script cannot forge a line of the log.
    let text = String::from_utf8_lossy(&text);
    match level as i32 {
        0 => tracing::trace!(?text, "a script logs"),
        1 => tracing::debug!(?text, "a script logs"),
        2 => tracing::info!(?text, "a script logs"),
        3 => tracing::warn!(?text, "a script logs"),
        _ => return Err(Error::Reply("ERR Invalid log level.")),
    }
    Ok(Return::Values(0))
}

fn setresp(frame: &mut Frame<'_>) -> Result<Return> {
    match (frame.args(), frame.to_number(1).unwrap_or(0.0) as i32) {
        (1, version @ (2 | 3)) => frame.shared().run.resp3.set(version == 3),
        (1, _) => return Err(Error::Reply("ERR RESP version must be 2 or 3.")),
        _ => return Err(Error::Reply("ERR server.setresp() requires one argument.")),
    }
    Ok(Return::Values(0))
}

/// Only checks its argument: a replica holds exactly what its primary holds.
fn set_repl(frame: &mut Frame<'_>) -> Result<Return> {
    match (frame.args(), frame.to_number(1).unwrap_or(0.0) as i32) {
        (1, 0..=3) => Ok(Return::Values(0)),
        (1, _) => Err(Error::Reply(
            "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.",
        )),
        _ => Err(Error::Reply("ERR server.set_repl() requires one argument.")),
    }
}

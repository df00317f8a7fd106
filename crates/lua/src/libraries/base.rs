//! Guards around Lua's basic functions, which keep scripts inside the sandbox.

use std::sync::LazyLock;
use std::time::Instant;

use super::Library;
use crate::error::{Error, Result};
use crate::raw::{Frame, Return};
use crate::value::{Fixed, Value};

const READ_ONLY: &str = "Attempt to modify a readonly table";
/// Whole numbers with up to this many digits print as themselves.
const MAX_PLAIN_DIGITS: u32 = 14;

/// How far below the start of a table `table.insert` goes.
const LOWEST_POSITION: i32 = -(1 << 16);

pub(super) const BASE: Library = Library {
    name: "_G",
    functions: &[
        ("collectgarbage", collectgarbage),
        ("load", load),
        ("loadstring", loadstring),
        ("next", read_contents),
        ("pairs", pairs),
        ("pcall", |_| Ok(Return::StockThen(unwrap_error_reply))),
        ("rawget", read_contents),
        ("rawset", write_unless_sealed),
        ("setmetatable", write_unless_sealed),
        ("tonumber", tonumber),
        ("tostring", tostring),
        ("unpack", unpack),
    ],
    constants: &[],
};

pub(super) const TABLE: Library =
    Library { name: "table", functions: &[("insert", insert)], constants: &[] };

pub(super) const COROUTINE: Library = Library {
    name: "coroutine",
    functions: &[("create", new_coroutine), ("wrap", new_coroutine)],
    constants: &[],
};

pub(super) const OS: Library =
    Library { name: "os", functions: &[("clock", clock)], constants: &[] };

/// What `sandbox.lua` builds with. Scripts do not see this table.
pub(super) const INTERNAL: Library = Library {
    name: "internal",
    functions: &[
        ("note_error", note_error),
        ("refuse_read", refuse_read),
        ("refuse_write", |_| Err(Error::text(READ_ONLY))),
        ("register_function", crate::library::register_function),
    ],
    constants: &[],
};

/// Whether the first argument is a read-only stand-in. If so, its contents are left on top.
fn push_contents(frame: &mut Frame<'_>) -> Result<bool> {
    if frame.arg(1) != Value::Table || !frame.has_metatable(1)? {
        return Ok(false);
    }
    let contents = frame.push_fixed(Fixed::Contents)?;
    frame.push_copy(1)?;
    frame.raw_get(contents);
    Ok(frame.peek() == Value::Table)
}

fn write_unless_sealed(frame: &mut Frame<'_>) -> Result<Return> {
    if push_contents(frame)? { Err(Error::Unplaced(READ_ONLY)) } else { Ok(Return::Stock) }
}

fn read_contents(frame: &mut Frame<'_>) -> Result<Return> {
    if push_contents(frame)? {
        frame.replace(1);
    }
    Ok(Return::Stock)
}

fn pairs(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.arg(1) != Value::Table {
        return Err(frame.type_error(1, "table"));
    }
    let next = if push_contents(frame)? { Fixed::Next } else { Fixed::StockNext };
    frame.push_fixed(next)?;
    frame.push_copy(1)?;
    frame.push(Value::Nil)?;
    Ok(Return::Values(3))
}

fn refuse_read(frame: &mut Frame<'_>) -> Result<Return> {
    let name = frame.bytes_arg(2)?;
    Err(Error::text(
        [b"Script attempted to access nonexistent global variable '", name, b"'"].concat(),
    ))
}

/// The message handler of every script: it sees the call stack before an error unwinds it.
fn note_error(frame: &mut Frame<'_>) -> Result<Return> {
    frame.shared().run.note_place(frame, 1);
    Ok(Return::Values(1))
}

/// Scripts expect `pcall` to give the text of an error reply, not its table.
fn unwrap_error_reply(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.arg(1) == Value::Bool(false) && frame.arg(2) == Value::Table {
        frame.push(Value::Bool(false))?;
        frame.push_field(2, "err")?;
        if matches!(frame.peek(), Value::Bytes(_) | Value::Number(_)) {
            return Ok(Return::Values(2));
        }
        frame.truncate(frame.args());
    }
    Ok(Return::Values(frame.args()))
}

/// The collector's settings would outlive the script, so the options that change them do nothing.
fn collectgarbage(frame: &mut Frame<'_>) -> Result<Return> {
    let option = if frame.arg(1).is_nil() { b"collect" } else { frame.bytes_arg(1)? };
    match crate::value::until_nul(option) {
        b"stop" | b"restart" => frame.answer(Value::Number(0.0)),
        b"setpause" | b"setstepmul" => frame.answer(Value::Number(200.0)),
        _ => frame.shared().tick().map(|()| Return::Stock),
    }
}

/// Each coroutine counts its instructions from zero, so a tree of short ones would never tick.
fn new_coroutine(frame: &mut Frame<'_>) -> Result<Return> {
    frame.shared().tick()?;
    Ok(Return::Stock)
}

/// Lua's own `table.insert` visits every index from the position up, and cannot be interrupted. It
/// cuts the position to 32 bits, so a large one, such as a time in milliseconds, may be negative.
fn insert(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.args() == 3 && frame.integer_arg(2).is_ok_and(|at| (at as i32) < LOWEST_POSITION) {
        return Err(Error::argument(2, "position out of bounds"));
    }
    write_unless_sealed(frame)
}

/// Lua's own `unpack` overflows an `int` when it counts a wide range.
fn unpack(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.arg(1) == Value::Table && frame.args() > 1 {
        let first = frame.integer_arg_or(2, 1)? as i32;
        let last = frame.integer_arg_or(3, 0)? as i32;
        let far_below = first < -(1 << 24) && frame.arg(3).is_nil();
        if far_below || i64::from(last) - i64::from(first) >= i64::from(i32::MAX) {
            return Err(Error::text("too many results to unpack"));
        }
    }
    Ok(Return::Stock)
}

/// Spares `strtod` for whole numbers, which most arguments and replies are.
fn tonumber(frame: &mut Frame<'_>) -> Result<Return> {
    match frame.arg(1) {
        Value::Bytes(digits)
            if frame.args() == 1
                && (1..=MAX_PLAIN_DIGITS as usize).contains(&digits.len())
                && digits.iter().all(u8::is_ascii_digit) =>
        {
            let number =
                digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
            frame.answer(Value::Number(number as f64))
        }
        _ => Ok(Return::Stock),
    }
}

/// Spares `sprintf` for whole numbers.
fn tostring(frame: &mut Frame<'_>) -> Result<Return> {
    match frame.arg(1) {
        Value::Number(number) if let Some(whole) = plain_integer(number, MAX_PLAIN_DIGITS) => {
            frame.answer(Value::Bytes(itoa::Buffer::new().format(whole).as_bytes()))
        }
        _ => Ok(Return::Stock),
    }
}

/// `number` as an integer, if `%.{digits}g` prints it as one.
pub(super) fn plain_integer(number: f64, digits: u32) -> Option<i64> {
    let whole = number as i64;
    let is_exact = (whole as f64).to_bits() == number.to_bits();
    (is_exact && whole.unsigned_abs() < 10_u64.pow(digits)).then_some(whole)
}

fn loadstring(frame: &mut Frame<'_>) -> Result<Return> {
    let source = frame.bytes_arg(1)?;
    let name = if frame.arg(2).is_nil() { source } else { frame.bytes_arg(2)? };
    let compiled = frame.compile(source, name);
    function_or_message(frame, compiled)
}

/// Gathers all pieces first: Lua's parser is not safe against a reader that collects garbage.
fn load(frame: &mut Frame<'_>) -> Result<Return> {
    let name = if frame.arg(2).is_nil() { b"=(load)" } else { frame.bytes_arg(2)? };
    if frame.arg(1) != Value::Function {
        return Err(frame.type_error(1, "function"));
    }
    let compiled = read_pieces(frame).and_then(|source| frame.compile(&source, name));
    function_or_message(frame, compiled)
}

fn read_pieces(frame: &mut Frame<'_>) -> Result<Vec<u8>> {
    let (shared, mut source) = (frame.shared(), Vec::new());
    loop {
        frame.push_copy(1)?;
        shared.holding(source.len(), || frame.call(0, None))?;
        if matches!(frame.peek(), Value::Nil | Value::Bytes(b"")) {
            return Ok(source);
        }
        let piece = frame.text(frame.top());
        let piece = piece.ok_or_else(|| Error::text("reader function must return a string"))?;
        shared.check_room(source.len() + piece.len())?;
        shared.step(piece.len())?;
        source.extend_from_slice(piece);
        frame.pop();
    }
}

fn function_or_message(frame: &mut Frame<'_>, compiled: Result<()>) -> Result<Return> {
    let Err(error) = compiled else { return Ok(Return::Values(1)) };
    error.push(frame)?;
    frame.push(Value::Nil)?;
    frame.push_copy(frame.top() - 1)?;
    Ok(Return::Values(2))
}

/// Elapsed seconds. The processor time of a process with many threads would not time a script.
fn clock(frame: &mut Frame<'_>) -> Result<Return> {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    frame.answer(Value::Number(ORIGIN.elapsed().as_secs_f64()))
}

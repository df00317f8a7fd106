//! Conversions between replies and Lua values.
//!
//! | reply | Lua value |
//! |---|---|
//! | integer, string, array | number, string, table |
//! | status, error | `{ok = text}`, `{err = text}` |
//! | null in RESP2, null in RESP3 | `false`, `nil` |
//! | boolean | boolean |
//! | double, big number | `{double = number}`, `{big_number = text}` |
//! | map, set | `{map = {key = value}}`, `{set = {member = true}}` |
//! | verbatim string | `{verbatim_string = {format = text, string = text}}` |

use hotslot_resp::{Reply, Token};

use crate::error::{Error, Result};
use crate::raw::{Frame, Slot};
use crate::value::{MAX_DEPTH, Value, truncate, until_nul};

const TOO_DEEP: Error = Error::Reply("ERR reached lua stack limit");
const MALFORMED: Error = Error::Reply("ERR the command's reply is malformed");

/// Pushes the reply at the start of `input`.
pub(crate) fn push_reply(frame: &mut Frame<'_>, input: &mut &[u8], depth: usize) -> Result<()> {
    let Ok(Some(token)) = Token::read(input) else { return Err(MALFORMED) };
    let (tag, value) = match token {
        Token::Bulk(bytes) => return frame.push_bytes(bytes),
        Token::Int(number) => return frame.push_number(number as f64),
        Token::NullBulk | Token::NullArray => return frame.push(Value::Bool(false)),
        Token::Null => return frame.push(Value::Nil),
        Token::Bool(value) => return frame.push(Value::Bool(value)),
        Token::Simple(text) => ("ok", Value::Bytes(text)),
        Token::BigNumber(digits) => ("big_number", Value::Bytes(digits)),
        Token::Double(text) => {
            ("double", Value::Number(String::from_utf8_lossy(text).parse().or(Err(MALFORMED))?))
        }
        Token::Error(text) => {
            let table = frame.push_tagged("err", Value::Bytes(text))?;
            return frame.set_field(table, "ignore_error_stats_update", Value::Bool(true));
        }
        Token::Verbatim(format, text) => {
            return push_wrapped(frame, "verbatim_string", |frame, table| {
                frame.set_field(table, "string", Value::Bytes(text))?;
                frame.set_field(table, "format", Value::Bytes(format))
            });
        }
        _ if depth == MAX_DEPTH => return Err(TOO_DEEP),
        Token::Array(len) | Token::Push(len) => {
            let table = frame.push_table(len, 0)?;
            return (1..).take(len).try_for_each(|index| {
                push_reply(frame, input, depth + 1)?;
                frame.set_element(table, index)
            });
        }
        Token::Map(len) | Token::Set(len) => {
            let is_map = matches!(token, Token::Map(_));
            return push_wrapped(frame, if is_map { "map" } else { "set" }, |frame, table| {
                (0..len).try_for_each(|_| {
                    push_reply(frame, input, depth + 1)?;
                    if is_map {
                        push_reply(frame, input, depth + 1)
                    } else {
                        frame.push(Value::Bool(true))
                    }?;
                    frame.raw_set(table)
                })
            });
        }
    };
    frame.push_tagged(tag, value).map(drop)
}

/// Pushes `{[tag] = table}`, where `fill` fills the inner table.
fn push_wrapped(
    frame: &mut Frame<'_>,
    tag: &str,
    fill: impl FnOnce(&mut Frame<'_>, Slot) -> Result<()>,
) -> Result<()> {
    let outer = frame.push_table(0, 1)?;
    frame.push_bytes(tag)?;
    let inner = frame.push_table(0, 0)?;
    fill(frame, inner)?;
    frame.raw_set(outer)
}

/// Writes the value on top of the stack. On an error, part of it may have been written.
/// A script that returns an error reply gets it back as [`Error::Text`].
pub(crate) fn write_reply(frame: &mut Frame<'_>, reply: &mut Reply) -> Result<()> {
    // A table that holds another many times over is small in Lua and huge as a reply.
    let max_bytes = reply.copied_bytes().saturating_add(frame.shared().limit_bytes.get());
    Writer { reply, max_bytes }.value(frame, frame.top(), 0)
}

struct Writer<'r> {
    reply: &'r mut Reply,
    max_bytes: usize,
}

impl Writer<'_> {
    fn value(&mut self, frame: &mut Frame<'_>, slot: Slot, depth: usize) -> Result<()> {
        match frame.get(slot) {
            Value::Bytes(bytes) => self.reply.bulk(bytes),
            Value::Number(number) => self.reply.int(truncate(number)),
            Value::Bool(value) if frame.shared().run.resp3.get() => self.reply.bool(value),
            Value::Bool(true) => self.reply.int(1),
            Value::Table if depth == MAX_DEPTH => return Err(TOO_DEEP),
            Value::Table => {
                let top = frame.top();
                self.table(frame, slot, depth + 1)?;
                frame.truncate(top);
            }
            _ => self.reply.null(),
        }
        if self.reply.overflowed() || self.reply.copied_bytes() > self.max_bytes {
            return Err(Error::Reply("ERR the script's reply is too large"));
        }
        Ok(())
    }

    fn table(&mut self, frame: &mut Frame<'_>, table: Slot, depth: usize) -> Result<()> {
        // One pass finds the length, and for a plain array spares the search for each tag.
        let mut len = 0;
        let is_sequence = frame.for_each(table, |frame, key, _| {
            let is_next = frame.get(key) == Value::Number(f64::from(len + 1));
            len += i32::from(is_next);
            Ok(is_next)
        })?;
        if !is_sequence {
            if self.tagged(frame, table, depth)? {
                return Ok(());
            }
            while frame.push_element(table, len + 1).map(|slot| !frame.get(slot).is_nil())? {
                frame.pop();
                len += 1;
            }
        }
        self.reply.array(len as usize);
        (1..=len).try_for_each(|index| {
            let element = frame.push_element(table, index)?;
            self.value(frame, element, depth).map(|()| frame.pop())
        })
    }

    /// Writes a table that stands for something other than an array, if it is one.
    fn tagged(&mut self, frame: &mut Frame<'_>, table: Slot, depth: usize) -> Result<bool> {
        for tag in ["err", "ok", "double", "big_number", "verbatim_string", "map", "set"] {
            let content = frame.push_field(table, tag)?;
            if tag == "verbatim_string"
                && frame.peek() == Value::Table
                && self.verbatim(frame, content)?
            {
                return Ok(true);
            }
            match (tag, frame.get(content)) {
                ("err", Value::Bytes(text)) if depth == 1 => {
                    return Err(Error::text(trim_line_ends(until_nul(text))));
                }
                ("err", Value::Bytes(text)) => self.reply.error(trim_line_ends(until_nul(text))),
                ("ok", Value::Bytes(text)) => self.reply.simple(until_nul(text)),
                ("double", Value::Number(number)) => self.reply.double(number),
                ("big_number", Value::Bytes(digits)) => {
                    let flatten =
                        |&byte: &u8| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
                    self.reply.big_number(&digits.iter().map(flatten).collect::<Vec<_>>());
                }
                ("map" | "set", Value::Table) => {
                    self.members(frame, content, tag == "map", depth)?
                }
                _ => {
                    frame.truncate(content - 1);
                    continue;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn verbatim(&mut self, frame: &mut Frame<'_>, table: Slot) -> Result<bool> {
        let (format, text) =
            (frame.push_field(table, "format")?, frame.push_field(table, "string")?);
        let (Value::Bytes(format), Value::Bytes(text)) = (frame.get(format), frame.get(text))
        else {
            return Ok(false);
        };
        let format = std::array::from_fn(|at| until_nul(format).get(at).copied().unwrap_or(b' '));
        self.reply.verbatim(&format, text);
        Ok(true)
    }

    fn members(
        &mut self,
        frame: &mut Frame<'_>,
        table: Slot,
        is_map: bool,
        depth: usize,
    ) -> Result<()> {
        let mut len = 0;
        frame.for_each(table, |_, _, _| {
            len += 1;
            Ok(true)
        })?;
        if is_map {
            self.reply.map(len)
        } else {
            self.reply.set(len)
        }
        frame.for_each(table, |frame, key, value| {
            self.value(frame, key, depth)?;
            if is_map {
                self.value(frame, value, depth)?;
            }
            Ok(true)
        })?;
        Ok(())
    }
}

/// `text` without the line ends around it.
pub(crate) fn trim_line_ends(mut text: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    text
}

//! `cjson`: JSON with the interface and the habits of Lua CJSON 2.1.
//!
//! The settings of a module are a Lua table that has an element for each one that was changed.
//! A module from `cjson.new` keeps its table as the upvalue of its functions. The global module's
//! is in the registry, and is emptied after a script that changed it.

mod decode;
mod encode;

use super::Library;
use crate::error::{Error, Result};
use crate::raw::{Frame, REGISTRY, Return, Slot};
use crate::value::{Fixed, MAX_DEPTH, Value};

pub(super) const CJSON: Library = Library {
    name: "cjson",
    functions: &[
        ("decode", decode::decode),
        ("decode_invalid_numbers", |frame| configure(frame, &[DECODE_INVALID_NUMBERS])),
        ("decode_max_depth", |frame| configure(frame, &[DECODE_MAX_DEPTH])),
        ("encode", encode::encode),
        ("encode_invalid_numbers", |frame| configure(frame, &[ENCODE_INVALID_NUMBERS])),
        ("encode_keep_buffer", |frame| configure(frame, &[KEEP_BUFFER])),
        ("encode_max_depth", |frame| configure(frame, &[ENCODE_MAX_DEPTH])),
        ("encode_number_precision", |frame| configure(frame, &[PRECISION])),
        ("encode_sparse_array", |frame| {
            configure(frame, &[SPARSE_CONVERT, SPARSE_RATIO, SPARSE_SAFE])
        }),
        ("new", new),
    ],
    constants: &[
        ("null", Value::Null),
        ("_NAME", Value::Bytes(b"cjson")),
        ("_VERSION", Value::Bytes(b"2.1.0")),
    ],
};

struct Setting {
    index: i32,
    default: i32,
    values: Values,
}

enum Values {
    Between(i32, i32),
    /// The first two are also written `false` and `true`.
    Named(&'static [&'static str]),
}

const SWITCH: Values = Values::Named(&["off", "on"]);
const DEPTHS: Values = Values::Between(1, i32::MAX);
const COUNTS: Values = Values::Between(0, i32::MAX);

const DECODE_INVALID_NUMBERS: Setting = Setting { index: 1, default: 1, values: SWITCH };
const DECODE_MAX_DEPTH: Setting = Setting { index: 2, default: MAX_DEPTH as i32, values: DEPTHS };
const ENCODE_INVALID_NUMBERS: Setting =
    Setting { index: 3, default: 0, values: Values::Named(&["off", "on", "null"]) };
const ENCODE_MAX_DEPTH: Setting = Setting { index: 4, default: MAX_DEPTH as i32, values: DEPTHS };
const KEEP_BUFFER: Setting = Setting { index: 5, default: 1, values: SWITCH };
const PRECISION: Setting = Setting { index: 6, default: 14, values: Values::Between(1, 14) };
const SPARSE_CONVERT: Setting = Setting { index: 7, default: 0, values: SWITCH };
const SPARSE_RATIO: Setting = Setting { index: 8, default: 2, values: COUNTS };
const SPARSE_SAFE: Setting = Setting { index: 9, default: 10, values: COUNTS };

impl Setting {
    fn get(&self, frame: &mut Frame<'_>, settings: Slot) -> Result<usize> {
        let slot = frame.push_element(settings, self.index)?;
        let value = frame.to_number(slot).unwrap_or(self.default.into());
        frame.pop();
        Ok(value as usize)
    }

    fn parse(&self, frame: &mut Frame<'_>, slot: Slot) -> Result<i32> {
        match (&self.values, frame.arg(slot)) {
            (&Values::Between(min, max), _) => {
                let value = i32::try_from(frame.integer_arg(slot)?).ok();
                let value = value.filter(|value| (min..=max).contains(value));
                value.ok_or_else(|| {
                    Error::argument(1, format!("expected integer between {min} and {max}"))
                })
            }
            (Values::Named(_), Value::Bool(value)) => Ok(value.into()),
            (Values::Named(names), _) => {
                let given = String::from_utf8_lossy(frame.bytes_arg(slot)?);
                let position = names.iter().position(|&name| name == given).map(|at| at as i32);
                position.ok_or_else(|| Error::argument(slot, format!("invalid option '{given}'")))
            }
        }
    }
}

/// Pushes the settings of the module whose function is running.
fn push_settings(frame: &mut Frame<'_>) -> Result<Slot> {
    let own = frame.push_upvalue()?;
    if frame.peek() == Value::Table { Ok(own) } else { frame.push_fixed(Fixed::JsonSettings) }
}

/// Gives the global module its default settings again.
pub(crate) fn reset_settings(frame: &mut Frame<'_>) -> Result<()> {
    if frame.shared().run.changed_json_settings.get() {
        frame.push_table(0, 0)?;
        frame.set_element(REGISTRY, Fixed::JsonSettings as i32)?;
        frame.shared().run.changed_json_settings.set(false);
    }
    Ok(())
}

/// Changes each setting whose argument is not nil, and returns them all.
fn configure(frame: &mut Frame<'_>, wanted: &[Setting]) -> Result<Return> {
    let count = wanted.len() as Slot;
    if frame.args() > count {
        return Err(Error::argument(count + 1, "found too many arguments"));
    }
    let settings = push_settings(frame)?;
    for (slot, setting) in (1..).zip(wanted) {
        if !frame.arg(slot).is_nil() {
            let value = setting.parse(frame, slot)?;
            frame.shared().run.changed_json_settings.set(true);
            frame.push_number(value.into())?;
            frame.set_element(settings, setting.index)?;
        }
        let value = setting.get(frame, settings)?;
        frame.push(match setting.values {
            Values::Between(..) => Value::Number(value as f64),
            Values::Named(_) if value < 2 => Value::Bool(value == 1),
            Values::Named(names) => Value::Bytes(names[value].as_bytes()),
        })?;
    }
    Ok(Return::Values(count))
}

fn new(frame: &mut Frame<'_>) -> Result<Return> {
    let settings = frame.push_table(0, 0)?;
    let module = frame.push_table(0, 0)?;
    CJSON.fill(frame, module, |frame, _| frame.push_copy(settings))?;
    Ok(Return::Values(1))
}

fn expect_one_argument(frame: &Frame<'_>) -> Result<()> {
    if frame.args() == 1 { Ok(()) } else { Err(Error::argument(1, "expected 1 argument")) }
}

/// The letter after a backslash, and the byte that the two stand for.
const ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 8),
    (b't', 9),
    (b'n', 10),
    (b'f', 12),
    (b'r', 13),
];

//! Lua values as Rust sees them, and the checks that natives make on their arguments.

use crate::error::{Error, Result};
use crate::raw::{Frame, REGISTRY, Return, Slot};

/// The deepest nesting of tables that is converted to or from a reply, JSON or MessagePack.
pub(crate) const MAX_DEPTH: usize = 1000;

/// The content of a stack slot.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Value<'v> {
    /// An argument that was not passed.
    Absent,
    Nil,
    Bool(bool),
    Number(f64),
    Bytes(&'v [u8]),
    Table,
    Function,
    Thread,
    /// `cjson.null`, the only userdata that scripts can reach.
    Null,
}

impl Value<'_> {
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Absent => "no value",
            Self::Nil => "nil",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Bytes(_) => "string",
            Self::Table => "table",
            Self::Function => "function",
            Self::Thread => "thread",
            Self::Null => "userdata",
        }
    }

    pub(crate) fn is_nil(self) -> bool {
        matches!(self, Self::Absent | Self::Nil)
    }

    pub(crate) fn is_true(self) -> bool {
        !matches!(self, Self::Absent | Self::Nil | Self::Bool(false))
    }
}

/// The fixed entries of the registry. `sandbox.lua` returns the first of them, in this order.
#[derive(Clone, Copy)]
pub(crate) enum Fixed {
    /// Maps each read-only table to the hidden one that has its contents.
    Contents = 1,
    /// The contents of `_G`.
    Globals,
    /// `function(loading)`: shows only the globals that a library sees while it loads, or all.
    SetLoading,
    /// `function(table, key)`: indexes with metamethods.
    Index,
    StockNext,
    Next,
    Tostring,
    ErrorHandler,
    /// The settings of `cjson` that the running script has changed.
    JsonSettings,
    /// Texts that Lua looks up where it could not survive a lack of memory for them.
    /// It is the last entry that `sandbox.lua` returns.
    Messages,
    /// Compiled functions are kept from here on.
    FirstFunction,
}

/// The part of `bytes` that C would take for the string.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// Truncates as the processors that Valkey mostly runs on do: what does not fit is `i64::MIN`.
pub(crate) fn truncate(number: f64) -> i64 {
    if number.abs() < -(i64::MIN as f64) { number as i64 } else { i64::MIN }
}

impl<'a> Frame<'a> {
    #[inline]
    pub(crate) fn push_bytes(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.push(Value::Bytes(bytes.as_ref()))
    }

    #[inline]
    pub(crate) fn push_number(&mut self, number: f64) -> Result<()> {
        self.push(Value::Number(number))
    }

    #[inline]
    pub(crate) fn push_fixed(&mut self, entry: Fixed) -> Result<Slot> {
        self.push_element(REGISTRY, entry as i32)
    }

    /// Pushes `table[name]`, and returns its slot.
    #[inline]
    pub(crate) fn push_field(&mut self, table: Slot, name: &str) -> Result<Slot> {
        self.push_bytes(name)?;
        self.raw_get(table);
        Ok(self.top())
    }

    #[inline]
    pub(crate) fn set_field(&mut self, table: Slot, name: &str, value: Value<'_>) -> Result<()> {
        self.push_bytes(name)?;
        self.push(value)?;
        self.raw_set(table)
    }

    /// Pushes `{[name] = value}`, and returns its slot.
    #[inline]
    pub(crate) fn push_tagged(&mut self, name: &str, value: Value<'_>) -> Result<Slot> {
        let table = self.push_table(0, 1)?;
        self.set_field(table, name, value)?;
        Ok(table)
    }

    /// Ends a native with one result.
    #[inline]
    pub(crate) fn answer(&mut self, value: Value<'_>) -> Result<Return> {
        self.push(value)?;
        Ok(Return::Values(1))
    }

    /// Ends a native with all that it has pushed.
    pub(crate) fn answer_pushed(&self) -> Result<Return> {
        Ok(Return::Values(self.top() - self.args()))
    }

    /// Makes room for `count` values, or fails with a message that names `purpose`.
    pub(crate) fn reserve_for(&mut self, count: Slot, purpose: &str) -> Result<()> {
        self.reserve(count).map_err(|_| Error::text(format!("stack overflow ({purpose})")))
    }

    /// The string in `slot`, into which a number there is turned.
    pub(crate) fn text(&mut self, slot: Slot) -> Option<&[u8]> {
        self.coerce_to_string(slot);
        if let Value::Bytes(bytes) = self.get(slot) { Some(bytes) } else { None }
    }

    pub(crate) fn type_error(&self, slot: Slot, expected: &str) -> Error {
        Error::argument(slot, format!("{expected} expected, got {}", self.arg(slot).type_name()))
    }

    #[inline]
    pub(crate) fn bytes_arg(&mut self, slot: Slot) -> Result<&'a [u8]> {
        match self.arg(slot) {
            Value::Bytes(bytes) => Ok(bytes),
            Value::Number(_) => {
                self.coerce_to_string(slot);
                self.bytes_arg(slot)
            }
            _ => Err(self.type_error(slot, "string")),
        }
    }

    #[inline]
    pub(crate) fn number_arg(&self, slot: Slot) -> Result<f64> {
        let number = if slot > self.args() { None } else { self.to_number(slot) };
        number.ok_or_else(|| self.type_error(slot, "number"))
    }

    pub(crate) fn integer_arg(&self, slot: Slot) -> Result<i64> {
        self.number_arg(slot).map(truncate)
    }

    pub(crate) fn integer_arg_or(&self, slot: Slot, default: i64) -> Result<i64> {
        if self.arg(slot).is_nil() { Ok(default) } else { self.integer_arg(slot) }
    }
}

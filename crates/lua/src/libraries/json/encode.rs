//! `cjson.encode`.

use hotslot_resp::DoubleText;

use super::{
    ENCODE_INVALID_NUMBERS, ENCODE_MAX_DEPTH, PRECISION, SPARSE_CONVERT, SPARSE_RATIO, SPARSE_SAFE,
};
use crate::error::{Error, Result};
use crate::libraries::base::plain_integer;
use crate::raw::{Frame, Return, Slot};
use crate::value::{MAX_DEPTH, Value};

pub(super) fn encode(frame: &mut Frame<'_>) -> Result<Return> {
    super::expect_one_argument(frame)?;
    let settings = super::push_settings(frame)?;
    let max_depth = ENCODE_MAX_DEPTH.get(frame, settings)?.min(MAX_DEPTH);
    let precision = PRECISION.get(frame, settings)?;
    frame.shared().run.with_scratch(|out| {
        Encoder { out, settings, max_depth, precision }.value(frame, 1, 1)?;
        frame.answer(Value::Bytes(out))
    })
}

struct Encoder<'o> {
    out: &'o mut Vec<u8>,
    settings: Slot,
    max_depth: usize,
    precision: usize,
}

fn refuse(value: Value<'_>, reason: &str) -> Error {
    Error::text(format!("Cannot serialise {}: {reason}", value.type_name()))
}

impl Encoder<'_> {
    fn value(&mut self, frame: &mut Frame<'_>, slot: Slot, depth: usize) -> Result<()> {
        frame.shared().check_room(self.out.len())?;
        frame.shared().step(1)?;
        match frame.get(slot) {
            Value::Nil | Value::Null => self.out.extend(b"null"),
            Value::Bool(true) => self.out.extend(b"true"),
            Value::Bool(false) => self.out.extend(b"false"),
            Value::Number(number) => self.number(frame, number)?,
            Value::Bytes(text) => self.string(frame, text)?,
            Value::Table if depth > self.max_depth => {
                return Err(Error::text(format!("Cannot serialise, excessive nesting ({depth})")));
            }
            Value::Table => match self.array_len(frame, slot)? {
                Some(len) => self.array(frame, slot, len, depth + 1)?,
                None => self.object(frame, slot, depth + 1)?,
            },
            other => return Err(refuse(other, "type not supported")),
        }
        Ok(())
    }

    /// The length of `table`, if it is written as an array.
    fn array_len(&self, frame: &mut Frame<'_>, table: Slot) -> Result<Option<i32>> {
        let (mut count, mut len) = (0, 0);
        let only_indexes = frame.for_each(table, |frame, key, _| match frame.get(key) {
            Value::Number(index) if index >= 1.0 && f64::from(index as i32) == index => {
                (count, len) = (count + 1, len.max(index as usize));
                Ok(true)
            }
            _ => Ok(false),
        })?;
        if !only_indexes || len == 0 {
            return Ok(None);
        }
        if len > count {
            let ratio = SPARSE_RATIO.get(frame, self.settings)?;
            if ratio > 0 && len > count * ratio && len > SPARSE_SAFE.get(frame, self.settings)? {
                return match SPARSE_CONVERT.get(frame, self.settings)? {
                    0 => Err(refuse(Value::Table, "excessively sparse array")),
                    _ => Ok(None),
                };
            }
        }
        Ok(Some(len as i32))
    }

    fn array(&mut self, frame: &mut Frame<'_>, table: Slot, len: i32, depth: usize) -> Result<()> {
        for index in 1..=len {
            self.out.push(if index == 1 { b'[' } else { b',' });
            let element = frame.push_element(table, index)?;
            self.value(frame, element, depth)?;
            frame.pop();
        }
        self.out.push(b']');
        Ok(())
    }

    fn object(&mut self, frame: &mut Frame<'_>, table: Slot, depth: usize) -> Result<()> {
        self.out.push(b'{');
        let start = self.out.len();
        frame.for_each(table, |frame, key, value| {
            self.out.extend((self.out.len() > start).then_some(b','));
            match frame.get(key) {
                Value::Bytes(text) => self.string(frame, text)?,
                Value::Number(number) => {
                    self.out.push(b'"');
                    self.number(frame, number)?;
                    self.out.push(b'"');
                }
                other => return Err(refuse(other, "table key must be a number or string")),
            }
            self.out.push(b':');
            self.value(frame, value, depth).map(|()| true)
        })?;
        self.out.push(b'}');
        Ok(())
    }

    fn string(&mut self, frame: &Frame<'_>, mut text: &[u8]) -> Result<()> {
        let needs_escape = |byte: &u8| matches!(byte, ..0x20 | b'"' | b'\\' | b'/' | 0x7f);
        self.out.push(b'"');
        while let Some(at) = text.iter().position(needs_escape) {
            frame.shared().check_room(self.out.len())?;
            self.out.extend_from_slice(&text[..at]);
            match super::ESCAPES.iter().find(|&&(_, byte)| byte == text[at]) {
                Some(&(letter, _)) => self.out.extend([b'\\', letter]),
                None => self.out.extend(format!("\\u{:04x}", text[at]).bytes()),
            }
            text = &text[at + 1..];
        }
        self.out.extend_from_slice(text);
        self.out.push(b'"');
        Ok(())
    }

    fn number(&mut self, frame: &mut Frame<'_>, number: f64) -> Result<()> {
        if let Some(whole) = plain_integer(number, self.precision as u32) {
            self.out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
        } else if let Some(text) = short_fraction(number, self.precision) {
            self.out.extend_from_slice(text.as_bytes());
        } else if number.is_finite() {
            self.out.extend(format_general(number, self.precision).bytes());
        } else {
            match ENCODE_INVALID_NUMBERS.get(frame, self.settings)? {
                0 => return Err(refuse(Value::Number(number), "must not be NaN or Inf")),
                1 => self.out.extend(number.to_string().to_lowercase().bytes()),
                _ => self.out.extend(b"null"),
            }
        }
        Ok(())
    }
}

/// The shortest text of a fraction, where [`format_general`] would slowly arrive at the same.
fn short_fraction(number: f64, precision: usize) -> Option<DoubleText> {
    let text = (number.abs() >= 1e-3).then(|| DoubleText::new(number))?;
    let bytes = text.as_bytes();
    (bytes.len() <= precision + 1 && bytes.contains(&b'.') && !bytes.contains(&b'e'))
        .then_some(text)
}

/// C's `%.{precision}g`, for a finite number.
fn format_general(number: f64, precision: usize) -> String {
    fn trimmed(digits: &str) -> &str {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
    }
    let scientific = format!("{number:.*e}", precision - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (-4..precision as i32).contains(&exponent) {
        trimmed(&format!("{number:.*}", (precision as i32 - 1 - exponent) as usize)).to_owned()
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}

//! `cmsgpack`: MessagePack, without the binary and extension types, which Valkey also lacks.

use super::Library;
use crate::error::{Error, Result};
use crate::raw::{Frame, Return, Slot};
use crate::value::{MAX_DEPTH, Value, truncate};

/// Tables nested deeper than this are packed as nil, which also ends a cycle.
const MAX_PACKED_DEPTH: usize = 16;

pub(super) const CMSGPACK: Library = Library {
    name: "cmsgpack",
    functions: &[
        ("pack", pack),
        ("unpack", |frame| unpack(frame, 0, 0)),
        ("unpack_one", |frame| unpack(frame, 1, frame.integer_arg_or(2, 0)?)),
        ("unpack_limit", |frame| unpack(frame, frame.integer_arg(2)?, frame.integer_arg_or(3, 0)?)),
    ],
    constants: &[
        ("_NAME", Value::Bytes(b"cmsgpack")),
        ("_VERSION", Value::Bytes(b"lua-cmsgpack 0.4.0")),
    ],
};

fn pack(frame: &mut Frame<'_>) -> Result<Return> {
    if frame.args() == 0 {
        return Err(Error::argument(0, "MessagePack pack needs input."));
    }
    frame.shared().run.with_scratch(|out| {
        for slot in 1..=frame.args() {
            pack_value(frame, slot, 0, out)?;
        }
        frame.answer(Value::Bytes(out))
    })
}

fn pack_value(frame: &mut Frame<'_>, slot: Slot, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    frame.shared().check_room(out.len())?;
    frame.shared().step(1)?;
    match frame.get(slot) {
        Value::Bool(value) => out.push(0xc2 + u8::from(value)),
        Value::Number(number) => pack_number(number, out),
        Value::Bytes(bytes) => {
            match bytes.len() {
                len @ ..32 => out.push(0xa0 | len as u8),
                len @ ..256 => out.extend([0xd9, len as u8]),
                len => pack_length(0xda, len, out),
            }
            out.extend_from_slice(bytes);
        }
        Value::Table if depth < MAX_PACKED_DEPTH => pack_table(frame, slot, depth + 1, out)?,
        _ => out.push(0xc0),
    }
    Ok(())
}

/// Appends `marker` and the low `size` bytes of `bits`.
fn pack_marked(marker: u8, bits: u64, size: usize, out: &mut Vec<u8>) {
    out.push(marker);
    out.extend_from_slice(&bits.to_be_bytes()[8 - size..]);
}

/// `marker` announces a 16-bit length, and the one after it a 32-bit length.
fn pack_length(marker: u8, len: usize, out: &mut Vec<u8>) {
    let is_long = len > usize::from(u16::MAX);
    pack_marked(marker + u8::from(is_long), len as u64, 2 << u8::from(is_long), out);
}

fn pack_number(number: f64, out: &mut Vec<u8>) {
    let whole = truncate(number);
    let (marker, bits, size) = match whole {
        _ if whole as f64 != number && f64::from(number as f32) == number => {
            (0xca, (number as f32).to_bits().into(), 4)
        }
        _ if whole as f64 != number => (0xcb, number.to_bits(), 8),
        -32..=127 => return out.push(whole as u8),
        0x80..=0xff => (0xcc, whole as u64, 1),
        0x100..=0xffff => (0xcd, whole as u64, 2),
        0x1_0000..=0xffff_ffff => (0xce, whole as u64, 4),
        0x1_0000_0000.. => (0xcf, whole as u64, 8),
        -0x80..-32 => (0xd0, whole as u64, 1),
        -0x8000..-0x80 => (0xd1, whole as u64, 2),
        -0x8000_0000..-0x8000 => (0xd2, whole as u64, 4),
        _ => (0xd3, whole as u64, 8),
    };
    pack_marked(marker, bits, size, out);
}

fn pack_table(frame: &mut Frame<'_>, table: Slot, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let (mut count, mut last_index) = (0, 0.0_f64);
    frame.for_each(table, |frame, key, _| {
        count += 1;
        last_index = last_index.max(match frame.get(key) {
            Value::Number(index) if index >= 1.0 && index.fract() == 0.0 => index,
            _ => f64::INFINITY,
        });
        Ok(true)
    })?;
    let is_array = last_index == count as f64;
    match (count, is_array) {
        (..16, true) => out.push(0x90 | count as u8),
        (..16, false) => out.push(0x80 | count as u8),
        (_, true) => pack_length(0xdc, count, out),
        (_, false) => pack_length(0xde, count, out),
    }
    if is_array {
        for index in 1..=count as i32 {
            let element = frame.push_element(table, index)?;
            pack_value(frame, element, depth, out)?;
            frame.pop();
        }
    } else {
        frame.for_each(table, |frame, key, value| {
            pack_value(frame, key, depth, out)?;
            pack_value(frame, value, depth, out).map(|()| true)
        })?;
    }
    Ok(())
}

/// Unpacks `limit` values from `offset` on, behind the offset of the next one. With neither,
/// it unpacks all values and gives no offset.
fn unpack(frame: &mut Frame<'_>, limit: i64, offset: i64) -> Result<Return> {
    let data = frame.bytes_arg(1)?;
    let len = data.len();
    if limit < 0 || offset < 0 {
        return Err(Error::text(format!(
            "Invalid request to unpack with offset of {offset} and limit of {len}."
        )));
    }
    let Some(mut rest) = data.get(offset as usize..) else {
        return Err(Error::text(format!("Start offset {offset} greater than input length {len}.")));
    };
    let is_partial = limit != 0 || offset != 0;
    if is_partial {
        frame.push(Value::Nil)?;
    }
    for _ in 0..if is_partial { limit } else { i64::MAX } {
        if rest.is_empty() {
            break;
        }
        frame.reserve_for(
            2,
            "too many return values at once; use unpack_one or unpack_limit instead.",
        )?;
        unpack_value(frame, &mut rest, 0)?;
    }
    if is_partial {
        frame.push_number(if rest.is_empty() { -1.0 } else { (len - rest.len()) as f64 })?;
        frame.replace(frame.args() + 1);
    }
    frame.answer_pushed()
}

fn take<'d>(rest: &mut &'d [u8], len: u64) -> Result<&'d [u8]> {
    rest.split_off(..len as usize).ok_or_else(|| Error::text("Missing bytes in input."))
}

fn take_bits(rest: &mut &[u8], size: u64) -> Result<u64> {
    Ok(take(rest, size)?.iter().fold(0, |bits, &byte| (bits << 8) | u64::from(byte)))
}

fn unpack_value(frame: &mut Frame<'_>, rest: &mut &[u8], depth: usize) -> Result<()> {
    frame.shared().step(1)?;
    let marker = take_bits(rest, 1)?;
    let (len, is_map) = match marker {
        0x80..=0x9f => (marker & 0xf, marker < 0x90),
        0xdc..=0xdf => (take_bits(rest, 2 << (marker & 1))?, marker >= 0xde),
        _ => return frame.push(unpack_scalar(marker, rest)?),
    };
    if depth == MAX_DEPTH {
        return Err(Error::text("stack overflow (too many nested data structures)"));
    }
    // Each element takes a byte at least, so a length that lies cannot reserve much.
    let table = frame.push_table(if is_map { 0 } else { rest.len().min(len as usize) }, 0)?;
    for index in 1..=len {
        unpack_value(frame, rest, depth + 1)?;
        if is_map {
            unpack_value(frame, rest, depth + 1)?;
            frame.raw_set(table)?;
        } else {
            frame.set_element(table, index as i32)?;
        }
    }
    Ok(())
}

fn unpack_scalar<'d>(marker: u64, rest: &mut &'d [u8]) -> Result<Value<'d>> {
    Ok(match marker {
        ..=0x7f | 0xe0.. => Value::Number((marker as i8).into()),
        0xa0..=0xbf => Value::Bytes(take(rest, marker & 0x1f)?),
        0xc0 => Value::Nil,
        0xc2 | 0xc3 => Value::Bool(marker == 0xc3),
        0xca => Value::Number(f32::from_bits(take_bits(rest, 4)? as u32).into()),
        0xcb => Value::Number(f64::from_bits(take_bits(rest, 8)?)),
        0xcc..=0xcf => Value::Number(take_bits(rest, 1 << (marker & 3))? as i64 as f64),
        0xd0..=0xd3 => {
            let size = 1 << (marker & 3);
            let unused_bits = 64 - 8 * size;
            Value::Number(((take_bits(rest, size)? << unused_bits) as i64 >> unused_bits) as f64)
        }
        0xd9..=0xdb => {
            let len = take_bits(rest, 1 << (marker - 0xd9))?;
            Value::Bytes(take(rest, len)?)
        }
        _ => return Err(Error::text("Bad data format in input.")),
    })
}

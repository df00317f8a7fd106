//! `bit`: operations on 32-bit integers, with the interface of Lua BitOp.

use super::Library;
use crate::error::Result;
use crate::raw::{Frame, Return, Slot};
use crate::value::Value;

pub(super) const BIT: Library = Library {
    name: "bit",
    functions: &[
        ("tobit", |frame| unary(frame, |bits| bits)),
        ("bnot", |frame| unary(frame, |bits| !bits)),
        ("bswap", |frame| unary(frame, u32::swap_bytes)),
        ("band", |frame| fold(frame, |left, right| left & right)),
        ("bor", |frame| fold(frame, |left, right| left | right)),
        ("bxor", |frame| fold(frame, |left, right| left ^ right)),
        ("lshift", |frame| shift(frame, u32::wrapping_shl)),
        ("rshift", |frame| shift(frame, u32::wrapping_shr)),
        ("arshift", |frame| shift(frame, |bits, by| (bits as i32).wrapping_shr(by) as u32)),
        ("rol", |frame| shift(frame, u32::rotate_left)),
        ("ror", |frame| shift(frame, u32::rotate_right)),
        ("tohex", tohex),
    ],
    constants: &[],
};

/// Adding 2^52 + 2^51 rounds a number and leaves it, modulo 2^32, in the low bits of the sum.
fn bits_arg(frame: &Frame<'_>, slot: Slot) -> Result<u32> {
    Ok((frame.number_arg(slot)? + (3_u64 << 51) as f64).to_bits() as u32)
}

fn answer(frame: &mut Frame<'_>, bits: u32) -> Result<Return> {
    frame.answer(Value::Number(f64::from(bits as i32)))
}

fn unary(frame: &mut Frame<'_>, apply: impl Fn(u32) -> u32) -> Result<Return> {
    answer(frame, apply(bits_arg(frame, 1)?))
}

fn shift(frame: &mut Frame<'_>, apply: impl Fn(u32, u32) -> u32) -> Result<Return> {
    answer(frame, apply(bits_arg(frame, 1)?, bits_arg(frame, 2)?))
}

fn fold(frame: &mut Frame<'_>, apply: impl Fn(u32, u32) -> u32) -> Result<Return> {
    let mut bits = bits_arg(frame, 1)?;
    for slot in (2..=frame.args()).rev() {
        bits = apply(bits, bits_arg(frame, slot)?);
    }
    answer(frame, bits)
}

fn tohex(frame: &mut Frame<'_>) -> Result<Return> {
    let bits = bits_arg(frame, 1)?;
    let digits = if frame.args() < 2 { 8 } else { bits_arg(frame, 2)? as i32 };
    let text = if digits < 0 { format!("{bits:08X}") } else { format!("{bits:08x}") };
    frame.answer(Value::Bytes(&text.as_bytes()[8 - digits.unsigned_abs().min(8) as usize..]))
}

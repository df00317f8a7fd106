//! `math.random`, with a state that belongs to the script. It is POSIX's `rand48` generator, so
//! that a seed gives the numbers that it gives on Valkey.

use super::Library;
use crate::error::{Error, Result};
use crate::raw::{Frame, Return};
use crate::value::Value;

pub(super) const MATH: Library = Library {
    name: "math",
    functions: &[("random", random), ("randomseed", randomseed)],
    constants: &[],
};

fn randomseed(frame: &mut Frame<'_>) -> Result<Return> {
    let seed = frame.integer_arg(1)? as u32;
    frame.shared().run.random.set(Some((u64::from(seed) << 16) | 0x330E));
    Ok(Return::Values(0))
}

fn random(frame: &mut Frame<'_>) -> Result<Return> {
    let state = &frame.shared().run.random;
    let previous = state.get().unwrap_or_else(|| fastrand::u64(..));
    let next = previous.wrapping_mul(0x5_DEEC_E66D).wrapping_add(0xB) & ((1 << 48) - 1);
    state.set(Some(next));
    let fraction = f64::from((next >> 17) as i32 % i32::MAX) / f64::from(i32::MAX);
    let bound = |slot| frame.integer_arg(slot).map(|bound| f64::from(bound as i32));
    let (low, high) = match frame.args() {
        0 => return frame.answer(Value::Number(fraction)),
        1 => (1.0, bound(1)?),
        2 => (bound(1)?, bound(2)?),
        _ => return Err(Error::text("wrong number of arguments")),
    };
    if low > high {
        return Err(Error::argument(frame.args(), "interval is empty"));
    }
    frame.answer(Value::Number((fraction * (high - low + 1.0)).floor() + low))
}

//! Deadlines and timeouts.

use super::{Extended, int, upper};
use crate::engine::Context;
use crate::error::{Error, Outcome};
use crate::table::Args;

/// How a deadline is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeForm {
    /// Seconds from now.
    Ex,
    /// Milliseconds from now.
    Px,
    /// Unix seconds.
    ExAt,
    /// Unix milliseconds.
    PxAt,
}

impl TimeForm {
    /// The form that an upper-case keyword names.
    #[inline]
    pub fn named(keyword: &[u8]) -> Option<Self> {
        match keyword {
            b"EX" => Some(Self::Ex),
            b"PX" => Some(Self::Px),
            b"EXAT" => Some(Self::ExAt),
            b"PXAT" => Some(Self::PxAt),
            _ => None,
        }
    }

    /// The Unix millisecond that `amount` stands for, unless that overflows.
    #[inline]
    pub fn to_unix_ms(self, amount: i64, now_ms: u64) -> Option<i64> {
        let in_seconds = matches!(self, Self::Ex | Self::ExAt);
        amount
            .checked_mul(if in_seconds { 1000 } else { 1 })?
            .checked_add_unsigned(self.base_ms(now_ms))
    }

    /// A deadline in this form. Seconds are rounded to the nearest.
    pub fn amount(self, deadline_ms: u64, now_ms: u64) -> u64 {
        let amount_ms = deadline_ms.saturating_sub(self.base_ms(now_ms));
        if matches!(self, Self::Ex | Self::ExAt) { (amount_ms + 500) / 1000 } else { amount_ms }
    }

    /// Reads a deadline whose amount must be positive, as SET's is.
    #[inline]
    pub fn deadline_ms(self, cx: &Context<'_>, argument: &[u8]) -> Outcome<u64> {
        let amount = Some(int(argument)?).filter(|&amount| amount > 0);
        let deadline_ms = amount.and_then(|amount| self.to_unix_ms(amount, cx.now_ms()));
        deadline_ms.map(i64::unsigned_abs).ok_or_else(|| Self::invalid(cx))
    }

    pub fn invalid(cx: &Context<'_>) -> Error {
        format!("ERR invalid expire time in '{}' command", cx.command.name).into()
    }

    #[inline]
    fn base_ms(self, now_ms: u64) -> u64 {
        if matches!(self, Self::Ex | Self::Px) { now_ms } else { 0 }
    }
}

/// When a new deadline may replace the old one: NX, XX, GT and LT.
#[derive(Default)]
pub(crate) struct ExpireConditions {
    unset: bool,
    set: bool,
    later: bool,
    sooner: bool,
}

impl ExpireConditions {
    pub fn parse(options: Args<'_>) -> Outcome<Self> {
        let mut parsed = Self::default();
        for option in options {
            match &*upper(option) {
                b"NX" => parsed.unset = true,
                b"XX" => parsed.set = true,
                b"GT" => parsed.later = true,
                b"LT" => parsed.sooner = true,
                _ => return Err(Error::quoting("ERR Unsupported option ", option, "")),
            }
        }
        if parsed.unset && (parsed.set || parsed.later || parsed.sooner) {
            Err(Error::new("ERR NX and XX, GT or LT options at the same time are not compatible"))
        } else if parsed.later && parsed.sooner {
            Err(Error::new("ERR GT and LT options at the same time are not compatible"))
        } else {
            Ok(parsed)
        }
    }

    /// No deadline counts as later than any.
    pub fn allow(&self, old_ms: Option<u64>, new_ms: u64) -> bool {
        match old_ms {
            None => !self.set && !self.later,
            Some(old_ms) => {
                !self.unset && (!self.later || new_ms > old_ms) && (!self.sooner || new_ms < old_ms)
            }
        }
    }
}

/// Reads the seconds that a blocking command may wait. `None` is for ever.
pub(crate) fn timeout_ms(cx: &Context<'_>, argument: &[u8]) -> Outcome<Option<u64>> {
    let seconds = Extended::parse(argument)
        .ok_or(Error::new("ERR timeout is not a float or out of range"))?;
    match (seconds.to_f64() * 1000.0).ceil() {
        0.0 => Ok(None),
        ..0.0 => Err(Error::new("ERR timeout is negative")),
        ms if ms + (cx.now_ms() as f64) < i64::MAX as f64 => Ok(Some(ms as u64)),
        _ => Err(Error::new("ERR timeout is out of range")),
    }
}

/// Like [`timeout_ms`], for an argument in whole milliseconds.
pub(crate) fn whole_timeout_ms(cx: &Context<'_>, argument: &[u8]) -> Outcome<Option<u64>> {
    match int(argument).map_err(|_| Error::new("ERR timeout is not an integer or out of range"))? {
        0 => Ok(None),
        ..0 => Err(Error::new("ERR timeout is negative")),
        ms if ms.checked_add_unsigned(cx.now_ms()).is_some() => Ok(Some(ms.unsigned_abs())),
        _ => Err(Error::new("ERR timeout is out of range")),
    }
}

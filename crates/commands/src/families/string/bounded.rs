//! INCREX: a counter with bounds and a deadline, as rate limiters need.

use super::counter::{INCRBY, INCRBYFLOAT, current};
use crate::prelude::*;
use crate::text::{Extended, TimeForm};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("increx", -2, increx).grows(Keys::EXCHANGE).fast().doc(
        "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] [ENX]",
        "Adds to a number within bounds, and returns it with what was added.",
    )];

/// The two kinds of number that a counter holds.
trait Number: Copy + PartialOrd + Default {
    const EVENT: Event;
    const INVALID: &str;
    /// The bounds of the type itself.
    fn limits() -> (Self, Self);
    fn parse(text: &[u8]) -> Option<Self>;
    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn text(self) -> Vec<u8>;
    fn reply(self, out: &mut Reply);
}

impl Number for i64 {
    const EVENT: Event = INCRBY;
    const INVALID: &str = "is not an integer or out of range";

    fn limits() -> (Self, Self) {
        (Self::MIN, Self::MAX)
    }

    fn parse(text: &[u8]) -> Option<Self> {
        hotslot_resp::parse_i64(text)
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    fn text(self) -> Vec<u8> {
        itoa::Buffer::new().format(self).into()
    }

    fn reply(self, out: &mut Reply) {
        out.int(self);
    }
}

impl Number for Extended {
    const EVENT: Event = INCRBYFLOAT;
    const INVALID: &str = "is not a valid float";

    fn limits() -> (Self, Self) {
        (-Self::largest(), Self::largest())
    }

    fn parse(text: &[u8]) -> Option<Self> {
        Self::parse(text)
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_add(-other)
    }

    fn text(self) -> Vec<u8> {
        self.to_text()
    }

    fn reply(self, out: &mut Reply) {
        out.double_text(&self.to_text());
    }
}

#[derive(Default)]
struct Options<'a> {
    increment: Option<&'a [u8]>,
    is_float: bool,
    saturate: bool,
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    time: Option<(TimeForm, &'a [u8])>,
    persist: bool,
    only_if_no_deadline: bool,
}

impl<'a> Options<'a> {
    fn parse(options: Args<'a>) -> Outcome<Self> {
        let (mut it, mut words) = (Self::default(), Words(options));
        while let Some(keyword) = words.keyword() {
            let has_deadline = it.persist || it.time.is_some();
            match (&*keyword, TimeForm::named(&keyword)) {
                (b"BYINT" | b"BYFLOAT", _) if it.increment.is_none() => {
                    (it.increment, it.is_float) = (Some(words.value()?), *keyword == *b"BYFLOAT");
                    if it.is_float {
                        it.increment::<Extended>().map(drop)
                    } else {
                        it.increment::<i64>().map(drop)
                    }?;
                }
                (b"SATURATE", _) if !it.saturate => it.saturate = true,
                (b"LBOUND", _) if it.lower.is_none() => it.lower = Some(words.value()?),
                (b"UBOUND", _) if it.upper.is_none() => it.upper = Some(words.value()?),
                (b"PERSIST", _) if !has_deadline && !it.only_if_no_deadline => it.persist = true,
                (b"ENX", _) if !it.persist && !it.only_if_no_deadline => {
                    it.only_if_no_deadline = true
                }
                (_, Some(form)) if !has_deadline => it.time = Some((form, words.value()?)),
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(it)
    }

    fn increment<N: Number>(&self) -> Outcome<N> {
        finite(
            "Increment",
            self.increment.unwrap_or(b"1"),
            "ERR BYFLOAT increment cannot be Infinity",
        )
    }
}

fn increx(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let options = Options::parse(&args[2..])?;
    if options.is_float {
        add::<Extended>(cx, args[1], &options)
    } else {
        add::<i64>(cx, args[1], &options)
    }
}

fn number<N: Number>(what: &str, text: &[u8]) -> Outcome<N> {
    N::parse(text).ok_or_else(|| format!("ERR {what} {}", N::INVALID).into())
}

/// `infinite` is the error for a float that is.
fn finite<N: Number>(what: &str, text: &[u8], infinite: &'static str) -> Outcome<N> {
    number::<N>(what, text)?.plus(N::default()).ok_or(Error::new(infinite))
}

fn add<N: Number>(cx: &mut Context<'_>, key: &[u8], options: &Options<'_>) -> Outcome {
    let increment: N = options.increment()?;
    let lower = options.lower.map_or(Ok(N::limits().0), |text| number("LBOUND", text))?;
    let upper = options.upper.map_or(Ok(N::limits().1), |text| number("UBOUND", text))?;
    if lower > upper {
        return Err(Error::new("ERR LBOUND can't be greater than UBOUND"));
    }
    if options.only_if_no_deadline && options.time.is_none() {
        return Err(Error::new("ERR ENX flag requires an expiration"));
    }
    let deadline_ms =
        options.time.map(|(form, amount)| form.deadline_ms(cx, amount)).transpose()?;
    let old: N = finite("value", current(cx, key)?, "ERR value cannot be Infinity")?;
    let (new, added) = match old.plus(increment) {
        Some(sum) if lower <= sum && sum <= upper => (Some(sum), sum.minus(old)),
        _ if !options.saturate => (None, Some(N::default())),
        sum => {
            let is_high = sum.map_or(increment > N::default(), |sum| sum > upper);
            let bound = if is_high { upper } else { lower };
            (Some(bound), bound.minus(old))
        }
    };
    let added = added.ok_or(Error::new("ERR applied increment would overflow"))?;
    cx.out.array(2);
    new.unwrap_or(old).reply(cx.out);
    added.reply(cx.out);
    if let Some(new) = new {
        cx.keyspace.set(key, Value::string(new.text()), Deadline::Keep, N::EVENT);
        let has_deadline = cx.keyspace.current(key).is_some_and(|it| it.deadline_ms().is_some());
        match deadline_ms {
            Some(_) if options.only_if_no_deadline && has_deadline => false,
            Some(deadline_ms) => cx.expire_at(key, deadline_ms),
            None => options.persist && cx.persist(key),
        };
    }
    Ok(())
}

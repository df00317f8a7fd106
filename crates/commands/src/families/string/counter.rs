//! Strings that hold numbers.

use crate::prelude::*;
use crate::text::Extended;

pub(super) const INCRBY: Event = Event::new(Class::String, "incrby");
pub(super) const INCRBYFLOAT: Event = Event::new(Class::String, "incrbyfloat");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("incr", 2, |cx, args| add(cx, args[1], 1))
        .grows(Keys::EXCHANGE)
        .fast()
        .doc("key", "Adds one to an integer."),
    Command::new("decr", 2, |cx, args| add(cx, args[1], -1))
        .grows(Keys::EXCHANGE)
        .fast()
        .doc("key", "Subtracts one from an integer."),
    Command::new("incrby", 3, |cx, args| add(cx, args[1], text::int(args[2])?))
        .grows(Keys::EXCHANGE)
        .fast()
        .doc("key increment", "Adds to an integer."),
    Command::new("decrby", 3, decrby)
        .grows(Keys::EXCHANGE)
        .fast()
        .doc("key decrement", "Subtracts from an integer."),
    Command::new("incrbyfloat", 3, incrbyfloat)
        .grows(Keys::EXCHANGE)
        .fast()
        .doc("key increment", "Adds to a floating-point number."),
];

/// The text of the number at `key`. A missing key counts as zero.
#[inline]
pub(super) fn current<'c>(cx: &'c mut Context<'_>, key: &[u8]) -> Outcome<&'c [u8]> {
    let text = cx.keyspace.current(key).map(|entry| entry.string()).transpose()?;
    Ok(text.map_or(b"0", |text| text.bytes()))
}

fn add(cx: &mut Context<'_>, key: &[u8], increment: i64) -> Outcome {
    let sum = text::int(current(cx, key)?)?.checked_add(increment).ok_or(Error::OVERFLOW)?;
    let mut digits = itoa::Buffer::new();
    cx.keyspace.set(key, Value::string(digits.format(sum).as_bytes()), Deadline::Keep, INCRBY);
    cx.out.int(sum);
    Ok(())
}

fn decrby(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let increment = text::int(args[2])?.checked_neg();
    add(cx, args[1], increment.ok_or(Error::new("ERR decrement would overflow"))?)
}

fn incrbyfloat(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let old = Extended::parse(current(cx, args[1])?).ok_or(Error::NOT_A_FLOAT)?;
    let sum = old.checked_add(Extended::parse(args[2]).ok_or(Error::NOT_A_FLOAT)?);
    let sum = sum.ok_or(Error::NOT_FINITE)?.to_text();
    cx.keyspace.set(args[1], Value::string(&sum), Deadline::Keep, INCRBYFLOAT);
    cx.out.bulk(sum);
    Ok(())
}

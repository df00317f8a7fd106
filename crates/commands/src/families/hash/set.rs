//! Writing and deleting fields.

use hotslot_collections::hash::Hash;
use hotslot_resp::parse_i64;

use super::{edit_each, field_list};
use crate::prelude::*;
use crate::text::Extended;

pub(super) const HSET: Event = Event::new(Class::Hash, "hset");
const HDEL: Event = Event::new(Class::Hash, "hdel");
const HINCRBY: Event = Event::new(Class::Hash, "hincrby");
const HINCRBYFLOAT: Event = Event::new(Class::Hash, "hincrbyfloat");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hset", -4, |cx, args| put(cx, args).map(|added| cx.out.count(added)))
        .grows(Keys::CHANGE)
        .fast()
        .member(2)
        .doc("key field value [field value ...]", "Sets fields, and returns how many are new."),
    Command::new("hmset", -4, |cx, args| put(cx, args).map(|_| cx.out.ok()))
        .grows(Keys::CHANGE)
        .fast()
        .member(2)
        .doc("key field value [field value ...]", "Sets fields."),
    Command::new("hsetnx", 4, hsetnx)
        .grows(Keys::ADD)
        .fast()
        .member(2)
        .doc("key field value", "Sets a field if it does not exist."),
    Command::new("hincrby", 4, hincrby)
        .grows(Keys::EXCHANGE)
        .fast()
        .member(2)
        .doc("key field increment", "Adds to the integer in a field."),
    Command::new("hincrbyfloat", 4, hincrbyfloat)
        .grows(Keys::EXCHANGE)
        .fast()
        .member(2)
        .doc("key field increment", "Adds to the floating-point number in a field."),
    Command::new("hdel", -3, hdel)
        .writes(Keys::TRIM)
        .fast()
        .member(2)
        .doc("key field [field ...]", "Deletes fields."),
    Command::new("hgetdel", -5, hgetdel)
        .writes(Keys::POP)
        .fast()
        .doc("key FIELDS numfields field [field ...]", "Deletes fields and returns their values."),
];

/// Returns how many fields are new.
fn put(cx: &mut Context<'_>, args: Args<'_>) -> Outcome<usize> {
    let pairs = text::pairs(&args[2..]).ok_or_else(|| cx.arity_error())?;
    Ok(cx.keyspace.edit_or_create::<Hash, _>(args[1], HSET, |hash| {
        pairs.iter().filter(|[name, value]| hash.insert(name, value)).count()
    })?)
}

fn hsetnx(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let added = cx.keyspace.edit_or_create::<Hash, _>(args[1], HSET, |hash| {
        hash.upsert(args[2], |old| old.is_none().then_some((args[3], None)))
    })?;
    cx.out.flag(added);
    Ok(())
}

/// Replaces the number in a field with what `add` makes of its text, and keeps the deadline. A
/// missing field counts as zero.
#[inline]
fn update_number<'v>(
    cx: &mut Context<'_>,
    args: Args<'_>,
    event: Event,
    add: impl FnOnce(&[u8]) -> Outcome<&'v [u8]>,
) -> Outcome {
    cx.keyspace.edit_or_create::<Hash, _>(args[1], event, |hash| {
        let mut outcome = Ok(());
        hash.upsert(args[2], |old| {
            let sum = add(old.map_or(b"0", |field| field.value));
            let sum = sum.map_err(|error| outcome = Err(error)).ok()?;
            Some((sum, old.and_then(|field| field.deadline_ms)))
        });
        outcome
    })?
}

fn hincrby(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (increment, mut sum) = (text::int(args[3])?, 0);
    let digits = &mut itoa::Buffer::new();
    update_number(cx, args, HINCRBY, |old| {
        let old = parse_i64(old).ok_or(Error::new("ERR hash value is not an integer"))?;
        sum = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
        Ok(digits.format(sum).as_bytes())
    })?;
    cx.out.int(sum);
    Ok(())
}

fn hincrbyfloat(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let increment = Extended::parse(args[3]).ok_or(Error::NOT_A_FLOAT)?;
    if !increment.is_finite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    let mut digits = Vec::new();
    update_number(cx, args, HINCRBYFLOAT, |old| {
        let old = Extended::parse(old).ok_or(Error::new("ERR hash value is not a float"))?;
        digits = old.checked_add(increment).ok_or(Error::NOT_FINITE)?.to_text();
        Ok(&digits)
    })?;
    cx.out.bulk(digits);
    Ok(())
}

fn hdel(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let removed = cx.keyspace.edit::<Hash, _>(args[1], HDEL, |hash| {
        args[2..].iter().filter(|name| hash.remove(name)).count()
    })?;
    cx.out.count(removed.unwrap_or(0));
    Ok(())
}

fn hgetdel(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    edit_each(cx, args[1], field_list::names(&args[2..])?, HDEL, |hash, name, out| {
        out.bulk_or_null(hash.read().value(name));
        hash.remove(name);
    })
}

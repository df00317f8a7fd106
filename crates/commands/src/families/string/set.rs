//! Writing whole strings. One function, [`put`], serves every form of SET.

use super::get::digest_of;
use crate::prelude::*;
use crate::text::TimeForm;

const SET: Event = Event::new(Class::String, "set");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("set", -3, set).grows(Keys::EXCHANGE).flags(Flags::BRIEF).doc(
        "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
        "Sets a string, whatever the key held.",
    ),
    Command::new("setnx", 3, msetnx)
        .grows(&[Keys::at(1, KeyUse::OW.union(KeyUse::INSERT))])
        .fast()
        .doc("key value", "Sets a string if the key does not exist."),
    Command::new("setex", 4, |cx, args| setex(cx, args, TimeForm::Ex))
        .grows(Keys::REPLACE)
        .doc("key seconds value", "Sets a string that lives for some seconds."),
    Command::new("psetex", 4, |cx, args| setex(cx, args, TimeForm::Px))
        .grows(Keys::REPLACE)
        .doc("key milliseconds value", "Sets a string that lives for some milliseconds."),
    Command::new("getset", 3, getset)
        .grows(Keys::EXCHANGE)
        .fast()
        .doc("key value", "Sets a string and returns the old one."),
    Command::new("mset", -3, mset)
        .grows(&[Keys::range(1, -1, KeyUse::REPLACE).with_values()])
        .spread(Spread::ByKey, Merge::AllOk).doc("key value [key value ...]", "Sets several strings at once."),
    Command::new("msetnx", -3, msetnx)
        .grows(&[Keys::range(1, -1, KeyUse::OW.union(KeyUse::INSERT)).with_values()])
        .doc("key value [key value ...]", "Sets several strings if none of the keys exists."),
    Command::new("msetex", -4, msetex)
        .grows(&[Keys::counted(1, KeyUse::REPLACE).with_values()])
        .doc(
            "numkeys key value [key value ...] [NX | XX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
            "Sets several strings with one deadline.",
        ),
    Command::new("delifeq", 3, |cx, args| delete_if(cx, args[1], Condition::Equal(args[2])))
        .writes(&[Keys::at(1, KeyUse::REMOVE)])
        .fast()
        .doc("key value", "Deletes a string if it equals a value."),
    Command::new("delex", -2, delex)
        .writes(Keys::TRIM)
        .fast()
        .doc("key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]", "Deletes a key, if its string meets a condition."),
];

/// What a key must hold for a write to happen.
#[derive(Clone, Copy)]
enum Condition<'a> {
    Absent,
    Present,
    Equal(&'a [u8]),
    NotEqual(&'a [u8]),
    DigestEqual(&'a [u8]),
    DigestNotEqual(&'a [u8]),
}

impl Condition<'_> {
    fn holds(self, cx: &mut Context<'_>, key: &[u8]) -> Outcome<bool> {
        Ok(match (self, cx.keyspace.current(key)) {
            (_, None) => matches!(self, Self::Absent | Self::NotEqual(_) | Self::DigestNotEqual(_)),
            (Self::Present, Some(_)) => true,
            (Self::Absent, Some(_)) => false,
            (Self::Equal(value), Some(entry)) => entry.string()?.bytes() == value,
            (Self::NotEqual(value), Some(entry)) => entry.string()?.bytes() != value,
            (Self::DigestEqual(digest), Some(entry)) => {
                has_digest(entry.string()?.bytes(), digest)?
            }
            (Self::DigestNotEqual(digest), Some(entry)) => {
                !has_digest(entry.string()?.bytes(), digest)?
            }
        })
    }
}

fn has_digest(bytes: &[u8], digest: &[u8]) -> Outcome<bool> {
    let own = digest_of(bytes);
    if digest.len() != own.len() {
        return Err(Error::new("ERR must be exactly 16 hexadecimal characters"));
    }
    Ok(digest.eq_ignore_ascii_case(own.as_bytes()))
}

struct Options<'a> {
    condition: Option<Condition<'a>>,
    get: bool,
    deadline: Deadline,
}

impl<'a> Options<'a> {
    /// An option may be repeated, but not contradicted. Some are for a single key only.
    #[inline]
    fn parse(cx: &Context<'_>, options: Args<'a>, is_single: bool) -> Outcome<Self> {
        let (mut condition, mut get, mut keep, mut time) = (None, false, false, None);
        let mut words = Words(options);
        while let Some(keyword) = words.keyword() {
            match (&*keyword, condition, TimeForm::named(&keyword)) {
                (b"NX", None | Some(Condition::Absent), _) => condition = Some(Condition::Absent),
                (b"XX", None | Some(Condition::Present), _) => condition = Some(Condition::Present),
                (b"IFEQ", None, _) if is_single => {
                    condition = Some(Condition::Equal(words.value()?))
                }
                (b"IFNE", None | Some(Condition::NotEqual(_)), _) if is_single => {
                    condition = Some(Condition::NotEqual(words.value()?));
                }
                (b"IFDEQ", None | Some(Condition::DigestEqual(_)), _) if is_single => {
                    condition = Some(Condition::DigestEqual(words.value()?));
                }
                (b"IFDNE", None | Some(Condition::DigestNotEqual(_)), _) if is_single => {
                    condition = Some(Condition::DigestNotEqual(words.value()?));
                }
                (b"GET", ..) if is_single => get = true,
                (b"KEEPTTL", ..) if time.is_none() => keep = true,
                (.., Some(form)) if !keep && time.is_none_or(|(earlier, _)| earlier == form) => {
                    time = Some((form, words.value()?));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        let deadline = match time {
            Some((form, amount)) => Deadline::At(form.deadline_ms(cx, amount)?),
            None if keep => Deadline::Keep,
            None => Deadline::Never,
        };
        Ok(Self { condition, get, deadline })
    }
}

#[inline]
fn put(cx: &mut Context<'_>, key: &[u8], value: &[u8], deadline: Deadline) {
    if matches!(deadline, Deadline::At(deadline_ms) if deadline_ms <= cx.now_ms()) {
        cx.keyspace.expire_now(key);
        return;
    }
    let value = cx.value(value);
    cx.keyspace.set(key, value, deadline, SET);
    if let Deadline::At(_) = deadline {
        cx.keyspace.announce(key, Event::EXPIRE);
    }
}

/// Sets all `pairs` if each key meets the condition. Returns whether it did.
fn put_all(cx: &mut Context<'_>, pairs: &[[&[u8]; 2]], options: &Options<'_>) -> Outcome<bool> {
    if let Some(condition) = options.condition {
        for [key, _] in pairs {
            if !condition.holds(cx, key)? {
                return Ok(false);
            }
        }
    }
    pairs.iter().for_each(|[key, value]| put(cx, key, value, options.deadline));
    Ok(true)
}

fn set(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let options = Options::parse(cx, &args[3..], true)?;
    if options.get {
        cx.reply_string(args[1])?;
    }
    match put_all(cx, &[[args[1], args[2]]], &options)? {
        _ if options.get => {}
        true => cx.out.ok(),
        false => cx.out.null(),
    }
    Ok(())
}

fn setex(cx: &mut Context<'_>, args: Args<'_>, form: TimeForm) -> Outcome {
    put(cx, args[1], args[3], Deadline::At(form.deadline_ms(cx, args[2])?));
    cx.out.ok();
    Ok(())
}

fn getset(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.reply_string(args[1])?;
    put(cx, args[1], args[2], Deadline::Never);
    Ok(())
}

fn mset(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let pairs = text::pairs(&args[1..]).ok_or_else(|| cx.arity_error())?;
    pairs.iter().for_each(|[key, value]| put(cx, key, value, Deadline::Never));
    cx.out.ok();
    Ok(())
}

fn msetnx(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let pairs = text::pairs(&args[1..]).ok_or_else(|| cx.arity_error())?;
    let options =
        Options { condition: Some(Condition::Absent), get: false, deadline: Deadline::Never };
    let done = put_all(cx, pairs, &options)?;
    cx.out.flag(done);
    Ok(())
}

fn msetex(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let count = text::int_in(args[1], 1..=i32::MAX.into())
        .map_err(|_| Error::new("ERR invalid numkeys value or out of range"))?;
    let (pairs, options) = args[2..].split_at_checked(count as usize * 2).ok_or(Error::SYNTAX)?;
    let options = Options::parse(cx, options, false)?;
    let done = put_all(cx, pairs.as_chunks().0, &options)?;
    cx.out.flag(done);
    Ok(())
}

fn delete_if(cx: &mut Context<'_>, key: &[u8], condition: Condition<'_>) -> Outcome {
    let deleted = condition.holds(cx, key)? && cx.keyspace.remove(key, Event::DEL);
    cx.out.flag(deleted);
    Ok(())
}

fn delex(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (key, keyword, value) = match *args {
        [_, key] => return delete_if(cx, key, Condition::Present),
        [_, key, keyword, value] => (key, upper(keyword), value),
        _ => return Err(cx.arity_error()),
    };
    let condition = match (cx.keyspace.current(key).map(|entry| entry.kind()), &*keyword) {
        (None, _) => Condition::Present,
        (Some(Kind::String), b"IFEQ") => Condition::Equal(value),
        (Some(Kind::String), b"IFNE") => Condition::NotEqual(value),
        (Some(Kind::String), b"IFDEQ") => Condition::DigestEqual(value),
        (Some(Kind::String), b"IFDNE") => Condition::DigestNotEqual(value),
        (Some(Kind::String), _) => {
            return Err(Error::new("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"));
        }
        (Some(_), _) => {
            return Err(Error::new("ERR Key should be of string type if conditions are specified"));
        }
    };
    delete_if(cx, key, condition)
}

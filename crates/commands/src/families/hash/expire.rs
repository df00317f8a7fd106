//! The deadlines of fields.

use hotslot_collections::hash::Hash;

use super::get::reply_values;
use super::set::HSET;
use super::{edit_each, field_list, read};
use crate::prelude::*;
use crate::text::ExpireConditions;
use crate::text::TimeForm::{self, Ex, ExAt, Px, PxAt};

const HEXPIRE: Event = Event::new(Class::Hash, "hexpire");
const HPERSIST: Event = Event::new(Class::Hash, "hpersist");

/// A command gave fields a deadline that had already come.
const HEXPIRED: Event = Event::new(Class::Hash, "hexpired");

// What these commands answer for each field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const CHANGED: i64 = 1;
const DELETED: i64 = 2;

const KEY_AND_FIELDS: &str = "key FIELDS numfields field [field ...]";

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hexpire", -6, |cx, args| hexpire(cx, args, Ex)).writes(Keys::CHANGE).fast().member(-1).doc(
        "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Lets fields live for some seconds.",
    ),
    Command::new("hpexpire", -6, |cx, args| hexpire(cx, args, Px)).writes(Keys::CHANGE).fast().member(-1).doc(
        "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Lets fields live for some milliseconds.",
    ),
    Command::new("hexpireat", -6, |cx, args| hexpire(cx, args, ExAt)).writes(Keys::CHANGE).fast().member(-1).doc(
        "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Lets fields live until a second.",
    ),
    Command::new("hpexpireat", -6, |cx, args| hexpire(cx, args, PxAt)).writes(Keys::CHANGE).fast().member(-1).doc(
        "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Lets fields live until a millisecond.",
    ),
    Command::new("hpersist", -5, hpersist)
        .writes(Keys::CHANGE)
        .fast()
        .member(-1)
        .doc(KEY_AND_FIELDS, "Removes the deadlines of fields."),
    Command::new("httl", -5, |cx, args| httl(cx, args, Ex))
        .reads(Keys::READ)
        .fast()
        .member(-1)
        .doc(KEY_AND_FIELDS, "Returns the seconds that fields have left."),
    Command::new("hpttl", -5, |cx, args| httl(cx, args, Px))
        .reads(Keys::READ)
        .fast()
        .member(-1)
        .doc(KEY_AND_FIELDS, "Returns the milliseconds that fields have left."),
    Command::new("hexpiretime", -5, |cx, args| httl(cx, args, ExAt))
        .reads(Keys::READ)
        .fast()
        .doc(KEY_AND_FIELDS, "Returns the deadlines of fields in Unix seconds."),
    Command::new("hpexpiretime", -5, |cx, args| httl(cx, args, PxAt))
        .reads(Keys::READ)
        .fast()
        .doc(KEY_AND_FIELDS, "Returns the deadlines of fields in Unix milliseconds."),
    Command::new("hgetex", -5, hgetex).writes(&[Keys::at(1, KeyUse::RW.union(KeyUse::ACCESS))]).fast().member(-1).doc(
        "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] FIELDS numfields field [field ...]",
        "Returns the values of fields, and changes their deadlines.",
    ),
    Command::new("hsetex", -6, hsetex).grows(Keys::ADD).fast().member(-2).doc(
        "key [NX | XX] [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL] FIELDS numfields field value [field value ...]",
        "Sets fields with a deadline.",
    ),
];

/// What a command does to the deadline of each field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Persist,
    LiveUntil(u64),
    /// The deadline has already come.
    Delete,
}

impl Fate {
    fn of(cx: &Context<'_>, deadline_ms: u64) -> Self {
        if deadline_ms <= cx.now_ms() { Self::Delete } else { Self::LiveUntil(deadline_ms) }
    }

    fn event(self) -> Event {
        match self {
            Self::Persist => HPERSIST,
            Self::LiveUntil(_) => HEXPIRE,
            Self::Delete => HEXPIRED,
        }
    }

    /// Returns what to answer for the field, if it exists.
    fn apply(self, hash: &mut Hash, name: &[u8]) -> i64 {
        match self {
            Self::Persist => hash.set_deadline(name, None),
            Self::LiveUntil(deadline_ms) => hash.set_deadline(name, Some(deadline_ms)),
            Self::Delete => _ = hash.remove(name),
        }
        if self == Self::Delete { DELETED } else { CHANGED }
    }
}

/// Reads a field's deadline. Its amount may be zero, but not negative.
fn deadline_ms(cx: &Context<'_>, form: TimeForm, argument: &[u8]) -> Outcome<u64> {
    let amount = Some(text::int(argument)?).filter(|&amount| amount >= 0);
    let deadline_ms = amount.and_then(|amount| form.to_unix_ms(amount, cx.now_ms()));
    deadline_ms.map(i64::unsigned_abs).ok_or_else(|| TimeForm::invalid(cx))
}

fn hexpire(cx: &mut Context<'_>, args: Args<'_>, form: TimeForm) -> Outcome {
    let (options, list) = field_list::after_options(&args[3..])?;
    let (conditions, names) = (ExpireConditions::parse(options)?, field_list::names(list)?);
    let new_ms = deadline_ms(cx, form, args[2])?;
    let fate = Fate::of(cx, new_ms);
    edit_each(cx, args[1], names, fate.event(), |hash, name, out| {
        out.int(match hash.read().get(name) {
            None => NO_FIELD,
            Some(field) if conditions.allow(field.deadline_ms, new_ms) => fate.apply(hash, name),
            Some(_) => REFUSED,
        });
    })
}

fn hpersist(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    edit_each(cx, args[1], field_list::names(&args[2..])?, HPERSIST, |hash, name, out| {
        out.int(match hash.read().get(name).map(|field| field.deadline_ms) {
            None => NO_FIELD,
            Some(None) => NO_DEADLINE,
            Some(Some(_)) => Fate::Persist.apply(hash, name),
        });
    })
}

fn httl(cx: &mut Context<'_>, args: Args<'_>, form: TimeForm) -> Outcome {
    let names = field_list::items(&args[2..], 1)?.ok_or(Error::SYNTAX)?;
    let now_ms = cx.now_ms();
    let hash = read(&mut cx.keyspace, args[1])?;
    cx.out.array(names.len());
    for name in names {
        cx.out.int(match hash.get(name).map(|field| field.deadline_ms) {
            None => NO_FIELD,
            Some(None) => NO_DEADLINE,
            Some(Some(deadline_ms)) => form.amount(deadline_ms, now_ms) as i64,
        });
    }
    Ok(())
}

/// The options of HGETEX and HSETEX. One may be repeated, but not contradicted.
#[derive(Default)]
struct Options<'a> {
    time: Option<(TimeForm, &'a [u8])>,
    persist: bool,
    keep: bool,
    /// Whether the key must exist or must not.
    key_exists: Option<bool>,
    /// Whether every field must exist or none may.
    fields_exist: Option<bool>,
}

impl<'a> Options<'a> {
    fn parse(options: Args<'a>, is_set: bool) -> Outcome<Self> {
        let mut parsed = Self::default();
        let mut words = Words(options);
        while let Some(keyword) = words.keyword() {
            let must_exist = keyword.ends_with(b"XX");
            let agree = |condition: &mut Option<bool>| {
                condition.replace(must_exist).is_none_or(|earlier| earlier == must_exist)
            };
            match (&*keyword, TimeForm::named(&keyword)) {
                (b"NX" | b"XX", _) if is_set && agree(&mut parsed.key_exists) => {}
                (b"FNX" | b"FXX", _) if is_set && agree(&mut parsed.fields_exist) => {}
                (b"KEEPTTL", _) if is_set => parsed.keep = true,
                (b"PERSIST", _) if !is_set => parsed.persist = true,
                (_, Some(form)) if parsed.time.is_none_or(|(earlier, _)| earlier == form) => {
                    parsed.time = Some((form, words.value()?));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        let is_contradictory = parsed.time.is_some() && (parsed.keep || parsed.persist);
        if is_contradictory { Err(Error::SYNTAX) } else { Ok(parsed) }
    }

    /// Reads the time, if one was given.
    fn fate(&self, cx: &Context<'_>) -> Outcome<Option<Fate>> {
        let Some((form, amount)) = self.time else {
            return Ok(self.persist.then_some(Fate::Persist));
        };
        Ok(Some(Fate::of(cx, deadline_ms(cx, form, amount)?)))
    }
}

/// Whether the key exists. A wrong type is reported before a wrong time.
fn exists(cx: &mut Context<'_>, key: &[u8]) -> Outcome<bool> {
    Ok(cx.keyspace.current(key).map(|entry| entry.view::<Hash>()).transpose()?.is_some())
}

fn hgetex(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (options, list) = field_list::after_options(&args[2..])?;
    let (options, names) = (Options::parse(options, false)?, field_list::names(list)?);
    exists(cx, args[1])?;
    let Some(fate) = options.fate(cx)? else { return reply_values(cx, args[1], names) };
    edit_each(cx, args[1], names, fate.event(), |hash, name, out| {
        out.bulk_or_null(hash.read().value(name));
        fate.apply(hash, name);
    })
}

fn hsetex(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (options, list) = field_list::after_options(&args[2..])?;
    let (options, pairs) = (Options::parse(options, true)?, field_list::pairs(list)?);
    let key_exists = exists(cx, args[1])?;
    let done = options.key_exists.is_none_or(|wanted| wanted == key_exists)
        && set_fields(cx, args[1], pairs, &options)?;
    cx.out.flag(done);
    Ok(())
}

/// Sets all `pairs` if each field meets the condition. Returns whether it did.
fn set_fields(
    cx: &mut Context<'_>,
    key: &[u8],
    pairs: &[[&[u8]; 2]],
    options: &Options<'_>,
) -> Outcome<bool> {
    let fate = options.fate(cx)?;
    let new_ms = if let Some(Fate::LiveUntil(new_ms)) = fate { Some(new_ms) } else { None };
    let done = cx.keyspace.edit_or_create::<Hash, _>(key, HSET, |hash| {
        let all_are =
            |wanted| pairs.iter().all(|[name, _]| hash.read().get(name).is_some() == wanted);
        if !options.fields_exist.is_none_or(all_are) {
            return false;
        }
        for &[name, value] in pairs {
            hash.upsert(name, |old| {
                Some((value, old.filter(|_| options.keep).map_or(new_ms, |old| old.deadline_ms)))
            });
        }
        true
    })?;
    if done && fate.is_some() {
        cx.keyspace.announce(key, HEXPIRE);
    }
    if done && fate == Some(Fate::Delete) {
        cx.keyspace.edit::<Hash, _>(key, HEXPIRED, |hash| {
            pairs.iter().for_each(|[name, _]| _ = hash.remove(name));
        })?;
    }
    Ok(done)
}

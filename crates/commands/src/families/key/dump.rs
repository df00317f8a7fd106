//! Values as payloads, which move between nodes and to and from Redis and Valkey.

use hotslot_collections::hash::Hash;
use hotslot_collections::list::List;
use hotslot_collections::set::Set;
use hotslot_collections::sorted_set::SortedSet;
use hotslot_collections::stream::Stream;
use hotslot_rdb::{self as rdb, ValueRef};
use hotslot_store::Entry;

use crate::prelude::*;
use crate::text::TimeForm;

const RESTORE: Event = Event::new(Class::Generic, "restore");

/// A payload may inflate to this many times `proto-max-bulk-len`.
const MAX_INFLATION: usize = 4;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("dump", 2, dump)
        .reads(Keys::READ)
        .doc("key", "Returns a key's value as a payload for RESTORE."),
    Command::new("restore", -4, restore).grows(Keys::REPLACE).acl(Acl::DANGEROUS).doc(
        "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
        "Creates a key from a payload of DUMP.",
    ),
];

fn borrow(entry: Entry<'_>) -> Outcome<ValueRef<'_>> {
    Ok(match entry.kind() {
        Kind::String => ValueRef::String(entry.string()?.bytes()),
        Kind::List => ValueRef::List(entry.view::<List>()?),
        Kind::Set => ValueRef::Set(entry.view::<Set>()?),
        Kind::SortedSet => ValueRef::SortedSet(entry.view::<SortedSet>()?),
        Kind::Hash => ValueRef::Hash(entry.view::<Hash>()?),
        Kind::Stream => ValueRef::Stream(entry.view::<Stream>()?),
    })
}

fn dump(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let value = cx.keyspace.get(args[1]).map(borrow).transpose()?;
    cx.out.bulk_or_null(value.map(rdb::dump));
    Ok(())
}

#[derive(Default)]
struct Options {
    replace: bool,
    is_absolute: bool,
    idle_ms: Option<u64>,
    frequency: Option<u8>,
}

impl Options {
    fn parse(mut words: Words<'_>) -> Outcome<Self> {
        const BAD_IDLETIME: Error = Error::new("ERR Invalid IDLETIME value, must be >= 0");
        const BAD_FREQ: Error = Error::new("ERR Invalid FREQ value, must be >= 0 and <= 255");
        let mut options = Self::default();
        while let Some(keyword) = words.keyword() {
            match &*keyword {
                b"REPLACE" => options.replace = true,
                b"ABSTTL" => options.is_absolute = true,
                b"IDLETIME" if options.frequency.is_none() => {
                    let seconds =
                        u64::try_from(text::int(words.value()?)?).or(Err(BAD_IDLETIME))?;
                    options.idle_ms = Some(seconds.saturating_mul(1000));
                }
                b"FREQ" if options.idle_ms.is_none() => {
                    options.frequency =
                        Some(text::int(words.value()?)?.try_into().or(Err(BAD_FREQ))?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    fn deadline_ms(&self, cx: &Context<'_>, ttl: &[u8]) -> Outcome<Option<u64>> {
        let form = if self.is_absolute { TimeForm::PxAt } else { TimeForm::Px };
        match text::int(ttl)? {
            ..0 => Err(Error::new("ERR Invalid TTL value, must be >= 0")),
            0 => Ok(None),
            _ => form.deadline_ms(cx, ttl).map(Some),
        }
    }
}

fn load<'a>(cx: &Context<'_>, payload: &'a [u8]) -> Outcome<Value<'a>> {
    let limit_bytes = cx.settings.proto_max_bulk_len.saturating_mul(MAX_INFLATION);
    let memory_bytes = Some(cx.settings.maxmemory_bytes as usize).filter(|&bytes| bytes > 0);
    let limit_bytes = memory_bytes.map_or(limit_bytes, |bytes| bytes.min(limit_bytes));
    match rdb::restore(payload, limit_bytes) {
        Ok(rdb::Value::String(bytes)) => {
            cx.check_string_len(bytes.len() as u64).map(|_| Value::string(bytes))
        }
        Ok(rdb::Value::List(list)) => Ok(Value::collection(list)),
        Ok(rdb::Value::Set(set)) => Ok(Value::collection(set)),
        Ok(rdb::Value::SortedSet(set)) => Ok(Value::collection(set)),
        Ok(rdb::Value::Hash(hash)) => Ok(Value::collection(hash)),
        Ok(rdb::Value::Stream(stream)) => Ok(Value::collection(stream)),
        Err(rdb::Error::VersionOrChecksum) => {
            Err(Error::new("ERR DUMP payload version or checksum are wrong"))
        }
        Err(rdb::Error::Damaged | rdb::Error::UnsupportedType(_)) => {
            Err(Error::new("ERR Bad data format"))
        }
        Err(rdb::Error::TooLarge) => Err(Error::from(format!(
            "ERR the payload holds a value that is too large (the limit is {limit_bytes} bytes)"
        ))),
    }
}

fn restore(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (key, options) = (args[1], Options::parse(Words(&args[4..]))?);
    if !options.replace && cx.keyspace.current(key).is_some() {
        return Err(Error::new("BUSYKEY Target key name already exists."));
    }
    let deadline_ms = options.deadline_ms(cx, args[2])?;
    let value = load(cx, args[3])?;
    if deadline_ms.is_some_and(|deadline_ms| deadline_ms <= cx.now_ms()) {
        cx.keyspace.remove(key, Event::DEL);
    } else {
        cx.keyspace.set(key, value, deadline_ms.into(), RESTORE);
        if options.frequency.is_some() || options.idle_ms.is_some() {
            cx.keyspace.set_usage(
                key,
                options.frequency.unwrap_or(0),
                options.idle_ms.unwrap_or(0),
            );
        }
    }
    cx.out.ok();
    Ok(())
}

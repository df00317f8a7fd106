//! Strings as HyperLogLogs, which count distinct elements to within about 1%.

#[cfg(test)]
mod tests;

use hotslot_collections::hyperloglog::{self, Encoding, Union};

use crate::prelude::*;

const PFADD: Event = Event::new(Class::String, "pfadd");

pub(super) const FAMILY: Family =
    Family { group: "hyperloglog", acl: Acl::HYPERLOGLOG, commands: &[COMMANDS] };

const COMMANDS: &[Command] = &[
    Command::new("pfadd", -2, pfadd)
        .grows(Keys::ADD)
        .fast()
        .doc("key [element ...]", "Adds elements to a HyperLogLog."),
    Command::new("pfcount", -2, pfcount)
        .reads(&[Keys::range(1, -1, KeyUse::RW.union(KeyUse::ACCESS))])
        .doc("key [key ...]", "Estimates the number of distinct elements in HyperLogLogs."),
    Command::new("pfmerge", -2, pfmerge)
        .grows(&[Keys::at(1, KeyUse::ADD.union(KeyUse::ACCESS)), Keys::range(2, -1, KeyUse::READ)])
        .doc("destkey [sourcekey ...]", "Merges HyperLogLogs into one."),
];

impl From<hyperloglog::Error> for Error {
    fn from(error: hyperloglog::Error) -> Self {
        Self::new(match error {
            hyperloglog::Error::NotHyperLogLog => {
                "WRONGTYPE Key is not a valid HyperLogLog string value."
            }
            hyperloglog::Error::Corrupt => "INVALIDOBJ Corrupted HLL object detected",
        })
    }
}

/// The string at a key that is about to be written.
fn current<'a>(cx: &'a mut Context<'_>, key: &[u8]) -> Outcome<Option<&'a [u8]>> {
    cx.keyspace.current(key).map(|entry| Ok(entry.string()?.bytes())).transpose()
}

fn pfadd(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (key, elements) = (args[1], &args[2..]);
    let old = current(cx, key)?;
    let mut changed = old.is_none();
    if old.map(hyperloglog::encoding).transpose()? == Some(Encoding::Dense) {
        cx.keyspace.edit_string(key, 0, PFADD, |bytes| {
            elements.iter().for_each(|it| changed |= hyperloglog::add_to_dense(bytes, it));
            changed
        })?;
    } else {
        // A sparse string is short and may change its length, so a copy is edited.
        let mut bytes = old.unwrap_or(hyperloglog::EMPTY).to_vec();
        for element in elements {
            changed |= hyperloglog::add(&mut bytes, element)?;
        }
        if changed {
            hyperloglog::mark_stale(&mut bytes);
            cx.keyspace.set(key, Value::string(bytes), Deadline::Keep, PFADD);
        } else {
            // It still counts as use.
            cx.keyspace.edit_string(key, 0, PFADD, |_| false)?;
        }
    }
    cx.out.flag(changed);
    Ok(())
}

fn merge_all(cx: &mut Context<'_>, keys: Args<'_>, union: &mut Union) -> Outcome {
    for key in keys {
        if let Some(text) = cx.keyspace.string(key)? {
            union.merge(text.bytes())?;
        }
    }
    Ok(())
}

fn count_one(cx: &mut Context<'_>, key: &[u8]) -> Outcome<u64> {
    let Some(text) = cx.keyspace.string(key)? else { return Ok(0) };
    if let Some(count) = hyperloglog::cached_count(text.bytes())? {
        return Ok(count);
    }
    let count = hyperloglog::count(text.bytes())?;
    // The cached count follows from the registers, so nobody need hear of it.
    cx.keyspace.edit_string(key, 0, Event::UNANNOUNCED, |bytes| {
        hyperloglog::cache_count(bytes, count);
        false
    })?;
    Ok(count)
}

fn pfcount(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let count = match args[1..] {
        [key] => count_one(cx, key)?,
        _ => {
            let mut union = Union::default();
            merge_all(cx, &args[1..], &mut union)?;
            union.count()
        }
    };
    cx.out.int(count as i64);
    Ok(())
}

fn pfmerge(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let mut union = Union::default();
    merge_all(cx, &args[1..], &mut union)?;
    let bytes = union.to_bytes(current(cx, args[1])?.unwrap_or(hyperloglog::EMPTY));
    cx.keyspace.set(args[1], Value::string(bytes), Deadline::Keep, PFADD);
    cx.out.ok();
    Ok(())
}

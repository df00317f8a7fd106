//! Finding, deleting, renaming and copying keys.

use std::sync::mpsc::TryRecvError;

use hotslot_store::Frozen;

use crate::prelude::*;

const RENAME_FROM: Event = Event::new(Class::Generic, "rename_from");
const RENAME_TO: Event = Event::new(Class::Generic, "rename_to");
const COPY_TO: Event = Event::new(Class::Generic, "copy_to");
const MOVE_FROM: Event = Event::new(Class::Generic, "move_from");
const MOVE_TO: Event = Event::new(Class::Generic, "move_to");

/// A smaller value is copied within a millisecond.
const MIN_SLOW_COPY_BYTES: usize = 1024 * 1024;

const SAME_KEY: Error = Error::new("ERR source and destination objects are the same");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("del", -2, del)
        .writes(&[Keys::range(1, -1, KeyUse::REMOVE)])
        .spread(Spread::ByKey, Merge::Sum)
        .doc("key [key ...]", "Deletes keys. Large values are freed in the background."),
    Command::new("unlink", -2, del)
        .writes(&[Keys::range(1, -1, KeyUse::REMOVE)])
        .fast()
        .spread(Spread::ByKey, Merge::Sum)
        .doc("key [key ...]", "Another name for DEL."),
    Command::new("exists", -2, |cx, args| {
        count(cx, args, |cx, key| cx.keyspace.peek(key).is_some())
    })
    .reads(&[Keys::range(1, -1, KeyUse::INSPECT)])
    .fast()
    .spread(Spread::ByKey, Merge::Sum)
    .doc("key [key ...]", "Counts the keys that exist."),
    Command::new("touch", -2, touch)
        .reads(&[Keys::range(1, -1, KeyUse::INSPECT)])
        .fast()
        .spread(Spread::ByKey, Merge::Sum)
        .doc("key [key ...]", "Marks keys as used, and counts those that exist."),
    Command::new("type", 2, kind).reads(Keys::INSPECT).fast().doc("key", "Returns a key's type."),
    Command::new("rename", 3, rename)
        .writes(&[Keys::at(1, KeyUse::POP), Keys::at(2, KeyUse::REPLACE)])
        .doc("key newkey", "Renames a key, replacing any key of the new name."),
    Command::new("renamenx", 3, renamenx)
        .writes(&[Keys::at(1, KeyUse::POP), Keys::at(2, KeyUse::OW.union(KeyUse::INSERT))])
        .fast()
        .doc("key newkey", "Renames a key if the new name is free."),
    Command::new("copy", -3, copy)
        .grows(&[Keys::at(1, KeyUse::READ), Keys::at(2, KeyUse::REPLACE)])
        .flags(Flags::PAUSES)
        .doc("source destination [DB destination-db] [REPLACE]", "Copies a key."),
    Command::new("move", 3, move_key)
        .writes(Keys::EXCHANGE)
        .fast()
        .doc("key db", "Moves a key to another database."),
];

/// Answers with the number of keys for which `test` holds.
#[inline]
fn count(
    cx: &mut Context<'_>,
    args: Args<'_>,
    test: fn(&mut Context<'_>, &[u8]) -> bool,
) -> Outcome {
    let count = args[1..].iter().filter(|key| test(cx, key)).count();
    cx.out.count(count);
    Ok(())
}

fn del(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    count(cx, args, |cx, key| cx.keyspace.remove(key, Event::DEL))
}

fn touch(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    // Even for a client whose reads do not count as use.
    let touches = std::mem::replace(&mut cx.keyspace.touches, true);
    let outcome = count(cx, args, |cx, key| cx.keyspace.get(key).is_some());
    cx.keyspace.touches = touches;
    outcome
}

fn kind(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.simple(cx.keyspace.peek(args[1]).map_or("none", |entry| entry.kind().name()));
    Ok(())
}

/// Returns whether the key has the new name now, and did not before.
fn rename_key(cx: &mut Context<'_>, from: &[u8], to: &[u8], replace: bool) -> Outcome<bool> {
    cx.keyspace.current(from).ok_or(Error::NO_SUCH_KEY)?;
    if from == to || !replace && cx.keyspace.current(to).is_some() {
        return Ok(false);
    }
    Ok(transfer(cx, from, cx.keyspace.db, to, [RENAME_FROM, RENAME_TO]))
}

/// Moves a value to a key of database `db`. Returns whether there was one.
fn transfer(cx: &mut Context<'_>, from: &[u8], db: u8, to: &[u8], events: [Event; 2]) -> bool {
    let Some((value, deadline_ms)) = cx.keyspace.take(from, Event::UNANNOUNCED) else {
        return false;
    };
    // Clients hear of the new key first.
    create(cx, db, to, value, deadline_ms, Event::UNANNOUNCED);
    cx.keyspace.announce(from, events[0]);
    in_database(cx, db, |cx| cx.keyspace.announce(to, events[1]));
    true
}

/// Makes a key in database `db`, which counts as new even if it replaces one.
fn create(
    cx: &mut Context<'_>,
    db: u8,
    key: &[u8],
    value: Value<'_>,
    deadline_ms: Option<u64>,
    event: Event,
) {
    in_database(cx, db, |cx| {
        cx.keyspace.remove(key, Event::UNANNOUNCED);
        cx.keyspace.set(key, value, deadline_ms.into(), event);
    });
}

fn rename(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    rename_key(cx, args[1], args[2], true)?;
    cx.out.ok();
    Ok(())
}

fn renamenx(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let renamed = rename_key(cx, args[1], args[2], false)?;
    cx.out.flag(renamed);
    Ok(())
}

/// Runs `work` in database `db`. A key is in the same shard in every database.
fn in_database<R>(cx: &mut Context<'_>, db: u8, work: impl FnOnce(&mut Context<'_>) -> R) -> R {
    let own = std::mem::replace(&mut cx.keyspace.db, db);
    let result = work(cx);
    cx.keyspace.db = own;
    result
}

fn is_free(cx: &mut Context<'_>, db: u8, key: &[u8]) -> bool {
    in_database(cx, db, |cx| cx.keyspace.current(key).is_none())
}

fn copy(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (from, to, mut words) = (args[1], args[2], Words(&args[3..]));
    let (mut db, mut replace) = (cx.keyspace.db, false);
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"REPLACE" => replace = true,
            b"DB" => db = text::database(words.value()?)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    if db == cx.keyspace.db && from == to {
        return Err(SAME_KEY);
    }
    let early = (replace || is_free(cx, db, to)).then(|| copy_aside(cx, from)).flatten();
    let is_wanted = replace || is_free(cx, db, to);
    let source = cx.keyspace.get(from).filter(|_| is_wanted);
    let copy = source.map(|entry| {
        let early = early.filter(|(original, _)| original.is_value_of(&entry));
        (early.map_or_else(|| entry.to_value(), |(_, value)| value), entry.deadline_ms())
    });
    cx.out.flag(copy.is_some());
    if let Some((value, deadline_ms)) = copy {
        create(cx, db, to, value, deadline_ms, COPY_TO);
    }
    Ok(())
}

/// Copies a large collection on another thread, and lets others in meanwhile.
fn copy_aside(cx: &mut Context<'_>, key: &[u8]) -> Option<(Frozen, Value<'static>)> {
    let is_nested = cx.is_nested;
    cx.keyspace.current(key).filter(|it| !is_nested && it.memory_bytes() >= MIN_SLOW_COPY_BYTES)?;
    let original = cx.keyspace.freeze(key)?;
    let copy = original.copy_aside();
    loop {
        match copy.try_recv() {
            Err(TryRecvError::Empty) => {
                // The other thread may have only this CPU to run on.
                std::thread::yield_now();
                cx.let_others_in();
            }
            done => return Some((original, done.ok()?)),
        }
    }
}

fn move_key(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (key, db) = (args[1], text::database(args[2])?);
    if db == cx.keyspace.db {
        return Err(SAME_KEY);
    }
    let is_moved = is_free(cx, db, key) && transfer(cx, key, db, key, [MOVE_FROM, MOVE_TO]);
    cx.out.flag(is_moved);
    Ok(())
}

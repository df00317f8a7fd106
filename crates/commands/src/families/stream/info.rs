//! XINFO: the state of a stream, its groups and their consumers.

use hotslot_collections::stream::{
    Consumer, ConsumerId, Group, Id, LargeStream, Log, Pending, Stream,
};

use super::{limit, no_such_group, reply};
use crate::prelude::*;

const KEY: &[Keys] = &[Keys::at(2, KeyUse::READ)];

/// How many items of each list FULL shows, unless it has a COUNT.
const DEFAULT_COUNT: usize = 10;

pub(super) const COMMANDS: &[Command] = &[
    Command::container("xinfo", "Describes a stream."),
    Command::new("xinfo|stream", -3, stream)
        .reads(KEY)
        .doc("key [FULL [COUNT count]]", "Describes a stream, and with FULL all that it holds."),
    Command::new("xinfo|groups", 3, groups).reads(KEY).doc("key", "Describes a stream's groups."),
    Command::new("xinfo|consumers", 4, consumers)
        .reads(KEY)
        .doc("key group", "Describes a group's consumers."),
];

/// Writes the name of a map's next field, for its value to follow.
fn field<'a>(out: &'a mut Reply, name: &str) -> &'a mut Reply {
    out.bulk(name);
    out
}

fn stream(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let stream = cx.keyspace.read::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)?;
    let is = |argument, keyword: &[u8]| *upper(argument) == *keyword;
    match args[3..] {
        [] => brief(cx.out, stream),
        [option] if is(option, b"FULL") => full(cx.out, stream, DEFAULT_COUNT),
        [option, keyword, count] if is(option, b"FULL") && is(keyword, b"COUNT") => {
            full(cx.out, stream, limit(text::int(count)?.try_into().unwrap_or(DEFAULT_COUNT)));
        }
        _ => return Err(Error::bad_subcommand(args)),
    }
    Ok(())
}

/// Starts the map of a stream, to which the caller adds `further` fields.
fn open_stream(out: &mut Reply, log: &Log, further: usize) {
    let history = log.history();
    out.map(7 + further);
    field(out, "length").count(log.len());
    // Clients expect both. There is no tree above the chunks.
    field(out, "radix-tree-keys").count(log.chunk_count());
    field(out, "radix-tree-nodes").count(log.chunk_count());
    reply::id(field(out, "last-generated-id"), history.last_id);
    reply::id(field(out, "max-deleted-entry-id"), history.max_deleted_id);
    reply::number(field(out, "entries-added"), history.added);
    reply::id(field(out, "recorded-first-entry-id"), log.first_id());
}

fn brief(out: &mut Reply, stream: &LargeStream) {
    let log = stream.log();
    open_stream(out, log, 3);
    field(out, "groups").count(stream.groups().len());
    for (name, edge) in [("first-entry", log.iter().next()), ("last-entry", log.iter().next_back())]
    {
        match edge {
            Some(record) => reply::record(field(out, name), record),
            None => field(out, name).null(),
        }
    }
}

fn full(out: &mut Reply, stream: &LargeStream, limit: usize) {
    open_stream(out, stream.log(), 2);
    reply::records(field(out, "entries"), stream.log().iter(), limit);
    field(out, "groups").array(stream.groups().len());
    for group in stream.groups() {
        out.map(7);
        field(out, "name").bulk(group.name());
        position(out, group, stream.log());
        field(out, "pel-count").count(group.pending_count());
        field(out, "pending").array(group.pending_count().min(limit));
        for (id, pending) in group.pending_from(Id::MIN).take(limit) {
            pending_record(out, id, pending, Some(group.consumer(pending.consumer)));
        }
        field(out, "consumers").array(group.consumers().len());
        group.consumer_ids().for_each(|id| full_consumer(out, group, id, limit));
    }
}

fn full_consumer(out: &mut Reply, group: &Group, id: ConsumerId, limit: usize) {
    let consumer = group.consumer(id);
    out.map(5);
    field(out, "name").bulk(consumer.name());
    reply::number(field(out, "seen-time"), consumer.activity().seen_ms);
    field(out, "active-time").int(consumer.activity().active_ms.map_or(-1, |ms| ms as i64));
    field(out, "pel-count").count(consumer.pending_count());
    field(out, "pending").array(consumer.pending_count().min(limit));
    for (id, pending) in group.pending_of(id, Id::MIN).take(limit) {
        pending_record(out, id, pending, None);
    }
}

fn pending_record(out: &mut Reply, id: Id, pending: Pending, owner: Option<&Consumer>) {
    out.array(3 + usize::from(owner.is_some()));
    reply::id(out, id);
    owner.inspect(|owner| out.bulk(owner.name()));
    reply::number(out, pending.delivered_ms);
    reply::number(out, pending.deliveries);
}

/// Three fields that say how far a group has read.
fn position(out: &mut Reply, group: &Group, log: &Log) {
    let position = group.position();
    reply::id(field(out, "last-delivered-id"), position.last_id);
    let read = position.read.map(|read| read as i64);
    for (name, value) in [("entries-read", read), ("lag", position.lag(log))] {
        match value {
            Some(value) => field(out, name).int(value),
            None => field(out, name).null(),
        }
    }
}

fn groups(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let stream = cx.keyspace.read::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)?;
    cx.out.array(stream.groups().len());
    for group in stream.groups() {
        cx.out.map(6);
        field(cx.out, "name").bulk(group.name());
        field(cx.out, "consumers").count(group.consumers().len());
        field(cx.out, "pending").count(group.pending_count());
        position(cx.out, group, stream.log());
    }
    Ok(())
}

fn consumers(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let now_ms = cx.now_ms();
    let since = |time_ms: u64| now_ms.saturating_sub(time_ms) as i64;
    let stream = cx.keyspace.read::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)?;
    let group = stream.group(args[3]).ok_or_else(|| no_such_group(args[2], args[3]))?;
    cx.out.array(group.consumers().len());
    for consumer in group.consumers() {
        cx.out.map(4);
        field(cx.out, "name").bulk(consumer.name());
        field(cx.out, "pending").count(consumer.pending_count());
        field(cx.out, "idle").int(since(consumer.activity().seen_ms));
        field(cx.out, "inactive").int(consumer.activity().active_ms.map_or(-1, since));
    }
    Ok(())
}

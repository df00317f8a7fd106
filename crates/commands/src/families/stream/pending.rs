//! Looking at a group's pending list, and acknowledging its records.

use hotslot_collections::stream::{Group, Id, Pending, Stream};

use super::{DELIVERY, count, id, no_such_key_or_group, reply};
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xack", -4, xack)
        .writes(Keys::CHANGE)
        .fast()
        .doc("key group id [id ...]", "Takes records off a group's pending list."),
    Command::new("xpending", -3, xpending).reads(Keys::READ).doc(
        "key group [[IDLE min-idle-time] start end count [consumer]]",
        "Sums up a group's pending list, or returns part of it.",
    ),
];

fn xack(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let acknowledged = cx.keyspace.edit::<Stream, _>(args[1], DELIVERY, |stream| {
        let Some(mut group) = stream.group_mut(args[2]) else { return Ok(0) };
        id::each(&args[3..]).map(|ids| ids.into_iter().filter(|&id| group.acknowledge(id)).count())
    })?;
    cx.out.count(acknowledged.transpose()?.unwrap_or(0));
    Ok(())
}

/// The part of a pending list that XPENDING is asked for.
struct Query<'a> {
    min_idle_ms: i64,
    limit: usize,
    start: Id,
    end: Id,
    consumer: Option<&'a [u8]>,
}

impl<'a> Query<'a> {
    fn parse(args: Args<'a>) -> Outcome<Self> {
        let (min_idle_ms, rest) = match args {
            _ if !(3..=6).contains(&args.len()) => return Err(Error::SYNTAX),
            [keyword, ms, rest @ ..] if *upper(keyword) == *b"IDLE" => (text::int(ms)?, rest),
            _ => (0, args),
        };
        let [start, end, limit, consumer @ ..] = rest else { return Err(Error::SYNTAX) };
        let (limit, start, end) = (count(limit)?, id::start(start)?, id::end(end)?);
        Ok(Self { min_idle_ms, limit, start, end, consumer: consumer.first().copied() })
    }

    fn answer(&self, out: &mut Reply, group: &Group, now_ms: u64) {
        match self.consumer.map(|name| group.find_consumer(name)) {
            None => self.list(out, group, now_ms, group.pending_from(self.start)),
            Some(Some(id)) => self.list(out, group, now_ms, group.pending_of(id, self.start)),
            Some(None) => out.array(0),
        }
    }

    fn list(
        &self,
        out: &mut Reply,
        group: &Group,
        now_ms: u64,
        pending: impl Iterator<Item = (Id, Pending)>,
    ) {
        let wanted = pending
            .take_while(|(id, _)| *id <= self.end)
            .filter(|(_, it)| it.idle_ms(now_ms) as i64 >= self.min_idle_ms)
            .take(self.limit);
        reply::counted(out, |out| {
            wanted.fold(0, |len, (id, it)| {
                out.array(4);
                reply::id(out, id);
                out.bulk(group.consumer(it.consumer).name());
                reply::number(out, it.idle_ms(now_ms));
                reply::number(out, it.deliveries);
                len + 1
            })
        });
    }
}

fn xpending(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let query = (args.len() > 3).then(|| Query::parse(&args[3..])).transpose()?;
    let now_ms = cx.now_ms();
    let group = cx.keyspace.read::<Stream>(args[1])?.and_then(|stream| stream.group(args[2]));
    let group = group.ok_or_else(|| no_such_key_or_group(args[1], args[2], ""))?;
    match query {
        Some(query) => query.answer(cx.out, group, now_ms),
        None => summary(cx.out, group),
    }
    Ok(())
}

fn summary(out: &mut Reply, group: &Group) {
    out.array(4);
    out.count(group.pending_count());
    let first = group.pending_from(Id::MIN).next().map(|(id, _)| id);
    for bound in [first, group.last_pending_id()] {
        out.bulk_or_null(bound.map(id::IdText::from));
    }
    let busy = group.consumers().filter(|consumer| consumer.pending_count() > 0);
    match busy.clone().count() {
        0 => out.null_array(),
        len => out.array(len),
    }
    for consumer in busy {
        out.array(2);
        out.bulk(consumer.name());
        out.bulk_int(consumer.pending_count());
    }
}

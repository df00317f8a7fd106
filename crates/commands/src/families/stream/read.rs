//! Reading records: by range, from an ID on, and through a group.

use std::ops::Range;

use hotslot_collections::stream::{ConsumerId, GroupMut, Id, LargeStream, Pending, Stream};
use smallvec::SmallVec;

use super::id::{self, IdText};
use super::{Visitor, count, limit, no_such_key_or_group, reply};
use crate::engine::Block;
use crate::prelude::*;

const STREAMS: &[Keys] = &[Keys::found(key_positions, KeyUse::READ)];

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xlen", 2, xlen)
        .reads(Keys::INSPECT)
        .fast()
        .doc("key", "Counts the records of a stream."),
    Command::new("xrange", -4, |cx, args| range(cx, args, false))
        .reads(Keys::READ)
        .doc("key start end [COUNT count]", "Returns the records between two IDs."),
    Command::new("xrevrange", -4, |cx, args| range(cx, args, true))
        .reads(Keys::READ)
        .doc("key end start [COUNT count]", "Returns the records between two IDs, newest first."),
    Command::new("xread", -4, |cx, args| read(cx, args, false))
        .reads(STREAMS)
        .flags(Flags::BLOCKING)
        .doc(
            "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
            "Returns the records after an ID, from several streams. It can wait for one.",
        ),
    Command::new("xreadgroup", -7, |cx, args| read(cx, args, true))
        .writes(STREAMS)
        .flags(Flags::BLOCKING)
        .doc(
            "GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] \
             STREAMS key [key ...] id [id ...]",
            "Gives a consumer new records, or its pending ones again. It can wait for new ones.",
        ),
];

fn xlen(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(cx.keyspace.read::<Stream>(args[1])?.map_or(0, |stream| stream.log().len()));
    Ok(())
}

fn range(cx: &mut Context<'_>, args: Args<'_>, is_reversed: bool) -> Outcome {
    let (start, end) = if is_reversed { (args[3], args[2]) } else { (args[2], args[3]) };
    let (start, end, mut words) = (id::start(start)?, id::end(end)?, Words(&args[4..]));
    let mut limit = usize::MAX;
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"COUNT" => limit = count(words.value()?)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    match cx.keyspace.read::<Stream>(args[1])?.map(|stream| stream.log().range(start, end)) {
        None => cx.out.array(0),
        Some(_) if limit == 0 => cx.out.null_array(),
        Some(records) if is_reversed => {
            cx.out.array(records.len_up_to(limit));
            records.rev().take(limit).for_each(|record| reply::record(cx.out, record));
        }
        Some(records) => reply::records(cx.out, records, limit),
    }
    Ok(())
}

/// Skips the values of options, since a group or a consumer may be called `streams`. Keys
/// that do not pair up with IDs count as none, so that the client hears of that and not of slots.
fn key_positions(args: &[&[u8]]) -> Range<usize> {
    let mut at = 1;
    while let Some(argument) = args.get(at) {
        at += match &*upper(argument) {
            b"STREAMS" if (args.len() - at).is_multiple_of(2) => break,
            b"STREAMS" => return at + 1..at + 1 + (args.len() - at - 1) / 2,
            b"GROUP" => 3,
            b"COUNT" | b"BLOCK" => 2,
            _ => 1,
        };
    }
    0..0
}

/// The arguments of XREAD or XREADGROUP.
#[derive(Default)]
struct Request<'a> {
    /// The names of the group and of the consumer.
    reader: Option<(&'a [u8], &'a [u8])>,
    count: usize,
    blocks: bool,
    /// `None` is for ever.
    timeout_ms: Option<u64>,
    skips_acknowledgement: bool,
    keys: Args<'a>,
    ids: Args<'a>,
}

impl<'a> Request<'a> {
    fn parse(cx: &Context<'_>, mut words: Words<'a>, has_group: bool) -> Outcome<Self> {
        let needs_group = |option| {
            let text = "option is only supported by XREADGROUP. You called XREAD instead.";
            Err(format!("ERR The {option} {text}").into())
        };
        let mut request = Self::default();
        loop {
            match (&*words.keyword().ok_or(Error::SYNTAX)?, words.0.len()) {
                (b"COUNT", _) => request.count = count(words.value()?)?,
                (b"BLOCK", _) => {
                    request.blocks = true;
                    request.timeout_ms = text::whole_timeout_ms(cx, words.value()?)?;
                }
                (b"GROUP", 2..) if !has_group => return needs_group("GROUP"),
                (b"GROUP", _) => request.reader = Some((words.value()?, words.value()?)),
                (b"NOACK", _) if !has_group => return needs_group("NOACK"),
                (b"NOACK", _) => request.skips_acknowledgement = true,
                (b"STREAMS", 1..) => break,
                _ => return Err(Error::SYNTAX),
            }
        }
        (request.keys, request.ids) = words.0.split_at(words.0.len() / 2);
        if request.keys.len() != request.ids.len() {
            let (name, symbol) = (cx.command.name, if has_group { '>' } else { '$' });
            return Err(Error::from(format!(
                "ERR Unbalanced '{name}' list of streams: \
                 for each stream key an ID or '{symbol}' must be specified."
            )));
        }
        if has_group && request.reader.is_none() {
            return Err(Error::new("ERR Missing GROUP option for XREADGROUP"));
        }
        Ok(request)
    }

    /// The ID after which to read a stream. For a group's new records it is [`NEW`].
    fn start(&self, cx: &mut Context<'_>, key: &[u8], id: &[u8]) -> Outcome<Id> {
        let stream = cx.keyspace.read::<Stream>(key)?;
        let Some((group, _)) = self.reader else { return start_without_group(stream, id) };
        if stream.and_then(|stream| stream.group(group)).is_none() {
            return Err(no_such_key_or_group(key, group, " in XREADGROUP with GROUP option"));
        }
        match id {
            b">" => Ok(NEW),
            b"$" | b"+" => Err(Error::from(format!(
                "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the \
                 history of this consumer by specifying a proper ID, or use the > ID to get new \
                 messages. The {0} ID would just return an empty result set.",
                char::from(id[0])
            ))),
            _ => id::exact(id),
        }
    }

    /// Writes the records of one stream, and says whether it has a place in the reply.
    fn serve(&self, cx: &mut Context<'_>, key: &[u8], start: Id) -> Outcome<bool> {
        let (limit, now_ms) = (limit(self.count), cx.now_ms());
        let Some((group, consumer)) = self.reader else {
            let stream =
                cx.keyspace.current(key).map(|entry| entry.view::<Stream>()).transpose()?;
            let records = stream.map(|stream| stream.log().after(start));
            let Some(records) = records.filter(|it| it.len_up_to(1) > 0) else { return Ok(false) };
            open_stream(cx.out, key);
            reply::records(cx.out, records, limit);
            return Ok(true);
        };
        Visitor { key, group, consumer }.visit(cx, |group, consumer, out| {
            let mut delivery = Delivery { group, consumer, out, limit, now_ms };
            match start.next() {
                Some(first) => delivery.repeat_pending(key, first),
                None => delivery.give_new(key, !self.skips_acknowledgement),
            }
        })
    }
}

/// Stands for `>`. No record follows this ID, so Redis too takes it for that.
const NEW: Id = Id::MAX;

fn start_without_group(stream: Option<&LargeStream>, id: &[u8]) -> Outcome<Id> {
    let last_id = stream.map_or(Id::MIN, |stream| stream.log().history().last_id);
    match id {
        b"$" => Ok(last_id),
        b"+" => Ok(last_id.previous().unwrap_or(last_id)),
        b">" => Err(Error::new(
            "ERR The > ID can be specified only when calling XREADGROUP \
             using the GROUP <group> <consumer> option.",
        )),
        _ => id::exact(id),
    }
}

/// Starts one stream's part of the reply, which is a map in RESP3 and a list of pairs before.
fn open_stream(out: &mut Reply, key: &[u8]) {
    if !out.is_resp3() {
        out.array(2);
    }
    out.bulk(key);
}

fn read(cx: &mut Context<'_>, args: Args<'_>, has_group: bool) -> Outcome {
    let request = Request::parse(cx, Words(&args[1..]), has_group)?;
    let streams = request.keys.iter().zip(request.ids);
    let starts = streams.map(|(key, id)| request.start(cx, key, id));
    let starts: SmallVec<[Id; 4]> = starts.collect::<Outcome<_>>()?;

    let (mark, mut served) = (cx.out.mark(), 0);
    for (key, &start) in request.keys.iter().zip(&starts) {
        served += usize::from(request.serve(cx, key, start)?);
    }
    match request.blocks {
        _ if served > 0 && cx.out.is_resp3() => cx.out.insert(mark, |out| out.map(served)),
        _ if served > 0 => cx.out.insert(mark, |out| out.array(served)),
        false => cx.out.null_array(),
        true => cx.block(Block {
            keys: request.keys,
            kind: Kind::Stream,
            needs_keys: has_group,
            timeout_ms: request.timeout_ms,
            retry: request.ids.contains(&&b"$"[..]).then(|| pinned(args, &starts)),
        })?,
    }
    Ok(())
}

/// The request with its IDs spelled out, since `$` would move on with each new record.
fn pinned(args: Args<'_>, starts: &[Id]) -> hotslot_resp::OwnedRequest {
    let ids: Vec<_> = starts.iter().copied().map(IdText::from).collect();
    args[..args.len() - ids.len()].iter().copied().chain(ids.iter().map(IdText::as_ref)).collect()
}

/// Records on their way to a consumer.
struct Delivery<'a, 'g> {
    group: &'a mut GroupMut<'g>,
    consumer: ConsumerId,
    out: &'a mut Reply,
    limit: usize,
    now_ms: u64,
}

impl Delivery<'_, '_> {
    /// Gives it records that the group has not read yet, and says whether there were any.
    fn give_new(&mut self, key: &[u8], become_pending: bool) -> bool {
        let records = self.group.log().after(self.group.position().last_id);
        let len = records.len_up_to(self.limit);
        if len == 0 {
            return false;
        }
        open_stream(self.out, key);
        self.out.array(len);
        let pending = Pending { consumer: self.consumer, delivered_ms: self.now_ms, deliveries: 1 };
        for record in records.take(len) {
            self.group.advance(record.id);
            if become_pending {
                self.group.assign(record.id, pending);
                self.group.activity_mut(self.consumer).active_ms = Some(self.now_ms);
            }
            reply::record(self.out, record);
        }
        true
    }

    /// Gives it its pending records from `first` on again. The stream is in the reply even so.
    fn repeat_pending(&mut self, key: &[u8], first: Id) -> bool {
        let pending = self.group.consumer(self.consumer).pending_from(first);
        let ids: SmallVec<[Id; 16]> = pending.take(self.limit).collect();
        open_stream(self.out, key);
        self.out.array(ids.len());
        for id in ids {
            if let Some((record, old)) = self.group.log().get(id).zip(self.group.pending(id)) {
                let deliveries = old.deliveries.saturating_add(1);
                self.group.assign(id, Pending { delivered_ms: self.now_ms, deliveries, ..old });
                reply::record(self.out, record);
            } else {
                self.out.array(2);
                reply::id(self.out, id);
                self.out.null_array();
            }
        }
        true
    }
}

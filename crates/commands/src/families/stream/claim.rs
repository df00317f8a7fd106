//! Handing pending records to another consumer.

use hotslot_collections::stream::{ConsumerId, GroupMut, Id, Pending, Position, Stream};
use smallvec::SmallVec;

use super::{Visitor, id, no_such_key_or_group, reply};
use crate::prelude::*;

/// How many pending records XAUTOCLAIM looks at for each that it is asked for.
const ATTEMPTS_PER_RECORD: usize = 10;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xclaim", -6, xclaim).writes(Keys::CHANGE).fast().doc(
        "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] \
         [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
        "Gives a consumer pending records that have been idle for long enough.",
    ),
    Command::new("xautoclaim", -6, xautoclaim).writes(Keys::TRIM).fast().doc(
        "key group consumer min-idle-time start [COUNT count] [JUSTID]",
        "Scans a pending list, and gives its idle records to a consumer.",
    ),
];

/// How records are claimed.
struct Claim {
    now_ms: u64,
    min_idle_ms: u64,
    delivered_ms: u64,
    /// By default a claim counts as a delivery, unless it is for IDs only.
    deliveries: Option<u64>,
    /// Whether a record need not be pending.
    is_forced: bool,
    ids_only: bool,
}

/// What came of claiming a record.
#[derive(PartialEq, Eq)]
enum Attempt {
    /// It is in the reply.
    Claimed,
    /// The record is gone from the stream, and now from the pending list too.
    Deleted,
    Skipped,
}

/// An integer, with an error that names it.
fn named_int(argument: &[u8], name: &str, command: &str) -> Outcome<i64> {
    text::int(argument).map_err(|_| format!("ERR Invalid {name} argument for {command}").into())
}

impl Claim {
    fn new(min_idle: &[u8], command: &str, now_ms: u64) -> Outcome<Self> {
        Ok(Self {
            now_ms,
            min_idle_ms: named_int(min_idle, "min-idle-time", command)?.try_into().unwrap_or(0),
            delivered_ms: now_ms,
            deliveries: None,
            is_forced: false,
            ids_only: false,
        })
    }

    /// Reads XCLAIM's options, and returns its LASTID.
    fn read_options(&mut self, mut words: Words<'_>) -> Outcome<Id> {
        let (mut last_id, now_ms) = (Id::MIN, self.now_ms);
        let int = |words: &mut Words<'_>, name| named_int(words.value()?, name, "XCLAIM");
        // A client's clock may differ from ours, so an impossible time is no error.
        let past = |ms: i64| u64::try_from(ms).map_or(now_ms, |ms| ms.min(now_ms));
        while let Some(word) = words.next() {
            match (&*upper(word), words.0.len()) {
                (b"FORCE", _) => self.is_forced = true,
                (b"JUSTID", _) => self.ids_only = true,
                (b"IDLE", 1..) => {
                    let idle_ms = int(&mut words, "IDLE option")?;
                    self.delivered_ms = past((now_ms as i64).saturating_sub(idle_ms));
                }
                (b"TIME", 1..) => self.delivered_ms = past(int(&mut words, "TIME option")?),
                (b"RETRYCOUNT", 1..) => {
                    self.deliveries = int(&mut words, "RETRYCOUNT option")?.try_into().ok();
                }
                (b"LASTID", 1..) => last_id = id::exact(words.value()?)?,
                _ => return Err(Error::quoting("ERR Unrecognized XCLAIM option '", word, "'")),
            }
        }
        Ok(last_id)
    }

    fn attempt(
        &self,
        group: &mut GroupMut<'_>,
        consumer: ConsumerId,
        id: Id,
        out: &mut Reply,
    ) -> Attempt {
        let Some(record) = group.log().get(id) else {
            group.acknowledge(id);
            return Attempt::Deleted;
        };
        let before = match group.pending(id) {
            Some(old) if old.idle_ms(self.now_ms) >= self.min_idle_ms => old.deliveries,
            None if self.is_forced => 1,
            _ => return Attempt::Skipped,
        };
        let deliveries = self.deliveries.unwrap_or(before.saturating_add((!self.ids_only).into()));
        group.assign(id, Pending { consumer, delivered_ms: self.delivered_ms, deliveries });
        group.activity_mut(consumer).active_ms = Some(self.now_ms);
        if self.ids_only {
            reply::id(out, id);
        } else {
            reply::record(out, record);
        }
        Attempt::Claimed
    }
}

fn visitor<'a>(args: Args<'a>) -> Visitor<'a> {
    Visitor { key: args[1], group: args[2], consumer: args[3] }
}

fn xclaim(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    if cx.keyspace.read::<Stream>(args[1])?.and_then(|stream| stream.group(args[2])).is_none() {
        return Err(no_such_key_or_group(args[1], args[2], ""));
    }
    let mut claim = Claim::new(args[4], "XCLAIM", cx.now_ms())?;
    let ids: SmallVec<[Id; 8]> = args[5..].iter().map_while(|it| id::exact(it).ok()).collect();
    let last_id = claim.read_options(Words(&args[5 + ids.len()..]))?;
    visitor(args).visit(cx, |group, consumer, out| {
        if last_id > group.position().last_id {
            group.set_position(Position { last_id, ..group.position() });
        }
        reply::counted(out, |out| {
            let attempts = ids.iter().map(|&id| claim.attempt(group, consumer, id, out));
            attempts.filter(|attempt| *attempt == Attempt::Claimed).count()
        });
    })
}

fn xautoclaim(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    const MAX_COUNT: i64 = i64::MAX / 16;
    let mut claim = Claim::new(args[4], "XAUTOCLAIM", cx.now_ms())?;
    let (start, mut words, mut count) = (id::start(args[5])?, Words(&args[6..]), 100);
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"COUNT" => {
                let given = text::int_in(words.value()?, 1..=MAX_COUNT);
                count = given.map_err(|_| Error::new("ERR COUNT must be > 0"))? as usize;
            }
            b"JUSTID" => claim.ids_only = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    visitor(args)
        .visit(cx, |group, consumer, out| sweep(&claim, group, consumer, start, count, out))
}

/// Answers with the cursor to go on from, the claimed records, and the IDs of deleted ones.
fn sweep(
    claim: &Claim,
    group: &mut GroupMut<'_>,
    consumer: ConsumerId,
    start: Id,
    count: usize,
    out: &mut Reply,
) {
    let first_from = |group: &GroupMut<'_>, id| group.pending_from(id).next().map(|(id, _)| id);
    let (mark, mut claimed, mut deleted) = (out.mark(), 0, Vec::new());
    let mut cursor = first_from(group, start);
    for _ in 0..count * ATTEMPTS_PER_RECORD {
        let Some(id) = cursor.filter(|_| claimed + deleted.len() < count) else { break };
        match claim.attempt(group, consumer, id, out) {
            Attempt::Claimed => claimed += 1,
            Attempt::Deleted => deleted.push(id),
            Attempt::Skipped => {}
        }
        cursor = id.next().and_then(|next| first_from(group, next));
    }
    out.insert(mark, |out| {
        out.array(3);
        reply::id(out, cursor.unwrap_or(Id::MIN));
        out.array(claimed);
    });
    out.array(deleted.len());
    deleted.into_iter().for_each(|id| reply::id(out, id));
}

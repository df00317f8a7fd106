//! Adding records, and removing them.

use hotslot_collections::stream::{History, Id, Keep, Stream, Trim};

use super::{id, reply};
use crate::prelude::*;

const XADD: Event = Event::new(Class::Stream, "xadd");
const XTRIM: Event = Event::new(Class::Stream, "xtrim");
const XDEL: Event = Event::new(Class::Stream, "xdel");
const XSETID: Event = Event::new(Class::Stream, "xsetid").bookkeeping();

/// How many records an approximate trim removes at most, unless it has a LIMIT.
const DEFAULT_TRIM_LIMIT: u64 = 10_000;

/// Redis takes no larger record, and so could not RESTORE one.
const MAX_RECORD_BYTES: usize = 1 << 30;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xadd", -5, xadd).grows(Keys::CHANGE).fast().doc(
        "key [NOMKSTREAM] [<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> \
         field value [field value ...]",
        "Adds a record to the end of a stream.",
    ),
    Command::new("xtrim", -4, xtrim).writes(Keys::TRIM).doc(
        "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count]",
        "Removes the oldest records of a stream.",
    ),
    Command::new("xdel", -3, xdel)
        .writes(Keys::TRIM)
        .fast()
        .doc("key id [id ...]", "Removes records from a stream."),
    Command::new("xsetid", -3, xsetid).grows(Keys::CHANGE).fast().doc(
        "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
        "Sets the last ID of a stream, and its counters.",
    ),
];

fn not_negative(argument: &[u8], error: &'static str) -> Outcome<u64> {
    u64::try_from(text::int(argument)?).map_err(|_| Error::new(error))
}

/// The options that XADD and XTRIM share.
#[derive(Default)]
struct TrimOptions {
    keep: Option<Keep>,
    is_approximate: bool,
    limit: Option<u64>,
}

impl TrimOptions {
    /// Reads the option that `keyword` starts, and says whether it is one of these.
    fn read(&mut self, keyword: &[u8], words: &mut Words<'_>) -> Outcome<bool> {
        match keyword {
            _ if words.0.is_empty() => return Ok(false),
            b"LIMIT" => {
                let limit = not_negative(words.value()?, "ERR The LIMIT argument must be >= 0.")?;
                self.limit = Some(limit);
            }
            b"MAXLEN" => {
                let len = self.threshold(words)?;
                let len = not_negative(len, "ERR The MAXLEN argument must be >= 0.")?;
                self.keep = Some(Keep::Newest(len));
            }
            b"MINID" => self.keep = Some(Keep::From(id::exact(self.threshold(words)?)?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn threshold<'a>(&mut self, words: &mut Words<'a>) -> Outcome<&'a [u8]> {
        if self.keep.is_some() {
            return Err(Error::new(
                "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
            ));
        }
        if let [b"~" | b"=", _, ..] = words.0 {
            self.is_approximate = words.value()? == b"~";
        }
        words.value()
    }

    fn finish(self, is_required: bool) -> Outcome<Option<Trim>> {
        let error = match (self.keep, self.limit) {
            (None, Some(1..)) => {
                "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy"
            }
            (None, _) if is_required => {
                "ERR syntax error, XTRIM must be called with a trimming strategy"
            }
            (_, Some(_)) if !self.is_approximate => {
                "ERR syntax error, LIMIT cannot be used without the special ~ option"
            }
            (keep, limit) => {
                let limit = limit.map_or(DEFAULT_TRIM_LIMIT, |n| if n == 0 { u64::MAX } else { n });
                let approximate_limit = self.is_approximate.then_some(limit);
                return Ok(keep.map(|keep| Trim { keep, approximate_limit }));
            }
        };
        Err(Error::new(error))
    }
}

/// The ID that XADD is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NewId {
    /// `*`.
    Clock,
    /// `ms-*`.
    Within(u64),
    Exact(Id),
}

impl NewId {
    fn parse(argument: &[u8]) -> Outcome<Self> {
        match argument {
            b"*" => Ok(Self::Clock),
            [ms @ .., b'-', b'*'] => id::part(ms).map(Self::Within),
            _ => id::exact(argument).map(Self::Exact),
        }
    }

    fn after(self, last: Id, now_ms: u64) -> Outcome<Id> {
        let next = last.next().ok_or(Error::new(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        ))?;
        let id = match self {
            Self::Clock => next.max(Id::new(now_ms, 0)),
            Self::Within(ms) if ms == next.ms => next,
            Self::Within(ms) => Id::new(ms, 0),
            Self::Exact(id) => id,
        };
        Some(id).filter(|&id| id > last).ok_or(Error::new(
            "ERR The ID specified in XADD is equal or smaller than the target stream top item",
        ))
    }
}

struct Addition<'a> {
    id: NewId,
    fields: &'a [[&'a [u8]; 2]],
    trim: Option<Trim>,
    needs_stream: bool,
}

impl<'a> Addition<'a> {
    fn parse(cx: &Context<'_>, mut words: Words<'a>) -> Outcome<Self> {
        let (mut options, mut needs_stream) = (TrimOptions::default(), false);
        let id = loop {
            // Without an ID there are no fields either, and that is the error to give.
            let Some(word) = words.next() else { break NewId::Clock };
            match &*upper(word) {
                b"NOMKSTREAM" => needs_stream = true,
                keyword if options.read(keyword, &mut words)? => {}
                _ => break NewId::parse(word)?,
            }
        };
        let trim = options.finish(false)?;
        let fields = text::pairs(words.0).filter(|fields| !fields.is_empty());
        let fields = fields.ok_or_else(|| cx.arity_error())?;
        if id == NewId::Exact(Id::MIN) {
            return Err(Error::new("ERR The ID specified in XADD must be greater than 0-0"));
        }
        if words.map(<[u8]>::len).sum::<usize>() > MAX_RECORD_BYTES {
            return Err(Error::new("ERR Elements are too large to be stored"));
        }
        Ok(Self { id, fields, trim, needs_stream })
    }
}

fn xadd(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (addition, now_ms) = (Addition::parse(cx, Words(&args[2..]))?, cx.now_ms());
    if addition.needs_stream && cx.keyspace.current(args[1]).is_none() {
        cx.out.null();
        return Ok(());
    }
    cx.keyspace.edit_or_create::<Stream, _>(args[1], XADD, |stream| {
        let id = addition.id.after(stream.log().history().last_id, now_ms)?;
        stream.append(id, addition.fields.iter().map(|&[name, value]| (name, value)));
        if addition.trim.is_some_and(|trim| stream.trim(trim) > 0) {
            stream.announce_as(&[XADD, XTRIM]);
        }
        reply::id(cx.out, id);
        Ok(())
    })?
}

fn xtrim(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (mut options, mut words) = (TrimOptions::default(), Words(&args[2..]));
    while let Some(keyword) = words.keyword() {
        if !options.read(&keyword, &mut words)? {
            return Err(Error::SYNTAX);
        }
    }
    let trim = options.finish(true)?.ok_or(Error::SYNTAX)?;
    let removed = cx.keyspace.edit::<Stream, _>(args[1], XTRIM, |stream| stream.trim(trim))?;
    cx.out.count(removed.unwrap_or(0));
    Ok(())
}

fn xdel(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let deleted = cx.keyspace.edit::<Stream, _>(args[1], XDEL, |stream| {
        id::each(&args[2..]).map(|ids| ids.into_iter().filter(|&id| stream.delete(id)).count())
    })?;
    cx.out.count(deleted.transpose()?.unwrap_or(0));
    Ok(())
}

fn xsetid(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let smaller =
        |than| Error::from(format!("ERR The ID specified in XSETID is smaller than {than}"));
    let (last_id, mut words) = (id::exact(args[2])?, Words(&args[3..]));
    let (mut added, mut max_deleted_id) = (None, Id::MIN);
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"ENTRIESADDED" => {
                added = Some(not_negative(words.value()?, "ERR entries_added must be positive")?);
            }
            b"MAXDELETEDID" => max_deleted_id = id::exact(words.value()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if last_id < max_deleted_id {
            return Err(smaller("the provided max_deleted_entry_id"));
        }
    }
    let outcome = cx.keyspace.edit::<Stream, _>(args[1], XSETID, |stream| {
        let (log, old) = (stream.log(), stream.log().history());
        if last_id < old.max_deleted_id {
            return Err(smaller("current max_deleted_entry_id"));
        }
        if log.after(last_id).next().is_some() {
            return Err(smaller("the target stream top item"));
        }
        if added.is_some_and(|added| added < log.len() as u64) {
            return Err(Error::new(
                "ERR The entries_added specified in XSETID is smaller than the target stream length",
            ));
        }
        if max_deleted_id == Id::MIN {
            max_deleted_id = old.max_deleted_id;
        }
        stream.set_history(History { last_id, max_deleted_id, added: added.unwrap_or(old.added) });
        Ok(())
    })?;
    outcome.ok_or(Error::NO_SUCH_KEY)??;
    cx.out.ok();
    Ok(())
}

//! Creating, moving and deleting groups and their consumers.

use hotslot_collections::stream::{GroupMut, Id, Log, Position, Stream};

use super::{CREATE_CONSUMER, id, no_such_group};
use crate::prelude::*;

const CREATE: Event = Event::new(Class::Stream, "xgroup-create");
const SETID: Event = Event::new(Class::Stream, "xgroup-setid").bookkeeping();
const DESTROY: Event = Event::new(Class::Stream, "xgroup-destroy").bookkeeping();
const DELETE_CONSUMER: Event = Event::new(Class::Stream, "xgroup-delconsumer").bookkeeping();

const NO_STREAM: Error = Error::new(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to \
     use the MKSTREAM option to create an empty stream automatically.",
);

pub(super) const COMMANDS: &[Command] = &[
    Command::container("xgroup", "Manages the consumer groups of a stream."),
    Command::new("xgroup|create", -5, create).grows(&[Keys::at(2, KeyUse::ADD)]).doc(
        "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
        "Creates a group that reads the records after an ID.",
    ),
    Command::new("xgroup|setid", -5, setid).writes(&[Keys::at(2, KeyUse::CHANGE)]).doc(
        "key group <id | $> [ENTRIESREAD entries-read]",
        "Makes a group go on after another ID.",
    ),
    Command::new("xgroup|destroy", 4, destroy)
        .writes(&[Keys::at(2, KeyUse::TRIM)])
        .doc("key group", "Deletes a group, with its consumers and pending list."),
    Command::new("xgroup|createconsumer", 5, create_consumer)
        .grows(&[Keys::at(2, KeyUse::ADD)])
        .doc("key group consumer", "Adds a consumer to a group."),
    Command::new("xgroup|delconsumer", 5, delete_consumer)
        .writes(&[Keys::at(2, KeyUse::TRIM)])
        .doc("key group consumer", "Deletes a consumer, and counts the pending records it had."),
];

/// The options of CREATE and SETID.
#[derive(Default)]
struct Options {
    makes_stream: bool,
    read: Option<u64>,
}

impl Options {
    fn parse(args: Args<'_>, may_make_stream: bool) -> Outcome<Self> {
        let (mut options, mut words) = (Self::default(), Words(&args[5..]));
        while let Some(keyword) = words.keyword() {
            match &*keyword {
                b"MKSTREAM" if may_make_stream => options.makes_stream = true,
                b"ENTRIESREAD" if !words.0.is_empty() => match text::int(words.value()?)? {
                    ..-1 => {
                        return Err(Error::new("ERR value for ENTRIESREAD must be positive or -1"));
                    }
                    read => options.read = u64::try_from(read).ok(),
                },
                _ => return Err(Error::bad_subcommand(args)),
            }
        }
        Ok(options)
    }

    /// The position that a request asks for, where `parse` reads any ID but `$`.
    fn position(
        &self,
        args: Args<'_>,
        log: &Log,
        parse: fn(&[u8]) -> Outcome<Id>,
    ) -> Outcome<Position> {
        const MAX_ARGUMENTS: usize = 8;
        let last_id = match args[4] {
            _ if args.len() > MAX_ARGUMENTS => return Err(Error::bad_subcommand(args)),
            b"$" => log.history().last_id,
            id => parse(id)?,
        };
        Ok(Position { last_id, read: self.read })
    }
}

fn create(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let options = Options::parse(args, true)?;
    let event = match cx.keyspace.current(args[2]) {
        Some(_) => CREATE.bookkeeping(),
        None if options.makes_stream => CREATE,
        None => return Err(NO_STREAM),
    };
    cx.keyspace.edit_or_create::<Stream, _>(args[2], event, |stream| {
        let position = options.position(args, stream.log(), id::exact)?;
        if !stream.create_group(args[3], position) {
            return Err(Error::new("BUSYGROUP Consumer Group name already exists"));
        }
        cx.out.ok();
        Ok(())
    })?
}

fn destroy(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let destroyed = cx.keyspace.edit::<Stream, _>(args[2], DESTROY, |it| it.destroy_group(args[3]));
    cx.out.flag(destroyed?.ok_or(NO_STREAM)?);
    Ok(())
}

/// Edits the group that a subcommand names.
fn edit<R>(
    cx: &mut Context<'_>,
    args: Args<'_>,
    event: Event,
    edit: impl FnOnce(GroupMut<'_>) -> R,
) -> Outcome<R> {
    let (key, name) = (args[2], args[3]);
    let done = cx.keyspace.edit::<Stream, _>(key, event, |it| it.group_mut(name).map(edit))?;
    done.ok_or(NO_STREAM)?.ok_or_else(|| no_such_group(key, name))
}

fn setid(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let options = Options::parse(args, false)?;
    edit(cx, args, SETID, |mut group| {
        let position = options.position(args, group.log(), |id| id::inclusive(id, 0));
        position.map(|position| group.set_position(position))
    })??;
    cx.out.ok();
    Ok(())
}

fn create_consumer(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let now_ms = cx.now_ms();
    let (_, is_new) =
        edit(cx, args, CREATE_CONSUMER, |mut it| it.ensure_consumer(args[4], now_ms))?;
    cx.out.flag(is_new);
    Ok(())
}

fn delete_consumer(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let pending = edit(cx, args, DELETE_CONSUMER, |mut group| group.delete_consumer(args[4]))?;
    cx.out.count(pending.unwrap_or(0));
    Ok(())
}

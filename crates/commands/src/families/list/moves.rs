//! Moving an element from one list to another.

use hotslot_collections::list::{End, List};
use smallvec::SmallVec;

use super::{SIDES, pop, push};
use crate::prelude::*;

const KEYS: &[Keys] = &[Keys::at(1, KeyUse::POP), Keys::at(2, KeyUse::ADD)];

/// The end to take from, and the end to add at.
type Route = (End, End);

const BACK_TO_FRONT: Route = (End::Back, End::Front);

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lmove", 5, |cx, args| move_now(cx, args, route(args)?)).grows(KEYS).doc(
        "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
        "Moves an element from an end of one list to an end of another.",
    ),
    Command::new("rpoplpush", 3, |cx, args| move_now(cx, args, BACK_TO_FRONT))
        .grows(KEYS)
        .doc("source destination", "Moves the last element of a list to the front of another."),
    Command::new("blmove", 6, |cx, args| move_or_wait(cx, args, route(args)?))
        .grows(KEYS)
        .flags(Flags::BLOCKING)
        .doc(
            "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
            "Waits for a list, and moves an element of it to another.",
        ),
    Command::new("brpoplpush", 4, |cx, args| move_or_wait(cx, args, BACK_TO_FRONT))
        .grows(KEYS)
        .flags(Flags::BLOCKING)
        .doc(
            "source destination timeout",
            "Waits for a list, and moves its last element to the front of another.",
        ),
];

fn route(args: Args<'_>) -> Outcome<Route> {
    Ok((SIDES.parse(args[3])?, SIDES.parse(args[4])?))
}

/// Moves an element and answers with it. Returns whether there was one.
fn try_move(cx: &mut Context<'_>, args: Args<'_>, (from, to): Route) -> Outcome<bool> {
    let source = cx.keyspace.current(args[1]).map(|entry| entry.view::<List>()).transpose()?;
    let Some(element) = source.and_then(|list| list.peek(from)) else { return Ok(false) };
    cx.out.bulk(element);
    if !cx.out.overflowed() {
        // Pushing first finds a wrong type in time, and keeps a rotating list of one from going.
        let element = SmallVec::<[u8; 256]>::from_slice(element);
        cx.keyspace
            .edit_or_create::<List, _>(args[2], push::event(to), |list| list.push(to, &element))?;
        cx.keyspace.edit::<List, _>(args[1], pop::event(from), |list| list.discard(from, 1))?;
    }
    Ok(true)
}

fn move_now(cx: &mut Context<'_>, args: Args<'_>, route: Route) -> Outcome {
    if !try_move(cx, args, route)? {
        cx.out.null();
    }
    Ok(())
}

fn move_or_wait(cx: &mut Context<'_>, args: Args<'_>, route: Route) -> Outcome {
    let timeout_ms = text::timeout_ms(cx, args[args.len() - 1])?;
    if cx.is_nested {
        return move_now(cx, args, route);
    }
    if try_move(cx, args, route)? { Ok(()) } else { pop::wait(cx, &args[1..2], timeout_ms) }
}

//! Taking elements from the ends.

use hotslot_collections::list::{End, List};

use super::SIDES;
use crate::engine::Block;
use crate::prelude::*;
use crate::text::MultiPop;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lpop", -2, |cx, args| pop(cx, args, End::Front))
        .writes(Keys::POP)
        .fast()
        .doc("key [count]", "Removes and returns the first elements of a list."),
    Command::new("rpop", -2, |cx, args| pop(cx, args, End::Back))
        .writes(Keys::POP)
        .fast()
        .doc("key [count]", "Removes and returns the last elements of a list."),
    Command::new("lmpop", -4, lmpop).writes(&[Keys::counted(1, KeyUse::POP)]).doc(
        "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
        "Removes and returns elements of the first list that has any.",
    ),
    Command::new("blpop", -3, |cx, args| blocking_pop(cx, args, End::Front))
        .writes(Keys::POP_BEFORE_TIMEOUT)
        .flags(Flags::BLOCKING)
        .doc("key [key ...] timeout", "Waits for a list, and takes its first element."),
    Command::new("brpop", -3, |cx, args| blocking_pop(cx, args, End::Back))
        .writes(Keys::POP_BEFORE_TIMEOUT)
        .flags(Flags::BLOCKING)
        .doc("key [key ...] timeout", "Waits for a list, and takes its last element."),
    Command::new("blmpop", -5, blmpop)
        .writes(&[Keys::counted(2, KeyUse::POP)])
        .flags(Flags::BLOCKING)
        .doc(
            "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
            "Waits for a list, and takes elements from it.",
        ),
];

pub(super) fn event(end: End) -> Event {
    Event::new(Class::List, if end == End::Front { "lpop" } else { "rpop" })
}

/// Waits until one of `keys` holds a list.
pub(super) fn wait(cx: &mut Context<'_>, keys: Args<'_>, timeout_ms: Option<u64>) -> Outcome {
    cx.block(Block { keys, kind: Kind::List, needs_keys: false, timeout_ms, retry: None })
}

/// Pops from the first of `keys` that exists, and returns whether one did. It answers with an
/// element, or with an array if there is a `count`, and pairs that with the key if `with_key`.
#[inline]
fn pop_first(
    cx: &mut Context<'_>,
    keys: Args<'_>,
    end: End,
    count: Option<usize>,
    with_key: bool,
) -> Outcome<bool> {
    for key in keys {
        let popped = cx.keyspace.edit::<List, _>(key, event(end), |list| {
            if with_key {
                cx.out.array(2);
                cx.out.bulk(key);
            }
            let view = list.read();
            match (count.map(|count| view.range(end.indices(count, view.len()))), end) {
                (None, _) => cx.out.bulk_or_null(view.peek(end)),
                (Some(elements), End::Front) => cx.out.bulks(elements),
                (Some(elements), End::Back) => cx.out.bulks(elements.rev()),
            }
            // What the client cannot be sent stays in the list.
            if !cx.out.overflowed() {
                list.discard(end, count.unwrap_or(1));
            }
        })?;
        if popped.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn pop(cx: &mut Context<'_>, args: Args<'_>, end: End) -> Outcome {
    let count = match args[2..] {
        [] => None,
        [count] => Some(text::non_negative(count)?),
        _ => return Err(cx.arity_error()),
    };
    if !pop_first(cx, &args[1..2], end, count, false)? {
        if count.is_some() { cx.out.null_array() } else { cx.out.null() }
    }
    Ok(())
}

fn lmpop(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let MultiPop { keys, end, count } = MultiPop::parse(&args[1..], SIDES)?;
    if !pop_first(cx, keys, end, Some(count), true)? {
        cx.out.null_array();
    }
    Ok(())
}

fn blocking_pop(cx: &mut Context<'_>, args: Args<'_>, end: End) -> Outcome {
    let keys = &args[1..args.len() - 1];
    let timeout_ms = text::timeout_ms(cx, args[args.len() - 1])?;
    if pop_first(cx, keys, end, None, true)? { Ok(()) } else { wait(cx, keys, timeout_ms) }
}

fn blmpop(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let MultiPop { keys, end, count } = MultiPop::parse(&args[2..], SIDES)?;
    let timeout_ms = text::timeout_ms(cx, args[1])?;
    if pop_first(cx, keys, end, Some(count), true)? { Ok(()) } else { wait(cx, keys, timeout_ms) }
}

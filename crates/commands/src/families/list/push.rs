//! Adding elements at the ends.

use hotslot_collections::list::{End, List};
use hotslot_store::Editor;

use crate::prelude::*;

const SYNTAX: &str = "key element [element ...]";

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lpush", -3, |cx, args| push(cx, args, End::Front))
        .grows(Keys::ADD)
        .fast()
        .doc(SYNTAX, "Adds elements at the front of a list."),
    Command::new("rpush", -3, |cx, args| push(cx, args, End::Back))
        .grows(Keys::ADD)
        .fast()
        .doc(SYNTAX, "Adds elements at the back of a list."),
    Command::new("lpushx", -3, |cx, args| push_if_exists(cx, args, End::Front))
        .grows(Keys::ADD)
        .fast()
        .doc(SYNTAX, "Adds elements at the front of a list, if it exists."),
    Command::new("rpushx", -3, |cx, args| push_if_exists(cx, args, End::Back))
        .grows(Keys::ADD)
        .fast()
        .doc(SYNTAX, "Adds elements at the back of a list, if it exists."),
];

pub(super) fn event(end: End) -> Event {
    Event::new(Class::List, if end == End::Front { "lpush" } else { "rpush" })
}

/// An edit that pushes `elements` and gives the new length.
fn pushing(elements: Args<'_>, end: End) -> impl FnOnce(&mut Editor<List>) -> usize {
    move |list| {
        elements.iter().for_each(|element| list.push(end, element));
        list.read().len()
    }
}

fn push(cx: &mut Context<'_>, args: Args<'_>, end: End) -> Outcome {
    cx.out.count(cx.keyspace.edit_or_create(args[1], event(end), pushing(&args[2..], end))?);
    Ok(())
}

fn push_if_exists(cx: &mut Context<'_>, args: Args<'_>, end: End) -> Outcome {
    cx.out.count(cx.keyspace.edit(args[1], event(end), pushing(&args[2..], end))?.unwrap_or(0));
    Ok(())
}

//! Changing a list anywhere along it.

use hotslot_collections::Collection;
use hotslot_collections::list::{End, List};

use crate::prelude::*;
use crate::text::{EndNames, Indices};

const LINSERT: Event = Event::new(Class::List, "linsert");
const LREM: Event = Event::new(Class::List, "lrem");
const LSET: Event = Event::new(Class::List, "lset");
const LTRIM: Event = Event::new(Class::List, "ltrim");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("lset", 4, lset)
        .grows(Keys::CHANGE)
        .doc("key index element", "Replaces an element of a list."),
    Command::new("linsert", 5, linsert)
        .grows(Keys::ADD)
        .doc("key <BEFORE | AFTER> pivot element", "Adds an element to a list, next to another."),
    Command::new("lrem", 4, lrem)
        .writes(Keys::TRIM)
        .doc("key count element", "Removes occurrences of an element from a list."),
    Command::new("ltrim", 4, ltrim)
        .writes(Keys::TRIM)
        .doc("key start stop", "Removes the elements of a list that are outside a range."),
];

fn lset(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let outcome = cx.keyspace.edit::<List, _>(args[1], LSET, |list| {
        match super::index(args[2], list.read().len())? {
            Some(index) if list.set(index, args[3]) => Ok(()),
            _ => Err(Error::new("ERR index out of range")),
        }
    })?;
    outcome.ok_or(Error::NO_SUCH_KEY)??;
    cx.out.ok();
    Ok(())
}

fn linsert(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let side = EndNames(b"BEFORE", b"AFTER").parse(args[2])?;
    let len = cx.keyspace.edit::<List, _>(args[1], LINSERT, |list| {
        let pivot = list.read().iter().position(|element| element == args[3])?;
        list.insert(pivot + usize::from(side == End::Back), args[4]);
        Some(list.read().len() as i64)
    })?;
    cx.out.int(len.map_or(0, |len| len.unwrap_or(-1)));
    Ok(())
}

fn lrem(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let count = text::int_in(args[2], -i64::MAX..=i64::MAX)?;
    let from = if count < 0 { End::Back } else { End::Front };
    let limit = if count == 0 { usize::MAX } else { count.unsigned_abs() as usize };
    let gone = cx
        .keyspace
        .edit::<List, _>(args[1], LREM, |list| list.remove_matches(args[3], from, limit))?;
    cx.out.count(gone.unwrap_or(0));
    Ok(())
}

fn ltrim(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let indices = Indices::parse(args[2], args[3])?;
    let changed = cx.keyspace.edit::<List, _>(args[1], LTRIM, |list| {
        let len = list.read().len();
        let kept = indices.within(len);
        list.discard(End::Back, len - kept.end);
        list.discard(End::Front, kept.start);
        list.changed()
    })?;
    // Redis announces even a trim that removes nothing.
    if changed == Some(false) {
        cx.keyspace.announce(args[1], LTRIM.bookkeeping());
    }
    cx.out.ok();
    Ok(())
}

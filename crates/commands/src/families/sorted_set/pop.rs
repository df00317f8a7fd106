//! Taking the members with the lowest or highest scores.

use hotslot_collections::list::End;
use hotslot_collections::sorted_set::{Members, SortedSet};

use super::Listing;
use crate::engine::Block;
use crate::engine::Lister;
use crate::prelude::*;
use crate::text::{EndNames, MultiPop};

const ENDS: EndNames = EndNames(b"MIN", b"MAX");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zpopmin", -2, |cx, args| pop(cx, args, End::Front))
        .writes(Keys::POP)
        .fast()
        .doc("key [count]", "Removes and returns the members with the lowest scores."),
    Command::new("zpopmax", -2, |cx, args| pop(cx, args, End::Back))
        .writes(Keys::POP)
        .fast()
        .doc("key [count]", "Removes and returns the members with the highest scores."),
    Command::new("zmpop", -4, zmpop).writes(&[Keys::counted(1, KeyUse::POP)]).doc(
        "numkeys key [key ...] <MIN | MAX> [COUNT count]",
        "Removes and returns members of the first sorted set that has any.",
    ),
    Command::new("bzpopmin", -3, |cx, args| blocking_pop(cx, args, End::Front))
        .writes(Keys::POP_BEFORE_TIMEOUT)
        .flags(Flags::BLOCKING)
        .fast()
        .doc("key [key ...] timeout", "Waits for a sorted set, and takes its lowest member."),
    Command::new("bzpopmax", -3, |cx, args| blocking_pop(cx, args, End::Back))
        .writes(Keys::POP_BEFORE_TIMEOUT)
        .flags(Flags::BLOCKING)
        .fast()
        .doc("key [key ...] timeout", "Waits for a sorted set, and takes its highest member."),
    Command::new("bzmpop", -5, bzmpop)
        .writes(&[Keys::counted(2, KeyUse::POP)])
        .flags(Flags::BLOCKING)
        .doc(
            "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
            "Waits for a sorted set, and takes members from it.",
        ),
];

/// Pops from the first of the keys that exists, and returns whether one did. `reply` gets that key
/// and the members, from the lowest.
#[inline]
fn pop_first(
    cx: &mut Context<'_>,
    MultiPop { keys, end, count }: MultiPop<'_>,
    reply: impl Fn(&mut Reply, &[u8], Members<'_>),
) -> Outcome<bool> {
    let event = Event::new(Class::SortedSet, if end == End::Front { "zpopmin" } else { "zpopmax" });
    for key in keys {
        let popped = cx.keyspace.edit::<SortedSet, _>(key, event, |set| {
            let ranks = end.indices(count, set.read().len());
            reply(cx.out, key, set.read().range(ranks.clone()));
            // What the client cannot be sent stays in the set.
            if !cx.out.overflowed() {
                set.remove_range(ranks);
            }
        })?;
        if popped.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn pop_many(cx: &mut Context<'_>, request: MultiPop<'_>) -> Outcome<bool> {
    pop_first(cx, request, |out, key, members| {
        out.array(2);
        out.bulk(key);
        Listing::Pairs.reply(&mut Lister::new(out), members, request.end == End::Back);
    })
}

fn pop(cx: &mut Context<'_>, args: Args<'_>, end: End) -> Outcome {
    let count = text::optional(&args[2..])?.map(text::non_negative).transpose()?;
    let listing = if count.is_some() { Listing::new(cx.out, true) } else { Listing::Flat };
    let request = MultiPop { keys: &args[1..2], end, count: count.unwrap_or(1) };
    if !pop_first(cx, request, |out, _, members| {
        listing.reply(&mut Lister::new(out), members, end == End::Back)
    })? {
        cx.out.array(0);
    }
    Ok(())
}

fn zmpop(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    if !pop_many(cx, MultiPop::parse(&args[1..], ENDS)?)? {
        cx.out.null_array();
    }
    Ok(())
}

fn blocking_pop(cx: &mut Context<'_>, args: Args<'_>, end: End) -> Outcome {
    let keys = &args[1..args.len() - 1];
    let timeout_ms = text::timeout_ms(cx, args[args.len() - 1])?;
    let popped = pop_first(cx, MultiPop { keys, end, count: 1 }, |out, key, members| {
        out.array(3);
        out.bulk(key);
        members.for_each(|member| Listing::Flat.write(out, member));
    })?;
    if popped { Ok(()) } else { wait(cx, keys, timeout_ms) }
}

fn bzmpop(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let request = MultiPop::parse(&args[2..], ENDS)?;
    let timeout_ms = text::timeout_ms(cx, args[1])?;
    if pop_many(cx, request)? { Ok(()) } else { wait(cx, request.keys, timeout_ms) }
}

fn wait(cx: &mut Context<'_>, keys: Args<'_>, timeout_ms: Option<u64>) -> Outcome {
    cx.block(Block { keys, kind: Kind::SortedSet, needs_keys: false, timeout_ms, retry: None })
}

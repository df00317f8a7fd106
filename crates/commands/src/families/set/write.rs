//! Adding and removing members.

use fastrand::Rng;
use hotslot_collections::set::Set;

use super::get::reply_members;
use crate::prelude::*;

const SADD: Event = Event::new(Class::Set, "sadd");
const SREM: Event = Event::new(Class::Set, "srem");
const SPOP: Event = Event::new(Class::Set, "spop");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sadd", -3, |cx, args| add(cx, args[1], &args[2..]).map(|new| cx.out.count(new)))
        .grows(Keys::ADD)
        .fast()
        .member(2)
        .doc("key member [member ...]", "Adds members to a set."),
    Command::new("srem", -3, |cx, args| {
        remove(cx, args[1], &args[2..]).map(|gone| cx.out.count(gone))
    })
    .writes(Keys::TRIM)
    .fast()
    .member(2)
    .doc("key member [member ...]", "Removes members from a set."),
    Command::new("smove", 4, smove)
        .writes(&[Keys::at(1, KeyUse::POP), Keys::at(2, KeyUse::ADD)])
        .fast()
        .doc("source destination member", "Moves a member from one set to another."),
    Command::new("spop", -2, spop)
        .writes(Keys::POP)
        .fast()
        .doc("key [count]", "Removes and returns random members of a set."),
];

/// Returns how many members are new.
fn add(cx: &mut Context<'_>, key: &[u8], members: Args<'_>) -> Outcome<usize> {
    Ok(cx.keyspace.edit_or_create::<Set, _>(key, SADD, |set| {
        members.iter().filter(|member| set.insert(member)).count()
    })?)
}

/// Returns how many members were there.
fn remove(cx: &mut Context<'_>, key: &[u8], members: Args<'_>) -> Outcome<usize> {
    let removed = cx.keyspace.edit::<Set, _>(key, SREM, |set| {
        members.iter().filter(|member| set.remove(member)).count()
    })?;
    Ok(removed.unwrap_or(0))
}

fn smove(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (source, destination, member) = (args[1], args[2], &args[3..]);
    let destination_kind = cx.keyspace.current(destination).map(|entry| entry.kind());
    let moved = match cx.keyspace.current(source) {
        None => false,
        Some(_) if destination_kind.is_some_and(|kind| kind != Kind::Set) => {
            return Err(Error::WRONG_TYPE);
        }
        Some(entry) if source == destination => entry.view::<Set>()?.contains(member[0]),
        Some(_) => remove(cx, source, member)? > 0,
    };
    if moved {
        add(cx, destination, member)?;
    }
    cx.out.flag(moved);
    Ok(())
}

fn spop(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let count = text::optional(&args[2..])?.map(text::non_negative).transpose()?;
    let rng = &mut Rng::new();
    cx.keyspace.edit_or_create::<Set, _>(args[1], SPOP, |set| match count {
        None => set.pop(rng, |member| cx.out.bulk(member)).unwrap_or_else(|| cx.out.null()),
        Some(count) if count >= set.read().len() => {
            reply_members(cx.out, set.read());
            // What the client cannot be sent stays in the set.
            if !cx.out.overflowed() {
                set.clear();
            }
        }
        Some(count) => {
            cx.out.set(count);
            (0..count).for_each(|_| _ = set.pop(rng, |member| cx.out.bulk(member)));
        }
    })?;
    Ok(())
}

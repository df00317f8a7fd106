//! Intersections, unions and differences.

use hotslot_collections::Collection;
use hotslot_collections::set::{Item, Member, Set, SetView};
use hotslot_store::Keyspace;
use smallvec::SmallVec;

use crate::prelude::*;
use Operation::{Difference, Intersection, Union};

const SOURCES: &[Keys] = &[Keys::range(1, -1, KeyUse::READ)];
const DESTINATION_AND_SOURCES: &[Keys] =
    &[Keys::at(1, KeyUse::REPLACE), Keys::range(2, -1, KeyUse::READ)];

/// Adding a member to a new set costs about as much as this many lookups.
const LOOKUPS_PER_INSERT: usize = 4;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sinter", -2, |cx, args| reply(cx, args, Intersection))
        .reads(SOURCES)
        .doc("key [key ...]", "Returns the members that are in all the sets."),
    Command::new("sunion", -2, |cx, args| reply(cx, args, Union))
        .reads(SOURCES)
        .doc("key [key ...]", "Returns the members that are in any of the sets."),
    Command::new("sdiff", -2, |cx, args| reply(cx, args, Difference))
        .reads(SOURCES)
        .doc("key [key ...]", "Returns the members that are only in the first set."),
    Command::new("sinterstore", -3, |cx, args| store(cx, args, Intersection))
        .grows(DESTINATION_AND_SOURCES)
        .doc("destination key [key ...]", "Stores the members that are in all the sets."),
    Command::new("sunionstore", -3, |cx, args| store(cx, args, Union))
        .grows(DESTINATION_AND_SOURCES)
        .doc("destination key [key ...]", "Stores the members that are in any of the sets."),
    Command::new("sdiffstore", -3, |cx, args| store(cx, args, Difference))
        .grows(DESTINATION_AND_SOURCES)
        .doc("destination key [key ...]", "Stores the members that are only in the first set."),
    Command::new("sintercard", -3, sintercard)
        .reads(&[Keys::counted(1, KeyUse::READ)])
        .doc("numkeys key [key ...] [LIMIT limit]", "Counts the members that are in all the sets."),
];

#[derive(Clone, Copy)]
enum Operation {
    Intersection,
    Union,
    Difference,
}

impl Operation {
    /// Visits each member of the result once. There is at least one set.
    fn each(self, mut sets: Vec<SetView<'_>>, mut visit: impl FnMut(Member<'_>)) {
        match self {
            Intersection => intersection(&mut sets).map(Member::from).for_each(visit),
            // A union of integers is built, because clients expect to get it in order.
            Union
                if sets.len() > 2 * LOOKUPS_PER_INSERT
                    || sets.iter().all(|set| set.is_intset()) =>
            {
                union(&sets).read().iter().for_each(visit);
            }
            Union => {
                (0..sets.len()).for_each(|n| without(sets[n], &sets[..n]).for_each(&mut visit))
            }
            Difference => {
                let (first, others) = (sets[0], &sets[1..]);
                let inserts: usize = others.iter().map(|set| set.len()).sum();
                if first.len() * others.len() > first.len() + inserts * LOOKUPS_PER_INSERT {
                    without(first, &[union(others).read()]).for_each(visit);
                } else {
                    without(first, others).for_each(visit);
                }
            }
        }
    }

    fn build(self, sets: Vec<SetView<'_>>) -> Set {
        if let Union = self {
            return union(&sets);
        }
        let mut result = Set::empty();
        self.each(sets, |member| _ = result.insert(&member));
        result
    }
}

/// Walks the smallest set, and asks the next smallest first, since that rules out most.
fn intersection<'a>(sets: &mut [SetView<'a>]) -> impl Iterator<Item = Item<'a>> {
    sets.sort_by_key(|set| set.len());
    let (smallest, others) = (sets[0], &mut sets[1..]);
    smallest.items().filter(move |&item| others.iter_mut().all(|set| set.pass(item)))
}

fn without<'a>(set: SetView<'a>, others: &[SetView<'_>]) -> impl Iterator<Item = Member<'a>> {
    let mut others = SmallVec::<[_; 4]>::from_slice(others);
    let is_kept = move |&item: &Item<'_>| !others.iter_mut().any(|set| set.pass(item));
    set.items().filter(is_kept).map(Member::from)
}

fn union(sets: &[SetView<'_>]) -> Set {
    let mut result = Set::empty();
    sets.iter().flat_map(|set| set.iter()).for_each(|member| _ = result.insert(&member));
    result
}

/// The sets at `keys`. A missing key is an empty one.
fn read_all<'k>(keyspace: &'k mut Keyspace<'_>, keys: Args<'_>) -> Outcome<Vec<SetView<'k>>> {
    Ok(keyspace.read_all::<Set>(keys)?.into_iter().map(Option::unwrap_or_default).collect())
}

fn reply(cx: &mut Context<'_>, args: Args<'_>, operation: Operation) -> Outcome {
    let (mark, mut written) = (cx.out.mark(), 0);
    operation.each(read_all(&mut cx.keyspace, &args[1..])?, |member| {
        cx.out.bulk(member);
        written += 1;
    });
    cx.out.insert(mark, |out| out.set(written));
    Ok(())
}

fn store(cx: &mut Context<'_>, args: Args<'_>, operation: Operation) -> Outcome {
    let result = operation.build(read_all(&mut cx.keyspace, &args[2..])?);
    cx.out.count(result.read().len());
    cx.keyspace.store(args[1], result, Event::new(Class::Set, cx.command.name));
    Ok(())
}

fn sintercard(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let count = text::non_negative(args[1]).ok().filter(|&count| count > 0);
    let count = count.ok_or(Error::new("ERR numkeys should be greater than 0"))?;
    let (keys, options) = args[2..]
        .split_at_checked(count)
        .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))?;
    let (mut words, mut limit) = (Words(options), 0);
    while let Some(keyword) = words.keyword() {
        if *keyword != *b"LIMIT" {
            return Err(Error::SYNTAX);
        }
        limit = text::non_negative(words.value()?)
            .map_err(|_| Error::new("ERR LIMIT can't be negative"))?;
    }
    let mut sets = read_all(&mut cx.keyspace, keys)?;
    cx.out.count(intersection(&mut sets).take(if limit == 0 { usize::MAX } else { limit }).count());
    Ok(())
}

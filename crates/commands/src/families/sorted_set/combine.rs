//! The commands that combine several sorted sets.

use hotslot_collections::sorted_set::{self, SortedSet};
use hotslot_store::Keyspace;

use super::algebra::{self, Aggregate, Name, Source};
use super::{Listing, store};
use crate::engine::Lister;
use crate::prelude::*;

const SOURCES: &[Keys] = &[Keys::counted(1, KeyUse::READ)];
const DESTINATION_AND_SOURCES: &[Keys] =
    &[Keys::at(1, KeyUse::REPLACE), Keys::counted(2, KeyUse::READ)];

const LIST_SYNTAX: &str = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX>] [WITHSCORES]";
const STORE_SYNTAX: &str =
    "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX>]";

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zunion", -3, |cx, args| list(cx, args, Operation::Union))
        .reads(SOURCES)
        .doc(LIST_SYNTAX, "Returns the members that are in any of several sorted sets."),
    Command::new("zinter", -3, |cx, args| list(cx, args, Operation::Intersection))
        .reads(SOURCES)
        .doc(LIST_SYNTAX, "Returns the members that are in all of several sorted sets."),
    Command::new("zdiff", -3, |cx, args| list(cx, args, Operation::Difference)).reads(SOURCES).doc(
        "numkeys key [key ...] [WITHSCORES]",
        "Returns the members of a sorted set that are in none of the others.",
    ),
    Command::new("zunionstore", -4, |cx, args| keep(cx, args, Operation::Union))
        .grows(DESTINATION_AND_SOURCES)
        .doc(STORE_SYNTAX, "Stores the result of ZUNION."),
    Command::new("zinterstore", -4, |cx, args| keep(cx, args, Operation::Intersection))
        .grows(DESTINATION_AND_SOURCES)
        .doc(STORE_SYNTAX, "Stores the result of ZINTER."),
    Command::new("zdiffstore", -4, |cx, args| keep(cx, args, Operation::Difference))
        .grows(DESTINATION_AND_SOURCES)
        .doc("destination numkeys key [key ...]", "Stores the result of ZDIFF."),
    Command::new("zintercard", -3, zintercard).reads(SOURCES).doc(
        "numkeys key [key ...] [LIMIT limit]",
        "Counts the members that are in all of several sorted sets.",
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Reads `numkeys key [key ...]`. Returns one source or more, and the options that follow.
fn sources<'k, 'a>(
    keyspace: &'k mut Keyspace<'_>,
    command: &Command,
    args: Args<'a>,
) -> Outcome<(Vec<Source<'k>>, Words<'a>)> {
    let Ok(count @ 1..) = usize::try_from(text::int(args[0])?) else {
        return Err(
            format!("ERR at least 1 input key is needed for '{}' command", command.name).into()
        );
    };
    let (keys, options) = args[1..].split_at_checked(count).ok_or(Error::SYNTAX)?;
    let sources = keyspace.get_all(keys).into_iter().map(Source::new).collect::<Outcome<_>>()?;
    Ok((sources, Words(options)))
}

/// The resulting members in order, and whether WITHSCORES was given.
fn combine<'k>(
    (mut sources, mut words): (Vec<Source<'k>>, Words<'_>),
    operation: Operation,
    stores: bool,
) -> Outcome<(Vec<(Name<'k>, f64)>, bool)> {
    let (mut aggregate, mut with_scores) = (Aggregate::Sum, false);
    let merges_scores = operation != Operation::Difference;
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"WEIGHTS" if merges_scores && words.0.len() >= sources.len() => {
                for (source, weight) in sources.iter_mut().zip(&mut words) {
                    source.weight = text::float(weight)
                        .or(Err(Error::new("ERR weight value is not a float")))?;
                }
            }
            b"AGGREGATE" if merges_scores => aggregate = aggregate_named(words.value()?)?,
            b"WITHSCORES" if !stores => with_scores = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let mut members = match operation {
        Operation::Union => algebra::union(&mut sources, aggregate),
        Operation::Intersection => algebra::intersection(&mut sources, aggregate).collect(),
        Operation::Difference => algebra::difference(&sources),
    };
    members.sort_by(|a, b| sorted_set::compare(&scored(a), &scored(b)));
    Ok((members, with_scores))
}

fn aggregate_named(name: &[u8]) -> Outcome<Aggregate> {
    match &*upper(name) {
        b"SUM" => Ok(Aggregate::Sum),
        b"MIN" => Ok(Aggregate::Min),
        b"MAX" => Ok(Aggregate::Max),
        _ => Err(Error::SYNTAX),
    }
}

fn scored<'m>((name, score): &'m (Name<'_>, f64)) -> sorted_set::Scored<'m> {
    (name, *score)
}

fn list(cx: &mut Context<'_>, args: Args<'_>, operation: Operation) -> Outcome {
    let input = sources(&mut cx.keyspace, cx.command, &args[1..])?;
    let (members, with_scores) = combine(input, operation, false)?;
    Listing::new(cx.out, with_scores).reply(
        &mut Lister::new(cx.out),
        members.iter().map(scored),
        false,
    );
    Ok(())
}

fn keep(cx: &mut Context<'_>, args: Args<'_>, operation: Operation) -> Outcome {
    let input = sources(&mut cx.keyspace, cx.command, &args[2..])?;
    let (members, _) = combine(input, operation, true)?;
    let result = SortedSet::from_sorted(members.iter().map(scored));
    store(cx, args[1], result, cx.command.name);
    Ok(())
}

fn zintercard(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (mut sources, mut words) = sources(&mut cx.keyspace, cx.command, &args[1..])?;
    let mut limit = 0;
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"LIMIT" => limit = text::at_least(words.value()?, 0, "ERR LIMIT can't be negative")?,
            _ => return Err(Error::SYNTAX),
        }
    }
    let common = algebra::intersection(&mut sources, Aggregate::Sum);
    cx.out.count(common.take(if limit == 0 { usize::MAX } else { limit }).count());
    Ok(())
}

//! Members by name, at random, and by scanning.

use fastrand::Rng;
use hotslot_collections::sorted_set::SortedSet;
use hotslot_resp::DoubleText;

use super::{Listing, read, reply_score};
use crate::prelude::*;
use crate::text::{Picks, ScanOptions};

const ZREM: Event = Event::new(Class::SortedSet, "zrem");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zcard", 2, zcard)
        .reads(Keys::INSPECT)
        .fast()
        .doc("key", "Returns the number of members of a sorted set."),
    Command::new("zscore", 3, zscore)
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key member", "Returns the score of a member."),
    Command::new("zmscore", -3, zmscore)
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key member [member ...]", "Returns the scores of several members."),
    Command::new("zrank", -3, |cx, args| zrank(cx, args, false))
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key member [WITHSCORE]", "Returns the rank of a member, from the lowest score."),
    Command::new("zrevrank", -3, |cx, args| zrank(cx, args, true))
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key member [WITHSCORE]", "Returns the rank of a member, from the highest score."),
    Command::new("zrem", -3, zrem)
        .writes(Keys::TRIM)
        .fast()
        .member(2)
        .doc("key member [member ...]", "Removes members from a sorted set."),
    Command::new("zrandmember", -2, zrandmember)
        .reads(Keys::READ)
        .doc("key [count [WITHSCORES]]", "Returns random members of a sorted set."),
    Command::new("zscan", -3, zscan).reads(Keys::READ).doc(
        "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
        "Goes through the members of a sorted set, a few at a time.",
    ),
];

fn zcard(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(read(&mut cx.keyspace, args[1])?.len());
    Ok(())
}

fn zscore(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    reply_score(cx.out, read(&mut cx.keyspace, args[1])?.score(args[2]));
    Ok(())
}

fn zmscore(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let set = read(&mut cx.keyspace, args[1])?;
    cx.out.array(args.len() - 2);
    args[2..].iter().for_each(|name| reply_score(cx.out, set.score(name)));
    Ok(())
}

fn zrank(cx: &mut Context<'_>, args: Args<'_>, reversed: bool) -> Outcome {
    let with_score = match args[3..] {
        [] => false,
        [word] if word.eq_ignore_ascii_case(b"WITHSCORE") => true,
        [_] => return Err(Error::SYNTAX),
        _ => return Err(cx.arity_error()),
    };
    let set = read(&mut cx.keyspace, args[1])?;
    let directed = |rank| if reversed { set.len() - 1 - rank } else { rank };
    match (set.rank(args[2]), with_score) {
        (None, false) => cx.out.null(),
        (None, true) => cx.out.null_array(),
        (Some((rank, _)), false) => cx.out.count(directed(rank)),
        (Some((rank, score)), true) => {
            cx.out.array(2);
            cx.out.count(directed(rank));
            cx.out.double(score);
        }
    }
    Ok(())
}

fn zrem(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let gone = cx.keyspace.edit::<SortedSet, _>(args[1], ZREM, |set| {
        args[2..].iter().filter(|name| set.remove(name)).count()
    })?;
    cx.out.count(gone.unwrap_or(0));
    Ok(())
}

fn zrandmember(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let rng = &mut Rng::new();
    if let [_, key] = args {
        cx.out.bulk_or_null(read(&mut cx.keyspace, key)?.random(rng).map(|(name, _)| name));
        return Ok(());
    }
    let (picks, with_scores) = Picks::parse_with(&args[2..], b"WITHSCORES")?;
    let set = read(&mut cx.keyspace, args[1])?;
    let (count, listing) = (picks.among(set.len())?, Listing::new(cx.out, with_scores));
    listing.start(cx.out, count);
    if picks.may_repeat {
        Picks::in_batches(cx.out, count, |out, count| {
            (0..count).map_while(|_| set.random(rng)).for_each(|member| listing.write(out, member));
        });
    } else {
        set.sample(count, rng, |member| listing.write(cx.out, member));
    }
    Ok(())
}

fn zscan(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let cursor = ScanOptions::cursor(args[2])?;
    let set = read(&mut cx.keyspace, args[1])?;
    let (options, no_scores) = ScanOptions::for_members(&args[3..], set.len(), Some(b"NOSCORES"))?;
    let (mark, mut written) = (cx.out.mark(), 0);
    let cursor = set.scan(cursor, options.count, |(name, score)| {
        if options.wants(name) {
            cx.out.bulk(name);
            if !no_scores {
                // A string in RESP3 too.
                cx.out.bulk(DoubleText::new(score).as_bytes());
            }
            written += if no_scores { 1 } else { 2 };
        }
    });
    ScanOptions::finish(cx.out, mark, cursor, written);
    Ok(())
}

//! Reading, counting, copying and removing ranges.

use std::ops::Range;

use hotslot_collections::sorted_set::{SortedSet, SortedSetView};

use super::bounds::{Bounds, By};
use super::{Listing, read, store};
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zrange", -4, |cx, args| list(cx, args, None)).reads(Keys::READ).doc(
        "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
        "Returns the members in a range of ranks, scores or names.",
    ),
    Command::new("zrevrange", -4, |cx, args| list(cx, args, Some((By::Rank, true))))
        .reads(Keys::READ)
        .doc("key start stop [WITHSCORES]", "An older form of ZRANGE with REV."),
    Command::new("zrangebyscore", -4, |cx, args| list(cx, args, Some((By::Score, false))))
        .reads(Keys::READ)
        .doc(
            "key min max [WITHSCORES] [LIMIT offset count]",
            "An older form of ZRANGE with BYSCORE.",
        ),
    Command::new("zrevrangebyscore", -4, |cx, args| list(cx, args, Some((By::Score, true))))
        .reads(Keys::READ)
        .doc(
            "key max min [WITHSCORES] [LIMIT offset count]",
            "An older form of ZRANGE with BYSCORE and REV.",
        ),
    Command::new("zrangebylex", -4, |cx, args| list(cx, args, Some((By::Name, false))))
        .reads(Keys::READ)
        .doc("key min max [LIMIT offset count]", "An older form of ZRANGE with BYLEX."),
    Command::new("zrevrangebylex", -4, |cx, args| list(cx, args, Some((By::Name, true))))
        .reads(Keys::READ)
        .doc("key max min [LIMIT offset count]", "An older form of ZRANGE with BYLEX and REV."),
    Command::new("zrangestore", -5, zrangestore)
        .grows(&[Keys::at(1, KeyUse::REPLACE), Keys::at(2, KeyUse::READ)])
        .doc(
            "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
            "Stores the members in a range as a sorted set.",
        ),
    Command::new("zcount", 4, |cx, args| count(cx, args, By::Score))
        .reads(Keys::READ)
        .fast()
        .doc("key min max", "Counts the members in a range of scores."),
    Command::new("zlexcount", 4, |cx, args| count(cx, args, By::Name))
        .reads(Keys::READ)
        .fast()
        .doc("key min max", "Counts the members in a range of names."),
    Command::new("zremrangebyrank", 4, |cx, args| remove(cx, args, By::Rank))
        .writes(Keys::TRIM)
        .doc("key start stop", "Removes the members in a range of ranks."),
    Command::new("zremrangebyscore", 4, |cx, args| remove(cx, args, By::Score))
        .writes(Keys::TRIM)
        .doc("key min max", "Removes the members in a range of scores."),
    Command::new("zremrangebylex", 4, |cx, args| remove(cx, args, By::Name))
        .writes(Keys::TRIM)
        .doc("key min max", "Removes the members in a range of names."),
];

/// The kind of range, and whether it is reversed, where a command's name says so.
type Preset = Option<(By, bool)>;

const NO_LIMIT: (i64, i64) = (0, -1);

/// A range with its options.
struct Query<'a> {
    bounds: Bounds<'a>,
    reversed: bool,
    /// How many members to skip, and how many to take if that is not negative.
    limit: (i64, i64),
    with_scores: bool,
}

impl<'a> Query<'a> {
    /// Reads `start stop [option ...]`.
    #[inline]
    fn parse(args: Args<'a>, preset: Preset, stores: bool) -> Outcome<Self> {
        let (mut by, mut reversed) = preset.unzip();
        let (mut limit, mut with_scores, mut words) = (NO_LIMIT, false, Words(&args[2..]));
        while let Some(keyword) = words.keyword() {
            match &*keyword {
                b"WITHSCORES" if !stores => with_scores = true,
                b"LIMIT" => {
                    let (offset, count) = (words.value()?, words.value()?);
                    limit = (text::int(offset)?, text::int(count)?);
                }
                b"REV" if reversed.is_none() => reversed = Some(true),
                b"BYSCORE" if by.is_none() => by = Some(By::Score),
                b"BYLEX" if by.is_none() => by = Some(By::Name),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, reversed) = (by.unwrap_or(By::Rank), reversed.unwrap_or(false));
        match by {
            By::Rank if limit.1 != NO_LIMIT.1 => Err(Error::new(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            )),
            By::Name if with_scores => Err(Error::new(
                "ERR syntax error, WITHSCORES not supported in combination with BYLEX",
            )),
            _ => {
                let limit = if by == By::Rank { NO_LIMIT } else { limit };
                let bounds = Bounds::parse(by, args[0], args[1], reversed)?;
                Ok(Self { bounds, reversed, limit, with_scores })
            }
        }
    }

    /// The chosen members, from the lowest.
    #[inline]
    fn ranks(&self, set: SortedSetView<'_>) -> Range<usize> {
        let Range { start, end } = self.bounds.ranks(set);
        let at_most =
            |amount: i64, most: usize| usize::try_from(amount).map_or(most, |n| n.min(most));
        let skipped = at_most(self.limit.0, end - start);
        let taken = at_most(self.limit.1, end - start - skipped);
        let first = if self.reversed { end - skipped - taken } else { start + skipped };
        first..first + taken
    }
}

fn list(cx: &mut Context<'_>, args: Args<'_>, preset: Preset) -> Outcome {
    let query = Query::parse(&args[2..], preset, false)?;
    let (listing, reversed) = (Listing::new(cx.out, query.with_scores), query.reversed);
    let choose = |set: SortedSetView<'_>| query.ranks(set);
    cx.list_members::<SortedSet>(args[1], choose, move |set, ranks, lister| {
        listing.reply(lister, set.range(ranks), reversed);
    })
}

fn zrangestore(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let query = Query::parse(&args[3..], None, true)?;
    let source = read(&mut cx.keyspace, args[2])?;
    let copy = SortedSet::from_sorted(source.range(query.ranks(source)));
    store(cx, args[1], copy, "zrangestore");
    Ok(())
}

fn count(cx: &mut Context<'_>, args: Args<'_>, by: By) -> Outcome {
    let bounds = Bounds::parse(by, args[2], args[3], false)?;
    cx.out.count(bounds.ranks(read(&mut cx.keyspace, args[1])?).len());
    Ok(())
}

fn remove(cx: &mut Context<'_>, args: Args<'_>, by: By) -> Outcome {
    let bounds = Bounds::parse(by, args[2], args[3], false)?;
    let event = Event::new(Class::SortedSet, cx.command.name);
    let gone = cx.keyspace.edit::<SortedSet, _>(args[1], event, |set| {
        let ranks = bounds.ranks(set.read());
        set.remove_range(ranks.clone());
        ranks.len()
    })?;
    cx.out.count(gone.unwrap_or(0));
    Ok(())
}

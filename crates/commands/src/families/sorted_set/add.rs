//! Adding members and changing their scores.

use hotslot_collections::sorted_set::{Scored, SortedSet};
use smallvec::SmallVec;

use crate::prelude::*;

const ZADD: Event = Event::new(Class::SortedSet, "zadd");
const ZINCR: Event = Event::new(Class::SortedSet, "zincr");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zadd", -4, |cx, args| zadd(cx, args, false))
        .grows(Keys::CHANGE)
        .fast()
        .member(-1)
        .doc(
            "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
            "Adds members to a sorted set, or changes their scores.",
        ),
    Command::new("zincrby", 4, |cx, args| zadd(cx, args, true))
        .grows(Keys::EXCHANGE)
        .fast()
        .member(-1)
        .doc("key increment member", "Adds to the score of a member."),
];

/// The options that ZADD and GEOADD have.
#[derive(Clone, Copy, Default)]
pub(crate) struct AddOptions {
    pub only_new: bool,
    pub only_old: bool,
    pub only_greater: bool,
    pub only_less: bool,
    /// Whether the reply also counts members whose score changed.
    pub counts_changes: bool,
}

impl AddOptions {
    /// Takes note of NX, XX or CH, and returns whether `keyword` is one of them.
    #[inline]
    pub fn accept(&mut self, keyword: &[u8]) -> bool {
        match keyword {
            b"NX" => self.only_new = true,
            b"XX" => self.only_old = true,
            b"CH" => self.counts_changes = true,
            _ => return false,
        }
        true
    }

    /// Writes `members` to the sorted set at `key`, and answers with a count.
    #[inline]
    pub fn add(self, cx: &mut Context<'_>, key: &[u8], members: &[Scored<'_>]) -> Outcome {
        let count = cx.keyspace.edit_or_create::<SortedSet, _>(key, ZADD, |set| {
            let mut count = 0;
            for &(name, score) in members {
                set.update(name, |old| {
                    let is_written = self.allow(old, score) && old != Some(score);
                    count += usize::from(is_written && (old.is_none() || self.counts_changes));
                    is_written.then_some(score)
                });
            }
            count
        })?;
        cx.out.count(count);
        Ok(())
    }

    /// Adds `amount` to the score of `name`, and answers with the sum.
    #[inline]
    fn increment(self, cx: &mut Context<'_>, key: &[u8], (name, amount): Scored<'_>) -> Outcome {
        let mut sum = None;
        cx.keyspace.edit_or_create::<SortedSet, _>(key, ZINCR, |set| {
            set.update(name, |old| {
                sum = Some(old.map_or(amount, |old| old + amount))
                    .filter(|&sum| self.allow(old, sum));
                sum.filter(|sum| !sum.is_nan())
            })
        })?;
        if sum.is_some_and(f64::is_nan) {
            return Err(Error::new("ERR resulting score is not a number (NaN)"));
        }
        super::reply_score(cx.out, sum);
        Ok(())
    }

    /// A `new` score of NaN passes GT and LT, so that it is reported.
    #[inline]
    fn allow(self, old: Option<f64>, new: f64) -> bool {
        let Some(old) = old else { return !self.only_old };
        !(self.only_new || self.only_greater && new <= old || self.only_less && new >= old)
    }

    #[inline]
    fn check(self) -> Outcome {
        if self.only_new && self.only_old {
            Err(Error::new("ERR XX and NX options at the same time are not compatible"))
        } else if u8::from(self.only_new) + u8::from(self.only_greater) + u8::from(self.only_less)
            > 1
        {
            Err(Error::new("ERR GT, LT, and/or NX options at the same time are not compatible"))
        } else {
            Ok(())
        }
    }
}

fn zadd(cx: &mut Context<'_>, args: Args<'_>, mut increments: bool) -> Outcome {
    let (mut options, mut rest) = (AddOptions::default(), &args[2..]);
    while let [word, after @ ..] = rest
        && word.first().is_some_and(u8::is_ascii_alphabetic)
    {
        match &*upper(word) {
            b"GT" => options.only_greater = true,
            b"LT" => options.only_less = true,
            b"INCR" => increments = true,
            keyword if options.accept(keyword) => {}
            _ => break,
        }
        rest = after;
    }
    let pairs = text::pairs(rest).filter(|pairs| !pairs.is_empty()).ok_or(Error::SYNTAX)?;
    options.check()?;
    if increments {
        let &[[amount, name]] = pairs else {
            return Err(Error::new("ERR INCR option supports a single increment-element pair"));
        };
        return options.increment(cx, args[1], (name, text::float(amount)?));
    }
    let mut members = SmallVec::<[_; 16]>::with_capacity(pairs.len());
    for &[score, name] in pairs {
        members.push((name, text::float(score)?));
    }
    options.add(cx, args[1], &members)
}

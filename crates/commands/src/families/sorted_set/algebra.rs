//! The union, intersection and difference of sorted sets and sets.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt, HashSet};
use hotslot_collections::set::{Set, SetView};
use hotslot_collections::sorted_set::{SortedSet, SortedSetView};
use hotslot_store::Entry;

use crate::prelude::*;

/// A member's name. Only an integer from a set, which has to be printed, is owned.
pub(super) type Name<'a> = Cow<'a, [u8]>;

/// One input. At most one of its two views has members. Those of a plain set score 1.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    sorted: SortedSetView<'a>,
    plain: SetView<'a>,
    pub weight: f64,
}

impl<'a> Source<'a> {
    pub fn new(entry: Option<Entry<'a>>) -> Outcome<Self> {
        let empty = Self { sorted: Default::default(), plain: Default::default(), weight: 1.0 };
        Ok(match entry {
            None => empty,
            Some(entry) if entry.kind() == Kind::Set => {
                Self { plain: entry.view::<Set>()?, ..empty }
            }
            Some(entry) => Self { sorted: entry.view::<SortedSet>()?, ..empty },
        })
    }

    fn len(self) -> usize {
        self.sorted.len() + self.plain.len()
    }

    /// Its members with their weighted scores.
    fn iter(self) -> impl Iterator<Item = (Name<'a>, f64)> {
        let sorted = self.sorted.iter().map(|(name, score)| (name.into(), score));
        let all = sorted.chain(self.plain.iter().map(|name| (name.into(), 1.0)));
        all.map(move |(name, score)| (name, zero_if_nan(score * self.weight)))
    }

    /// The weighted score of `name`. An infinity with a weight of zero gives NaN.
    fn score(&self, name: &[u8]) -> Option<f64> {
        let score = if self.plain.is_empty() {
            self.sorted.score(name)
        } else {
            self.plain.contains(name).then_some(1.0)
        };
        score.map(|score| score * self.weight)
    }
}

/// How the scores that a member has in several sources become one.
#[derive(Clone, Copy)]
pub(super) enum Aggregate {
    Sum,
    Min,
    Max,
}

impl Aggregate {
    fn fold(self, total: f64, next: f64) -> f64 {
        match self {
            Self::Sum => zero_if_nan(total + next),
            Self::Min if next < total => next,
            Self::Max if next > total => next,
            Self::Min | Self::Max => total,
        }
    }
}

fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

pub(super) fn union<'a>(sources: &mut [Source<'a>], aggregate: Aggregate) -> Vec<(Name<'a>, f64)> {
    // Redis adds from the smallest source up, and the order decides how a sum is rounded.
    sources.sort_by_key(|source| source.len());
    let least = sources.last().map_or(0, |largest| largest.len());
    // In the order of their coming, members are often nearly sorted already.
    let (mut totals, mut places) = (Vec::with_capacity(least), HashMap::with_capacity(least));
    sources.iter().flat_map(|source| source.iter()).for_each(|(name, score)| {
        let place = *places.entry(name.clone()).or_insert(totals.len());
        match totals.get_mut(place) {
            Some((_, total)) => *total = aggregate.fold(*total, score),
            None => totals.push((name, score)),
        }
    });
    totals
}

pub(super) fn intersection<'a>(
    sources: &mut [Source<'a>],
    aggregate: Aggregate,
) -> impl Iterator<Item = (Name<'a>, f64)> {
    sources.sort_by_key(|source| source.len());
    let (smallest, others) = (sources[0], &sources[1..]);
    smallest.iter().filter_map(move |(name, score)| {
        let fold = |total, other: &Source<'_>| Some(aggregate.fold(total, other.score(&name)?));
        others.iter().try_fold(score, fold).map(|total| (name, total))
    })
}

pub(super) fn difference<'a>(sources: &[Source<'a>]) -> Vec<(Name<'a>, f64)> {
    // Pooling the small sources keeps the work in proportion to the input, however many there are.
    let (small, large): (Vec<Source<'_>>, _) =
        sources[1..].iter().partition(|other| other.len() < sources[0].len() / 4);
    let pooled: HashSet<_> =
        small.into_iter().flat_map(Source::iter).map(|(name, _)| name).collect();
    let is_kept = |name: &Name<'a>| {
        !pooled.contains(name) && large.iter().all(|other| other.score(name).is_none())
    };
    sources[0].iter().filter(|(name, _)| is_kept(name)).collect()
}

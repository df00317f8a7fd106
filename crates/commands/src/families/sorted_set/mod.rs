//! Sorted sets: members by name, ranges of them, popping, and set algebra.

mod add;
mod algebra;
mod bounds;
mod combine;
mod member;
mod pop;
mod range;
#[cfg(test)]
mod tests;

pub(super) use add::AddOptions;
use hotslot_collections::sorted_set::{Scored, SortedSet, SortedSetView};
use hotslot_store::Keyspace;

use crate::engine::Lister;
use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "sorted-set",
    acl: Acl::SORTEDSET,
    commands: &[add::COMMANDS, member::COMMANDS, range::COMMANDS, pop::COMMANDS, combine::COMMANDS],
};

/// The sorted set at `key`. A missing one is empty.
#[inline]
pub(super) fn read<'k>(keyspace: &'k mut Keyspace<'_>, key: &[u8]) -> Outcome<SortedSetView<'k>> {
    Ok(keyspace.read::<SortedSet>(key)?.unwrap_or_default())
}

/// Replaces `key` with `set`, and answers with the number of its members.
pub(super) fn store(cx: &mut Context<'_>, key: &[u8], set: SortedSet, event_name: &'static str) {
    cx.out.count(set.read().len());
    cx.keyspace.store(key, set, Event::new(Class::SortedSet, event_name));
}

#[inline]
fn reply_score(out: &mut Reply, score: Option<f64>) {
    match score {
        Some(score) => out.double(score),
        None => out.null(),
    }
}

/// How an array of members is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Names,
    /// Each name is followed by its score.
    Flat,
    /// Each name is in an array with its score.
    Pairs,
}

impl Listing {
    /// The usual listing in the client's protocol.
    #[inline]
    fn new(out: &Reply, with_scores: bool) -> Self {
        match (with_scores, out.is_resp3()) {
            (false, _) => Self::Names,
            (true, false) => Self::Flat,
            (true, true) => Self::Pairs,
        }
    }

    #[inline]
    fn start(self, out: &mut Reply, members: usize) {
        out.array(if self == Self::Flat { members * 2 } else { members });
    }

    #[inline]
    fn write(self, out: &mut Reply, (name, score): Scored<'_>) {
        if self == Self::Pairs {
            out.array(2);
        }
        out.bulk(name);
        if self != Self::Names {
            out.double(score);
        }
    }

    /// Writes a whole array, from the last member to the first if `reversed`.
    #[inline]
    fn reply<'a>(
        self,
        lister: &mut Lister<'_>,
        members: impl DoubleEndedIterator<Item = Scored<'a>> + ExactSizeIterator,
        reversed: bool,
    ) {
        self.start(lister.out, members.len());
        if reversed {
            lister.each(members.rev(), |out, member| self.write(out, member));
        } else {
            lister.each(members, |out, member| self.write(out, member));
        }
    }
}

//! Sorted sets.
//!
//! Members are ordered by score, and then by name. They lie in *blocks* of up to 3 KiB, at 11 bytes
//! each beyond the name. A packed set is one block. A large one has blocks as the leaves of a
//! counted B+tree, and past a thousand members an index of about 10 bytes a member. No form holds a
//! name or a score twice, so the cost of a member never jumps much.

mod block;
mod cut;
mod directory;
mod index;
mod large;
mod scan;
#[cfg(test)]
mod tests;
mod view;

use std::cmp::Ordering;
use std::ops::Range;

use block::{BLOCK_MAX_BYTES, Block};
pub use cut::Cut;
pub use large::LargeSortedSet;
pub use view::{Members, SortedSetView};

use crate::{Collection, Form, Kind, PACKED_MAX_BYTES};

/// A large set is packed again at this size: low enough that no set flips at every write.
const REPACK_BYTES: usize = BLOCK_MAX_BYTES * 3 / 4;

const _: () = assert!(BLOCK_MAX_BYTES <= PACKED_MAX_BYTES);

/// A member's name and its score, which is never NaN.
pub type Scored<'a> = (&'a [u8], f64);

/// The order of a sorted set's members.
#[inline]
pub fn compare(a: &Scored<'_>, b: &Scored<'_>) -> Ordering {
    a.1.partial_cmp(&b.1).unwrap_or(Ordering::Equal).then_with(|| a.0.cmp(b.0))
}

/// A sorted set that is open for writing.
#[derive(Debug)]
pub struct SortedSet {
    form: Form<Vec<u8>, Box<LargeSortedSet>>,
    changed: bool,
}

impl SortedSet {
    /// A set of `members`, which are distinct and in the order of [`compare`]. This is far quicker
    /// than inserting each.
    pub fn from_sorted<'a>(members: impl Iterator<Item = Scored<'a>> + Clone) -> Self {
        let bytes = members.clone().try_fold(block::total_bytes(0), |bytes, (name, _)| {
            Some(bytes + block::member_bytes(name)).filter(|&bytes| bytes <= BLOCK_MAX_BYTES)
        });
        let form = match bytes {
            Some(_) => Form::Packed(block::build(members)),
            None => Form::Large(Box::new(LargeSortedSet::from_sorted(members))),
        };
        Self { form, changed: true }
    }

    /// Reads it as it is now.
    #[inline]
    pub fn read(&self) -> SortedSetView<'_> {
        match &self.form {
            Form::Packed(bytes) => SortedSetView(Form::Packed(bytes)),
            Form::Large(set) => set.view(),
        }
    }

    /// Gives `name` this `score`, and returns the one that it had.
    pub fn insert(&mut self, name: &[u8], score: f64) -> Option<f64> {
        self.update(name, |_| Some(score))
    }

    /// Gives `name` the score that `decide` makes of its present one, if it makes any. Returns the
    /// score that it had.
    #[inline]
    pub fn update(
        &mut self,
        name: &[u8],
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) -> Option<f64> {
        let new_score = |old| decide(old).filter(|&score| Some(score) != old);
        match &mut self.form {
            Form::Packed(bytes) => {
                let (at, old) = view::find_packed(bytes, name).unzip();
                if let Some(score) = new_score(old) {
                    self.changed = true;
                    if let Some(set) = write_packed(bytes, at, (name, score)) {
                        self.form = Form::Large(set);
                    }
                }
                old
            }
            Form::Large(set) => {
                let (place, old) = set.find(name).unzip();
                if let Some(score) = new_score(old) {
                    self.changed = true;
                    match place {
                        Some(place) => set.rescore(place, (name, score)),
                        None => set.insert((name, score)),
                    }
                }
                old
            }
        }
    }

    /// Removes `name`, and returns whether it was there.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let removed = match &mut self.form {
            Form::Packed(bytes) => {
                view::find_packed(bytes, name).map(|(at, _)| block::remove(bytes, at..at + 1))
            }
            Form::Large(set) => set.find(name).map(|(place, _)| set.remove(place, 1)),
        };
        self.changed |= removed.is_some();
        removed.is_some()
    }

    /// Removes the members of those `ranks` that exist.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        let len = self.read().len();
        let ranks = ranks.start..ranks.end.min(len);
        if ranks.is_empty() {
            return;
        }
        self.changed = true;
        match &mut self.form {
            Form::Packed(bytes) => block::remove(bytes, ranks),
            Form::Large(set) if ranks.len() <= len / 2 => set.remove_range(ranks),
            Form::Large(set) => {
                let kept = set.view().range(0..ranks.start).chain(set.view().range(ranks.end..len));
                *self = Self::from_sorted(kept);
            }
        }
    }
}

/// Writes `member`, which is at `old_at` if anywhere. Returns a large set if the block is too small.
fn write_packed(
    bytes: &mut Vec<u8>,
    old_at: Option<usize>,
    member: Scored<'_>,
) -> Option<Box<LargeSortedSet>> {
    let block = Block::new(bytes);
    let before = block.rank_at(Cut::Before(member.0, member.1));
    match old_at {
        Some(at) => block::relocate(bytes, at, before, member),
        None if block.has_room(block::member_bytes(member.0)) => {
            block::insert(bytes, before, member)
        }
        None => {
            let mut set = Box::new(LargeSortedSet::from_sorted(block.iter()));
            set.insert(member);
            return Some(set);
        }
    }
    None
}

impl Collection for SortedSet {
    const KIND: Kind = Kind::SortedSet;
    type Large = LargeSortedSet;
    type View<'a> = SortedSetView<'a>;

    #[inline]
    fn view<'a>(form: Form<&'a [u8], &'a LargeSortedSet>) -> SortedSetView<'a> {
        SortedSetView(form)
    }

    #[inline]
    fn open(form: Form<Vec<u8>, Box<LargeSortedSet>>) -> Self {
        Self { form, changed: false }
    }

    #[inline]
    fn close(self) -> Form<Vec<u8>, Box<LargeSortedSet>> {
        match self.form {
            Form::Large(set) if self.changed && set.blocks_bytes() <= REPACK_BYTES => {
                Form::Packed(block::build(set.view().iter()))
            }
            form => form,
        }
    }

    #[inline]
    fn changed(&self) -> bool {
        self.changed
    }

    #[inline]
    fn is_gone(&self) -> bool {
        self.read().is_empty()
    }
}

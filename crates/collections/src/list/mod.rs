//! Lists.
//!
//! A packed list is one run of elements, each framed by its length. A large one is a deque of such
//! runs, of 4 KiB each. A short element costs two bytes beyond its own in either form.

mod chunk;
mod large;
mod packed;
mod run;
#[cfg(test)]
mod tests;
mod view;

use std::ops::Range;

pub use large::LargeList;
pub use view::{Elements, ListView};

use crate::{Collection, Form, Kind};

/// Every write copies a packed list, so it stays short enough for that to cost little.
const PACKED_MAX_BYTES: usize = 1024;

/// A large list is packed again at this size: low enough that no list flips at every write.
const REPACK_BYTES: usize = PACKED_MAX_BYTES / 2;

/// One of a list's two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Index 0, which Redis calls the left.
    Front,
    /// The highest index, which Redis calls the right.
    Back,
}

impl End {
    /// The other end.
    #[inline]
    pub fn opposite(self) -> Self {
        if self == Self::Front { Self::Back } else { Self::Front }
    }

    /// The indices of the `count` items at this end of a sequence of `len`, or of all if fewer.
    #[inline]
    pub fn indices(self, count: usize, len: usize) -> Range<usize> {
        if self == Self::Front { 0..count.min(len) } else { len.saturating_sub(count)..len }
    }
}

/// A list that is open for writing.
#[derive(Debug)]
pub struct List {
    form: Form<Vec<u8>, Box<LargeList>>,
    changed: bool,
}

impl List {
    /// Reads it as it is now.
    #[inline]
    pub fn read(&self) -> ListView<'_> {
        Self::view(match &self.form {
            Form::Packed(bytes) => Form::Packed(bytes),
            Form::Large(list) => Form::Large(list),
        })
    }

    /// Adds `element` at `end`.
    #[inline]
    pub fn push(&mut self, end: End, element: &[u8]) {
        match self.form_for(element) {
            Form::Packed(bytes) => {
                packed::splice(bytes, end.indices(0, packed::run(bytes).len), Some(element));
            }
            Form::Large(list) => list.push(end, element),
        }
    }

    /// Removes the `count` elements at `end`, or all if there are fewer.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize) {
        let indices = end.indices(count, self.read().len());
        self.changed |= !indices.is_empty();
        match &mut self.form {
            Form::Packed(bytes) => packed::splice(bytes, indices, None),
            Form::Large(list) => list.discard(end, count),
        }
    }

    /// Adds `element` so that it is at `index`, or at the back if the list is too short for that.
    pub fn insert(&mut self, index: usize, element: &[u8]) {
        if index >= self.read().len() {
            return self.push(End::Back, element);
        }
        self.put(index, element, false);
    }

    /// Replaces the element at `index`, and returns whether there was one.
    pub fn set(&mut self, index: usize, element: &[u8]) -> bool {
        let exists = index < self.read().len();
        if exists {
            self.put(index, element, true);
        }
        exists
    }

    /// Removes up to `limit` elements that equal `unwanted`, those nearest to `from` first.
    /// Returns how many went.
    pub fn remove_matches(&mut self, unwanted: &[u8], from: End, limit: usize) -> usize {
        let gone = match &mut self.form {
            Form::Packed(bytes) => packed::remove_matches(bytes, unwanted, from, limit),
            Form::Large(list) => list.remove_matches(unwanted, from, limit),
        };
        self.changed |= gone > 0;
        gone
    }

    fn put(&mut self, index: usize, element: &[u8], replace: bool) {
        match self.form_for(element) {
            Form::Packed(bytes) => {
                packed::splice(bytes, index..index + usize::from(replace), Some(element));
            }
            Form::Large(list) => list.put(index, element, replace),
        }
    }

    /// A form that can take `element`, which the caller goes on to write.
    #[inline]
    fn form_for(&mut self, element: &[u8]) -> &mut Form<Vec<u8>, Box<LargeList>> {
        self.changed = true;
        if let Form::Packed(bytes) = &self.form
            && bytes.len() + run::frame_bytes(element) > PACKED_MAX_BYTES
        {
            self.form = Form::Large(Box::new(LargeList::from_run(packed::run(bytes))));
        }
        &mut self.form
    }
}

impl Collection for List {
    const KIND: Kind = Kind::List;
    type Large = LargeList;
    type View<'a> = ListView<'a>;

    #[inline]
    fn view<'a>(form: Form<&'a [u8], &'a LargeList>) -> ListView<'a> {
        ListView(match form {
            Form::Packed(bytes) => Form::Packed(packed::run(bytes)),
            Form::Large(list) => Form::Large(list),
        })
    }

    #[inline]
    fn open(form: Form<Vec<u8>, Box<LargeList>>) -> Self {
        Self { form, changed: false }
    }

    #[inline]
    fn close(mut self) -> Form<Vec<u8>, Box<LargeList>> {
        if let Form::Large(list) = &mut self.form
            && self.changed
        {
            if list.run_bytes() <= REPACK_BYTES {
                return Form::Packed(packed::from_runs(list.runs()));
            }
            list.shrink();
        }
        self.form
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

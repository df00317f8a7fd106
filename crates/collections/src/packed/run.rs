//! The packed form: records in the order of their arrival, laid out as in a table's chunk.
//!
//! ```text
//! | count: 1 byte | record | record | ... |
//! ```
//!
//! None is dead, spilled or stamped.

use std::ops::Range;

use crate::PACKED_MAX_BYTES;
use crate::table::{Record, Records, Stored, Table};

/// A lookup walks the records, so there are few.
pub(crate) const MAX_MEMBERS: usize = 64;

/// A write copies them all, so they are short.
pub(super) const MAX_BYTES: usize = 2048;

const _: () = assert!(MAX_BYTES <= PACKED_MAX_BYTES);

/// A record, and the range of bytes that it takes.
type Placed<'a> = (Record<'a>, Range<usize>);

/// The bytes of a packed form.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a>(pub &'a [u8]);

impl<'a> Run<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.0.first().map_or(0, |&count| count.into())
    }

    #[inline]
    pub fn iter(self) -> Records<'a> {
        Records::of_run(self.records())
    }

    #[inline]
    pub fn places(self) -> impl Iterator<Item = Placed<'a>> {
        let mut rest = self.records();
        (0..self.len()).map(move |_| {
            let start = self.0.len() - rest.len();
            let Stored::Inline(record) = Stored::read(&mut rest) else {
                unreachable!("a packed form holds only inline records")
            };
            (record, start..self.0.len() - rest.len())
        })
    }

    #[inline]
    pub fn find(self, member: &[u8]) -> Option<Placed<'a>> {
        // Members often differ only at the end, and looking there first saves a call to `memcmp`.
        let last = member.last();
        self.places().find(|(record, _)| record.member.last() == last && record.member == member)
    }

    #[inline]
    fn records(self) -> &'a [u8] {
        self.0.get(1..).unwrap_or_default()
    }
}

/// Writes `record` over the one at `place`, or else at the end. Returns whether it could be packed.
#[inline]
pub(super) fn put(bytes: &mut Vec<u8>, place: Option<Range<usize>>, record: Record<'_>) -> bool {
    let count = Run(bytes).len() + usize::from(place.is_none());
    let end = bytes.len().max(1);
    let place = place.unwrap_or(end..end);
    let stored = Stored::Inline(record);
    let len = end - place.len() + stored.size();
    if count > MAX_MEMBERS || len > MAX_BYTES || record.stamp.is_some() {
        return false;
    }
    bytes.resize(end, 0);
    bytes[0] = count as u8;
    stored.splice(bytes, place);
    true
}

/// Removes the record that `choose` finds, and returns what `read` makes of it.
#[inline]
pub(super) fn remove<T>(
    bytes: &mut Vec<u8>,
    choose: impl FnOnce(Run<'_>) -> Option<Placed<'_>>,
    read: impl FnOnce(Record<'_>) -> T,
) -> Option<T> {
    let (record, place) = choose(Run(bytes))?;
    let result = read(record);
    bytes.drain(place);
    bytes[0] -= 1;
    if bytes[0] == 0 {
        bytes.clear();
    }
    Some(result)
}

/// Packs a table that is down to half the limits, so that one write cannot undo the change.
#[inline]
pub(super) fn pack(table: &Table) -> Option<Vec<u8>> {
    if table.len() > MAX_MEMBERS / 2 {
        return None;
    }
    let size = table.iter().try_fold(1, |size, record| {
        let size = size + Stored::Inline(record).size();
        (size <= MAX_BYTES / 2 && record.stamp.is_none()).then_some(size)
    })?;
    let mut bytes = Vec::with_capacity(size);
    table.iter().all(|record| put(&mut bytes, None, record)).then_some(bytes)
}

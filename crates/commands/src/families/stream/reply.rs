//! Records and IDs in replies.

use hotslot_collections::stream::{Id, Record, Records};

use super::id::IdText;
use crate::prelude::*;

#[inline]
pub(super) fn id(out: &mut Reply, id: Id) {
    out.bulk(IdText::from(id));
}

#[inline]
pub(super) fn record(out: &mut Reply, record: Record<'_>) {
    out.array(2);
    id(out, record.id);
    out.array(2 * record.fields.len());
    for (name, value) in record.fields {
        out.bulk(name);
        out.bulk(value);
    }
}

/// An array of the first `limit` records.
pub(super) fn records(out: &mut Reply, records: Records<'_>, limit: usize) {
    out.array(records.len_up_to(limit));
    records.take(limit).for_each(|it| record(out, it));
}

/// An array whose length `write` returns.
pub(super) fn counted(out: &mut Reply, write: impl FnOnce(&mut Reply) -> usize) {
    let mark = out.mark();
    let len = write(out);
    out.insert(mark, |out| out.array(len));
}

/// A counter or a time. One beyond `i64` can only have come in a RESTORE payload.
pub(super) fn number(out: &mut Reply, value: u64) {
    out.int(value as i64);
}

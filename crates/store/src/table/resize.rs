//! How a table gains and loses segments. No step reads the entries of more than one.

use super::{Cell, SegmentId, Tables, directory};

/// A span is halved when it has this many keys, and two are joined when they have half as many.
const SPAN_KEYS: usize = 64;

/// A slot gains a segment when it has this many keys for each, and loses one at a third of it.
const SEGMENT_KEYS: usize = 128;

/// The slot and the hash of a key.
pub(crate) type Address = (u16, u64);

impl Tables {
    /// Gives `slot` more room if it is crowded.
    #[inline]
    pub(super) fn grow(&mut self, slot: u16, addresses: impl FnOnce(&[Cell]) -> Vec<Address>) {
        let keys = self.keys_in_span(slot);
        if keys < SPAN_KEYS {
            return;
        }
        if self.span(slot).len() > 1 {
            self.halve(slot, addresses);
        } else if keys >= self.directory.segments(slot).len() * SEGMENT_KEYS {
            self.split(slot, addresses);
        }
    }

    /// Gives up room around `slot` if it is sparse.
    #[inline]
    pub(super) fn shrink(&mut self, slot: u16) {
        let segments = self.directory.segments(slot).len();
        if self.directory.split_keys(slot).is_some_and(|keys| keys * 3 < segments * SEGMENT_KEYS) {
            self.merge(slot);
        }
        // Of two halves that can be joined, one is this sparse. So the other is seldom read.
        if self.keys_in_span(slot) <= SPAN_KEYS / 4 {
            self.join(slot);
        }
    }

    #[cold]
    fn halve(&mut self, slot: u16, addresses: impl FnOnce(&[Cell]) -> Vec<Address>) {
        let span = self.span(slot);
        let middle = span.start.midpoint(span.end);
        self.directory.halve(slot);
        let (from, to) = (SegmentId::first(span.start), SegmentId::first(middle));
        self.transfer(from, to, |cells| extract(cells, addresses, |(slot, _)| slot >= middle));
    }

    fn join(&mut self, slot: u16) {
        while let Some(other) = self.directory.other_half(slot)
            && self.keys_in_span(slot) + self.keys_in_span(other) <= SPAN_KEYS / 2
        {
            let own = self.span(slot).start;
            let [lower, upper] = [own.min(other), own.max(other)].map(SegmentId::first);
            self.transfer(upper, lower, |cells| cells.split_off(0));
            self.directory.join(lower.slot);
        }
    }

    #[cold]
    fn split(&mut self, slot: u16, addresses: impl FnOnce(&[Cell]) -> Vec<Address>) {
        let number = self.directory.segments(slot).len() as u32;
        let parent = SegmentId { slot, number: directory::parent(number) };
        self.directory.push(slot, self.keys_in_span(slot));
        let new_bit = u64::from(number ^ parent.number);
        self.transfer(parent, SegmentId { slot, number }, |cells| {
            extract(cells, addresses, |(_, hash)| hash & new_bit != 0)
        });
    }

    #[cold]
    fn merge(&mut self, slot: u16) {
        let number = self.directory.segments(slot).len() as u32 - 1;
        let parent = SegmentId { slot, number: directory::parent(number) };
        self.transfer(SegmentId { slot, number }, parent, |cells| cells.split_off(0));
        self.directory.pop(slot);
    }

    /// Moves the cells that `take` takes to another segment.
    fn transfer(
        &mut self,
        from: SegmentId,
        to: SegmentId,
        take: impl FnOnce(&mut Vec<Cell>) -> Vec<Cell>,
    ) {
        let due_ms = self.directory.get(from).due_ms(&self.heap);
        let mut moved = Vec::new();
        self.rebuild(from, |cells| moved = take(cells));
        self.rebuild(to, |cells| {
            cells.extend(&moved);
            cells.sort_by_key(|cell| cell.tag());
        });
        if moved.iter().any(|cell| cell.is_timed()) {
            self.expect_expiry(to, due_ms);
        }
    }
}

/// Takes out the cells whose address is `wanted`.
fn extract(
    cells: &mut Vec<Cell>,
    addresses: impl FnOnce(&[Cell]) -> Vec<Address>,
    wanted: impl Fn(Address) -> bool,
) -> Vec<Cell> {
    let mut addresses = addresses(cells).into_iter();
    cells.extract_if(.., |_| addresses.next().is_some_and(&wanted)).collect()
}

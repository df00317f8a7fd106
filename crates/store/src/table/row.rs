//! A row of cells, sorted by tag, with gaps.
//!
//! A cell's *home* is its tag scaled to the row's length. The one invariant besides order is that
//! no gap lies between a cell and its home. Cells are pushed to the right of their home, and to the
//! left only where the row ends, so a search starts at home and nearly always ends on the same or
//! the next cache line, for a missing key too.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::cell::{Cell, TAG_BITS};

pub(crate) type Row = [[u8; Cell::BYTES]];

/// Nearly every cell is among this many from its home.
pub(super) const WINDOW: usize = 8;

#[inline]
fn home(tag: u16, row_len: usize) -> usize {
    (usize::from(tag) * row_len) >> TAG_BITS
}

/// Where the [`WINDOW`] for `tag` starts: at its home, unless that is near the end.
#[inline]
pub(super) fn window_start(tag: u16, row_len: usize) -> usize {
    home(tag, row_len).min(row_len.saturating_sub(WINDOW))
}

#[inline]
fn occupied(row: &Row, index: usize) -> Option<Cell> {
    row.get(index).map(|&bytes| Cell::from_bytes(bytes)).filter(|cell| !cell.is_empty())
}

/// Where the cells with `tag` start, or would start.
#[inline(always)]
fn seek(row: &Row, tag: u16) -> usize {
    let mut index = home(tag, row.len());
    // A gap reads as tag 0, so it also stops the way left, unless `tag` is 0: whose home is 0.
    while index > 0 && Cell::from_bytes(row[index - 1]).tag() >= tag {
        index -= 1;
    }
    while occupied(row, index).is_some_and(|cell| cell.tag() < tag) {
        index += 1;
    }
    index
}

/// The part of a row that has the cells with `tags`.
#[inline]
pub(super) fn stretch(row: &mut Row, tags: Range<u16>) -> &mut Row {
    let (start, end) = (seek(row, tags.start), seek(row, tags.end));
    &mut row[start..end.max(start)]
}

/// Where a cell with `tag` most likely is.
#[inline(always)]
pub(super) fn guess(row: &Row, tag: u16) -> usize {
    let start = window_start(tag, row.len());
    let Some(window) = row[start..].first_chunk::<WINDOW>() else { return start };
    // How far a cell is from home cannot be predicted, so the likely ones are all compared.
    let pick = |found, (offset, &bytes)| {
        select_unpredictable(Cell::from_bytes(bytes).has_tag(tag), offset, found)
    };
    start + window.iter().enumerate().rfold(0, pick)
}

/// The first cell with `tag` that `accept` takes, and its index. It looks at `guess` first.
#[inline(always)]
pub(super) fn find(
    row: &Row,
    tag: u16,
    guess: usize,
    mut accept: impl FnMut(Cell) -> bool,
) -> Option<(usize, Cell)> {
    match occupied(row, guess) {
        Some(cell) if cell.has_tag(tag) && accept(cell) => Some((guess, cell)),
        _ => find_by_steps(row, tag, accept),
    }
}

#[inline(never)]
fn find_by_steps(
    row: &Row,
    tag: u16,
    mut accept: impl FnMut(Cell) -> bool,
) -> Option<(usize, Cell)> {
    let mut index = seek(row, tag);
    loop {
        let cell = occupied(row, index).filter(|cell| cell.tag() == tag)?;
        if accept(cell) {
            return Some((index, cell));
        }
        index += 1;
    }
}

/// Adds a cell to a row that has a gap.
#[inline]
pub(super) fn insert(row: &mut Row, cell: Cell) {
    let is_gap = |bytes: &[u8; Cell::BYTES]| Cell::from_bytes(*bytes).is_empty();
    let index = seek(row, cell.tag());
    if let Some(distance) = row[index..].iter().position(is_gap) {
        row.copy_within(index..index + distance, index + 1);
        row[index] = cell.to_bytes();
    } else {
        let gap = row[..index].iter().rposition(is_gap).expect("the row has a gap");
        row.copy_within(gap + 1..index, gap);
        row[index - 1] = cell.to_bytes();
    }
}

/// Removes a cell, and lets those that it had pushed aside move back.
#[inline]
pub(super) fn remove(row: &mut Row, mut gap: usize) {
    let len = row.len();
    while occupied(row, gap + 1).is_some_and(|next| home(next.tag(), len) <= gap) {
        row[gap] = row[gap + 1];
        gap += 1;
    }
    while occupied(row, gap.wrapping_sub(1)).is_some_and(|before| home(before.tag(), len) >= gap) {
        row[gap] = row[gap - 1];
        gap -= 1;
    }
    row[gap] = Cell::EMPTY.to_bytes();
}

/// Lays sorted `cells` out in `row`.
pub(super) fn fill(row: &mut Row, cells: &[Cell]) {
    row.fill(Cell::EMPTY.to_bytes());
    let mut free = 0;
    for (placed, cell) in cells.iter().enumerate() {
        let last_with_room = row.len() - (cells.len() - placed);
        let index = home(cell.tag(), row.len()).max(free).min(last_with_room);
        row[index] = cell.to_bytes();
        free = index + 1;
    }
}

#[inline]
pub(super) fn cells(row: &Row) -> impl Iterator<Item = Cell> {
    row.iter().map(|&bytes| Cell::from_bytes(bytes)).filter(|cell| !cell.is_empty())
}

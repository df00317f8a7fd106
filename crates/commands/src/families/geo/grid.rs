//! Geohashes: the cells of a grid, numbered so that those within a larger cell are consecutive.
//!
//! ```text
//! score:  | x25 y25 | x24 y24 | … | x0 y0 |     x: the column, y: the row
//! ```

use std::ops::Range;

use super::earth::{Bounds, Point};

pub(super) const MAX_LONGITUDE: f64 = 180.0;

/// Where the Web Mercator map ends.
pub(super) const MAX_LATITUDE: f64 = 85.051_128_78;

/// Half the equator on that map.
const MERCATOR_MAX_METERS: f64 = 20_037_726.37;

/// The bits of each coordinate in a score, which a double holds exactly.
const SCORE_BITS: u32 = 26;

/// A cell of the grid that has 2 to the power of `bits` columns and rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Cell {
    column: u32,
    row: u32,
    bits: u32,
}

impl Cell {
    /// The cell of `point`, in a grid whose rows end at `max_latitude`.
    fn new(point: Point, bits: u32, max_latitude: f64) -> Self {
        let index =
            |degrees: f64, max: f64| ((degrees + max) / (2.0 * max) * f64::from(1 << bits)) as u32;
        Self {
            column: index(point.longitude, MAX_LONGITUDE),
            row: index(point.latitude, max_latitude),
            bits,
        }
    }

    fn number(self) -> u64 {
        spread(self.column) << 1 | spread(self.row)
    }

    fn bounds(self) -> Bounds {
        let edge = |index: f64, max: f64| index / f64::from(1 << self.bits) * (2.0 * max) - max;
        let (column, row) = (f64::from(self.column), f64::from(self.row));
        Bounds {
            west: edge(column, MAX_LONGITUDE),
            east: edge(column + 1.0, MAX_LONGITUDE),
            south: edge(row, MAX_LATITUDE),
            north: edge(row + 1.0, MAX_LATITUDE),
        }
    }

    /// A neighbour. The grid wraps around at its edges.
    fn moved(self, east: i32, north: i32) -> Self {
        let step = |index: u32, by| {
            if by == 0 { index } else { index.wrapping_add_signed(by) % (1 << self.bits) }
        };
        Self { column: step(self.column, east), row: step(self.row, north), ..self }
    }

    fn scores(self) -> Range<f64> {
        let score = |number: u64| (number << (2 * (SCORE_BITS - self.bits))) as f64;
        score(self.number())..score(self.number() + 1)
    }
}

/// For each step of [`spread`], the bits that may be set after it.
const SPREAD_MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0F0F_0F0F_0F0F_0F0F,
    0x00FF_00FF_00FF_00FF,
    0x0000_FFFF_0000_FFFF,
    0x0000_0000_FFFF_FFFF,
];

/// Moves each bit to twice its position.
fn spread(bits: u32) -> u64 {
    (0..5).rev().fold(bits.into(), |bits, step| (bits | bits << (1 << step)) & SPREAD_MASKS[step])
}

/// Undoes [`spread`], ignoring the odd bits.
fn gather(bits: u64) -> u32 {
    let even = bits & SPREAD_MASKS[0];
    (0..5).fold(even, |bits, step| (bits | bits >> (1 << step)) & SPREAD_MASKS[step + 1]) as u32
}

/// The score that stands for `point`.
pub(super) fn score(point: Point) -> f64 {
    Cell::new(point, SCORE_BITS, MAX_LATITUDE).number() as f64
}

/// The middle of the cell that `score` stands for.
pub(super) fn point(score: f64) -> Point {
    let number = score as u64;
    let cell = Cell { column: gather(number >> 1), row: gather(number), bits: SCORE_BITS };
    let Bounds { west, east, south, north } = cell.bounds();
    Point {
        longitude: ((west + east) / 2.0).min(MAX_LONGITUDE),
        latitude: ((south + north) / 2.0).min(MAX_LATITUDE),
    }
}

/// The standard geohash, whose rows reach the poles. A score has too few bits for its last letter.
pub(super) fn geohash(point: Point) -> [u8; 11] {
    const LETTERS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
    let number = Cell::new(point, SCORE_BITS, 90.0).number();
    std::array::from_fn(|at| match at {
        10 => LETTERS[0],
        _ => LETTERS[(number >> (47 - 5 * at)) as usize % 32],
    })
}

/// The scores of up to nine cells that cover `area`, which reaches `radius_meters` from `centre`.
/// They are the cells that Redis looks at, in its order, which shows in a reply that is not sorted.
pub(super) fn cover(
    centre: Point,
    radius_meters: f64,
    area: Bounds,
) -> impl Iterator<Item = Range<f64>> {
    const STEPS: [(i32, i32); 9] =
        [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];
    let mut cell = Cell::new(centre, bits_for(radius_meters, centre.latitude), MAX_LATITUDE);
    let falls_short = cell.moved(0, 1).bounds().north < area.north
        || cell.moved(0, -1).bounds().south > area.south
        || cell.moved(1, 0).bounds().east < area.east
        || cell.moved(-1, 0).bounds().west > area.west;
    if falls_short && cell.bits > 1 {
        cell = Cell::new(centre, cell.bits - 1, MAX_LATITUDE);
    }
    let own = cell.bounds();
    let is_needed = move |&(east, north): &(i32, i32)| {
        let is_beyond = north < 0 && own.south < area.south
            || north > 0 && own.north > area.north
            || east < 0 && own.west < area.west
            || east > 0 && own.east > area.east;
        cell.bits == 1 || !is_beyond
    };
    // In the coarsest grid, opposite neighbours are the same cell.
    let mut previous = None;
    (STEPS.into_iter().filter(is_needed))
        .map(move |(east, north)| cell.moved(east, north))
        .filter(move |&cell| previous.replace(cell) != Some(cell))
        .map(Cell::scores)
}

/// The grid whose cells are somewhat wider than `radius_meters`. They narrow towards the poles.
fn bits_for(radius_meters: f64, latitude: f64) -> u32 {
    let doublings = std::iter::successors(Some(radius_meters), |meters| Some(meters * 2.0));
    let fitting =
        doublings.take(32).take_while(|&meters| meters < MERCATOR_MAX_METERS).count() as u32;
    let coarser = 1 + u32::from(latitude.abs() > 66.0) + u32::from(latitude.abs() > 80.0);
    fitting.saturating_sub(coarser).clamp(1, SCORE_BITS)
}

//! Registers of six bits each, from the lowest bit up: four in every three bytes.
//!
//! ```text
//! byte 0     byte 1     byte 2
//! bbaaaaaa   ccccbbbb   ddddddcc
//! ```

use multiversion::multiversion;

use super::estimate::{self, Histogram};
use super::{Observation, REGISTERS, Registers, ZEROS};

const BITS: usize = 6;
const MASK: u8 = (1 << BITS) - 1;
pub const BYTES: usize = REGISTERS * BITS / 8;

#[inline(always)]
fn unpack(&[x, y, z]: &[u8; 3]) -> [u8; 4] {
    [x & MASK, (x >> 6 | y << 2) & MASK, (y >> 4 | z << 4) & MASK, z >> 2]
}

#[inline(always)]
fn pack([a, b, c, d]: [u8; 4]) -> [u8; 3] {
    [a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2]
}

/// Returns whether the register was lower.
pub fn raise(packed: &mut [u8], seen: Observation) -> bool {
    let triple = &mut packed.as_chunks_mut().0[seen.index / 4];
    let mut values = unpack(triple);
    let is_lower = values[seen.index % 4] < seen.value;
    if is_lower {
        values[seen.index % 4] = seen.value;
        *triple = pack(values);
    }
    is_lower
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vbmi", "x86_64+avx2"))]
pub fn merge_into(registers: &mut Registers, packed: &[u8]) {
    for (at, triple) in packed[..BYTES].as_chunks().0.iter().enumerate() {
        let values = unpack(triple);
        for plane in 0..4 {
            registers[plane][at] = registers[plane][at].max(values[plane]);
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn encode(registers: &Registers, packed: &mut [u8]) {
    let [a, b, c, d] = registers;
    // Byte by byte, since a store of three at once does not vectorise.
    for (at, triple) in packed[..BYTES].as_chunks_mut::<3>().0.iter_mut().enumerate() {
        [triple[0], triple[1], triple[2]] = pack([a[at], b[at], c[at], d[at]]);
    }
}

pub fn histogram(packed: &[u8]) -> Histogram {
    let mut registers = ZEROS;
    merge_into(&mut registers, packed);
    estimate::histogram(&registers)
}

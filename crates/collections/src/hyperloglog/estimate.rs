//! The improved estimator from Otmar Ertl's "New cardinality estimation algorithms for HyperLogLog
//! sketches" (2017). It needs only the number of registers that hold each value.

use super::{INDEX_BITS, REGISTERS, Registers};

/// How many registers hold each six-bit value.
pub type Histogram = [u32; 64];

/// The paper's `q`: the bits of a hash in which zeros are counted.
const Q: usize = (u64::BITS - INDEX_BITS) as usize;

pub fn histogram(registers: &Registers) -> Histogram {
    // Most registers are alike, so with a single table each count would wait for the last.
    let mut tables = [[0u32; 256]; 4];
    for values in registers.as_flattened().as_chunks::<4>().0 {
        tables.iter_mut().zip(values).for_each(|(table, &value)| table[usize::from(value)] += 1);
    }
    std::array::from_fn(|value| tables.iter().map(|table| table[value]).sum())
}

pub fn from_histogram(histogram: &Histogram) -> u64 {
    const ALPHA: f64 = 0.5 / std::f64::consts::LN_2;
    let m = REGISTERS as f64;
    let saturated = m * tau((m - f64::from(histogram[Q + 1])) / m);
    let middle = histogram[1..=Q].iter().rfold(saturated, |z, &n| (z + f64::from(n)) * 0.5);
    let z = middle + m * sigma(f64::from(histogram[0]) / m);
    // Only made-up registers get near the limit, which keeps clear of the stale bit.
    (ALPHA * m * m / z).round() as i64 as u64
}

/// Corrects for the share `x` of registers that are still zero.
fn sigma(mut x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    let (mut sum, mut weight) = (x, 1.0);
    loop {
        x *= x;
        let next = sum + x * weight;
        if next == sum {
            return sum;
        }
        (sum, weight) = (next, weight * 2.0);
    }
}

/// Corrects for the registers that are saturated, given the share `x` that are not.
fn tau(mut x: f64) -> f64 {
    if x == 0.0 || x == 1.0 {
        return 0.0;
    }
    let (mut sum, mut weight) = (1.0 - x, 0.5);
    loop {
        x = x.sqrt();
        let next = sum - (1.0 - x) * (1.0 - x) * weight;
        if next == sum {
            return sum / 3.0;
        }
        (sum, weight) = (next, weight * 0.5);
    }
}

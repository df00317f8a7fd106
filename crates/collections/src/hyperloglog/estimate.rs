//! The improved estimator from Otmar Ertl's "New cardinality estimation algorithms for HyperLogLog
//! sketches" (2017). It needs only the number of registers that hold each value.

use multiversion::multiversion;

use super::{INDEX_BITS, REGISTERS, Registers};

/// How many registers hold each six-bit value.
pub type Histogram = [u32; 64];

/// The paper's `q`: the bits of a hash in which zeros are counted.
const Q: usize = (u64::BITS - INDEX_BITS) as usize;

pub fn histogram(registers: &Registers) -> Histogram {
    // Registers hold few different values, so a vector pass for each beats one scalar pass.
    let mut uncounted = REGISTERS as u32;
    std::array::from_fn(|value| {
        let count = if uncounted == 0 { 0 } else { count_equal(registers, value as u8) };
        uncounted -= count;
        count
    })
}

#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn count_equal(registers: &Registers, value: u8) -> u32 {
    const LANES: usize = 128;
    const _: () = assert!(REGISTERS / LANES <= u8::MAX as usize);
    let mut counts = [0_u8; LANES];
    for row in registers.as_flattened().as_chunks::<LANES>().0 {
        counts.iter_mut().zip(row).for_each(|(count, &it)| *count += u8::from(it == value));
    }
    counts.iter().map(|&count| u32::from(count)).sum()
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

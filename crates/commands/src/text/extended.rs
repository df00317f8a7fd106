//! The 80-bit floats of INCRBYFLOAT, in which 0.1 + 0.2 is 0.3.
//!
//! Redis computes in C's `long double` and prints 17 decimals. Software gives the same digits on
//! every machine.

use rustc_apfloat::ieee::{Double, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

/// The longest text that is read as a number.
const MAX_TEXT_BYTES: usize = 5 * 1024 - 1;

const DECIMALS: usize = 17;
const DECIMAL_SCALE: u128 = 10_u128.pow(DECIMALS as u32);

/// The power of two of the last bit of a significand whose exponent field is 0.
const LOWEST_EXPONENT: i32 = -16_383 - 63;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Extended(X87DoubleExtended);

impl From<f64> for Extended {
    fn from(value: f64) -> Self {
        Self(Double::from_bits(value.to_bits().into()).convert(&mut false).value)
    }
}

impl std::ops::Neg for Extended {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Extended {
    pub fn largest() -> Self {
        Self(X87DoubleExtended::largest())
    }

    /// Reads a number or an infinity. NaN, spaces and what is out of range give `None`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok().filter(|text| text.len() <= MAX_TEXT_BYTES)?;
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let magnitude = short_decimal(unsigned).or_else(|| any_magnitude(unsigned))?;
        Some(Self(if text.starts_with('-') { -magnitude } else { magnitude }))
    }

    /// The sum, unless it is infinite or no number.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let sum = (self.0 + other.0).value;
        sum.is_finite().then_some(Self(sum))
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    pub fn to_f64(self) -> f64 {
        let double: Double = self.0.convert(&mut false).value;
        f64::from_bits(double.to_bits() as u64)
    }

    /// A finite number with up to 17 decimals, and never an exponent.
    pub fn to_text(self) -> Vec<u8> {
        let bits = self.0.to_bits();
        let significand = u128::from(bits as u64);
        let exponent = ((bits >> 64) as i32 & 0x7FFF) + LOWEST_EXPONENT;
        let mut text = Vec::with_capacity(40);
        if self.0.is_negative() {
            text.push(b'-');
        }
        match u32::try_from(exponent) {
            Ok(shift) => push_shifted(&mut text, significand as u64, shift),
            Err(_) => push_fixed(
                &mut text,
                round_shift(significand * DECIMAL_SCALE, exponent.unsigned_abs()),
            ),
        }
        if text == b"-0" { b"0".to_vec() } else { text }
    }
}

/// Up to 19 digits are exact, as is their power of ten, so one division rounds correctly.
fn short_decimal(text: &str) -> Option<X87DoubleExtended> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !(1..=19).contains(&(whole.len() + fraction.len())) {
        return None;
    }
    let digits = whole.bytes().chain(fraction.bytes()).try_fold(0_u64, |sum, digit| {
        digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0'))
    })?;
    let exact = |integer: u64| X87DoubleExtended::from_u128(integer.into()).value;
    Some(match fraction.len() {
        0 => exact(digits),
        decimals => (exact(digits) / exact(10_u64.pow(decimals as u32))).value,
    })
}

fn any_magnitude(text: &str) -> Option<X87DoubleExtended> {
    let mut text = text.to_ascii_lowercase();
    if matches!(&*text, "inf" | "infinity") {
        return Some(X87DoubleExtended::INFINITY);
    }
    let is_hex = text.starts_with("0x");
    if is_hex && !text.contains('p') {
        text.push_str("p0");
    }
    // The library is laxer than C about what a decimal number is, and `std` is not.
    let starts_well = text.starts_with(|first: char| first.is_ascii_digit() || first == '.');
    if !starts_well || !is_hex && text.parse::<f64>().is_err() {
        return None;
    }
    let parsed = X87DoubleExtended::from_str_r(&text, Round::NearestTiesToEven).ok()?;
    let vanished = parsed.status.contains(Status::UNDERFLOW) && parsed.value.is_zero();
    (parsed.value.is_finite() && !vanished).then_some(parsed.value)
}

/// Divides by a power of two, rounding a tie to even.
fn round_shift(value: u128, shift: u32) -> u128 {
    let Some(floor) = value.checked_shr(shift) else { return 0 };
    let (rest, half) = (value - (floor << shift), 1 << (shift - 1));
    floor + u128::from(rest > half || rest == half && floor % 2 == 1)
}

/// Writes a number that is scaled by [`DECIMAL_SCALE`], without trailing zeros.
fn push_fixed(text: &mut Vec<u8>, scaled: u128) {
    let (whole, fraction) = ((scaled / DECIMAL_SCALE) as u64, (scaled % DECIMAL_SCALE) as u64);
    text.extend(itoa::Buffer::new().format(whole).bytes());
    if fraction > 0 {
        let mut buffer = itoa::Buffer::new();
        let padded = buffer.format(DECIMAL_SCALE as u64 + fraction);
        text.push(b'.');
        text.extend(padded[1..].trim_end_matches('0').bytes());
    }
}

/// Writes all the digits of `significand` times two to the `shift`.
fn push_shifted(text: &mut Vec<u8>, significand: u64, mut shift: u32) {
    const LIMB: u128 = 10_u128.pow(18);
    let mut limbs = vec![u128::from(significand) % LIMB, u128::from(significand) / LIMB];
    while shift > 0 {
        let step = shift.min(59);
        let carry = limbs.iter_mut().fold(0, |carry, limb| {
            let product = (*limb << step) + carry;
            *limb = product % LIMB;
            product / LIMB
        });
        limbs.push(carry);
        shift -= step;
    }
    let digits: String = limbs.iter().rev().map(|limb| format!("{limb:018}")).collect();
    text.extend(digits.trim_start_matches('0').bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_have_the_digits_of_a_long_double() {
        for (a, b, sum) in [
            ("0.1", "0.2", "0.3"),
            ("10.5", "0.1", "10.6"),
            ("5.0e3", "2.0e2", "5200"),
            ("1000.1", "0", "1000.09999999999999998"),
            ("-1e-20", "0", "0"),
            ("0x10", "-.5", "15.5"),
            ("1e30", "1", "1000000000000000000024696061952"),
        ] {
            let [a, b] = [a, b].map(|text| Extended::parse(text.as_bytes()).unwrap());
            assert_eq!(str::from_utf8(&a.checked_add(b).unwrap().to_text()), Ok(sum));
        }
        for text in ["", ".", "-", " 1", "1 ", "nan", "1e", "--1", "1e5000", "1e-5000", "0x"] {
            assert_eq!(Extended::parse(text.as_bytes()), None, "{text:?}");
        }
    }
}

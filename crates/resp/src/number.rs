//! Numbers as Redis reads and writes them.

/// Reads an integer in its one canonical spelling: no space, plus sign or leading zero.
#[inline]
pub fn parse_i64(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        b"0" => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    // Nineteen digits cannot overflow a u64.
    if digits.len() > 19 || !matches!(digits.first(), Some(b'1'..=b'9')) {
        return None;
    }
    let magnitude = digits.iter().try_fold(0_u64, |sum, digit| {
        digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0'))
    })?;
    if negative { 0_i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// The shortest text that reads back as a given double, laid out as Redis does.
#[derive(Clone, Copy, Debug, Default)]
pub struct DoubleText {
    bytes: [u8; 32],
    len: usize,
}

impl DoubleText {
    /// Whole numbers up to this size are written with all their digits.
    const MAX_WHOLE: f64 = (i64::MAX / 2) as f64;

    /// Formats `value`.
    pub fn new(value: f64) -> Self {
        let mut text = Self::default();
        if value.is_sign_negative() && !value.is_nan() {
            text.push(b"-");
        }
        let value = value.abs();
        if value.is_nan() {
            text.push(b"nan");
        } else if value.is_infinite() {
            text.push(b"inf");
        } else if value <= Self::MAX_WHOLE && value as i64 as f64 == value {
            text.push(itoa::Buffer::new().format(value as i64).as_bytes());
        } else {
            let mut buffer = ryu::Buffer::new();
            let shortest = buffer.format_finite(value);
            // For most scores, and for times with up to six decimals, the two layouts agree.
            let has_few_decimals = || shortest.bytes().rev().take(7).any(|byte| byte == b'.');
            if (1e-3..1e4).contains(&value) || (1e4..1e15).contains(&value) && has_few_decimals() {
                text.push(shortest.as_bytes());
            } else {
                text.lay_out(shortest);
            }
        }
        text
    }

    /// The text.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.len..self.len + bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    fn push_zeros(&mut self, count: i32) {
        (0..count).for_each(|_| self.push(b"0"));
    }

    fn lay_out(&mut self, shortest: &str) {
        let (digits, scale) = significant_digits(shortest);
        let digits = digits.as_bytes();
        let whole_digits = digits.len() as i32 + scale;
        let exponent = whole_digits - 1;
        if (0..8).contains(&scale) {
            self.push(digits);
            self.push_zeros(scale);
        } else if (-6..0).contains(&scale) {
            let (whole, fraction) = digits.split_at(whole_digits.max(0) as usize);
            self.push(if whole.is_empty() { b"0" } else { whole });
            self.push(b".");
            self.push_zeros(-whole_digits);
            self.push(fraction);
        } else {
            let (first, rest) = digits.split_at(1);
            self.push(first);
            self.push(if rest.is_empty() { b"" } else { b"." });
            self.push(rest);
            self.push(if exponent < 0 { b"e-" } else { b"e+" });
            self.push(itoa::Buffer::new().format(exponent.abs()).as_bytes());
        }
    }
}

/// Splits a positive number into digits without outer zeros, and the power of ten of the last.
fn significant_digits(number: &str) -> (DoubleText, i32) {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut scale = exponent.parse().unwrap_or(0) - fraction.len() as i32;
    let mut digits = DoubleText::default();
    let all = whole.bytes().chain(fraction.bytes());
    all.skip_while(|&digit| digit == b'0').for_each(|digit| digits.push(&[digit]));
    while digits.as_bytes().ends_with(b"0") {
        digits.len -= 1;
        scale += 1;
    }
    (digits, scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_one_spelling() {
        for value in [0, 7, -7, i64::MAX, i64::MIN] {
            assert_eq!(parse_i64(value.to_string().as_bytes()), Some(value));
        }
        for text in ["", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "9223372036854775808"] {
            assert_eq!(parse_i64(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn doubles_are_laid_out_as_redis_does() {
        for (value, text) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (3.0, "3"),
            (0.1 + 0.2, "0.30000000000000004"),
            (-1.25, "-1.25"),
            (0.000_012, "0.000012"),
            (0.000_123_4, "1.234e-4"),
            (1e-7, "1e-7"),
            (1_700_000_000.125, "1700000000.125"),
            (12_345.123_456, "12345.123456"),
            (12_345.123_456_7, "1.23451234567e+4"),
            (12_345.123_456_789, "1.2345123456789e+4"),
            (1e18, "1000000000000000000"),
            (1e21, "1e+21"),
            (9_223_372_036_854_775_808.0, "9223372036854776000"),
            (f64::MIN, "-1.7976931348623157e+308"),
            (f64::NEG_INFINITY, "-inf"),
        ] {
            assert_eq!(DoubleText::new(value).as_bytes(), text.as_bytes(), "{text}");
        }
    }
}

//! `cjson.decode`.

use std::borrow::Cow;

use super::{DECODE_INVALID_NUMBERS, DECODE_MAX_DEPTH};
use crate::error::{Error, Result};
use crate::raw::{Frame, Return};
use crate::value::{MAX_DEPTH, Value, until_nul};

pub(super) fn decode(frame: &mut Frame<'_>) -> Result<Return> {
    super::expect_one_argument(frame)?;
    let text = frame.bytes_arg(1)?;
    if matches!(text, [0, _, ..] | [_, 0, ..]) {
        return Err(Error::text("JSON parser does not support UTF-16 or UTF-32"));
    }
    let settings = super::push_settings(frame)?;
    let mut decoder = Decoder {
        text: until_nul(text),
        at: 0,
        token_at: 0,
        max_depth: DECODE_MAX_DEPTH.get(frame, settings)?.min(MAX_DEPTH),
        is_lenient: DECODE_INVALID_NUMBERS.get(frame, settings)? == 1,
    };
    let first = decoder.token();
    decoder.value(frame, first, 1)?;
    match decoder.token() {
        Token::End => Ok(Return::Values(1)),
        other => Err(decoder.unexpected("the end", &other)),
    }
}

enum Token<'t> {
    Punctuation(u8),
    Text(Cow<'t, [u8]>),
    Scalar(Value<'static>),
    End,
    Invalid(&'static str),
}

struct Decoder<'t> {
    text: &'t [u8],
    at: usize,
    /// Where the last token starts, or where it turned out to be invalid.
    token_at: usize,
    max_depth: usize,
    /// Whether numbers may be written as in C: `+1`, `01`, `0x1`, `inf`, `nan`.
    is_lenient: bool,
}

impl<'t> Decoder<'t> {
    fn value(&mut self, frame: &mut Frame<'_>, first: Token<'t>, depth: usize) -> Result<()> {
        frame.shared().step(1)?;
        match first {
            Token::Text(text) => frame.push_bytes(text),
            Token::Scalar(value) => frame.push(value),
            Token::Punctuation(b'[' | b'{') if depth > self.max_depth => Err(self.too_deep(depth)),
            Token::Punctuation(b'[') => self.members(frame, b']', depth + 1),
            Token::Punctuation(b'{') => self.members(frame, b'}', depth + 1),
            other => Err(self.unexpected("value", &other)),
        }
    }

    /// Pushes the array or object that ends with `close`.
    fn members(&mut self, frame: &mut Frame<'_>, close: u8, depth: usize) -> Result<()> {
        let table = frame.push_table(0, 0)?;
        let mut token = self.token();
        if matches!(token, Token::Punctuation(byte) if byte == close) {
            return Ok(());
        }
        for index in 1.. {
            if close == b']' {
                self.value(frame, token, depth)?;
                frame.set_element(table, index)?;
            } else {
                self.key(frame, token)?;
                let first = self.token();
                self.value(frame, first, depth)?;
                frame.raw_set(table)?;
            }
            match self.token() {
                Token::Punctuation(b',') => token = self.token(),
                Token::Punctuation(byte) if byte == close => break,
                other if close == b']' => return Err(self.unexpected("comma or array end", &other)),
                other => return Err(self.unexpected("comma or object end", &other)),
            }
        }
        Ok(())
    }

    fn key(&mut self, frame: &mut Frame<'_>, token: Token<'t>) -> Result<()> {
        let Token::Text(key) = token else {
            return Err(self.unexpected("object key string", &token));
        };
        match self.token() {
            Token::Punctuation(b':') => frame.push_bytes(key),
            other => Err(self.unexpected("colon", &other)),
        }
    }

    fn too_deep(&self, depth: usize) -> Error {
        Error::text(format!(
            "Found too many nested data structures ({depth}) at character {}",
            self.at
        ))
    }

    fn unexpected(&self, expected: &str, found: &Token<'_>) -> Error {
        let found = match found {
            Token::Punctuation(b'{') => "T_OBJ_BEGIN",
            Token::Punctuation(b'}') => "T_OBJ_END",
            Token::Punctuation(b'[') => "T_ARR_BEGIN",
            Token::Punctuation(b']') => "T_ARR_END",
            Token::Punctuation(b':') => "T_COLON",
            Token::Punctuation(_) => "T_COMMA",
            Token::Text(_) => "T_STRING",
            Token::Scalar(Value::Number(_)) => "T_NUMBER",
            Token::Scalar(Value::Bool(_)) => "T_BOOLEAN",
            Token::Scalar(_) => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(problem) => problem,
        };
        Error::text(format!(
            "Expected {expected} but found {found} at character {}",
            self.token_at + 1
        ))
    }

    fn token(&mut self) -> Token<'t> {
        while matches!(self.text.get(self.at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.token_at = self.at;
        let rest = &self.text[self.at..];
        let (len, token) = match rest {
            [] => (0, Token::End),
            [byte @ (b'{' | b'}' | b'[' | b']' | b':' | b','), ..] => {
                (1, Token::Punctuation(*byte))
            }
            [b'"', ..] => return self.string(),
            [b't', b'r', b'u', b'e', ..] => (4, Token::Scalar(Value::Bool(true))),
            [b'f', b'a', b'l', b's', b'e', ..] => (5, Token::Scalar(Value::Bool(false))),
            [b'n', b'u', b'l', b'l', ..] => (4, Token::Scalar(Value::Null)),
            [first, ..] => {
                let is_strict = !is_c_number(rest);
                let starts_number = matches!(first, b'-' | b'0'..=b'9');
                match parse_number(rest).filter(|_| is_strict || self.is_lenient) {
                    _ if !starts_number && (is_strict || !self.is_lenient) => {
                        (0, Token::Invalid("invalid token"))
                    }
                    Some((len, number)) => (len, Token::Scalar(Value::Number(number))),
                    None => (0, Token::Invalid("invalid number")),
                }
            }
        };
        self.at += len;
        token
    }

    fn string(&mut self) -> Token<'t> {
        self.at += 1;
        let mut unescaped = Vec::new();
        loop {
            let rest = &self.text[self.at..];
            let (plain, rest) =
                rest.split_at(memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len()));
            self.at += plain.len();
            if rest.starts_with(b"\"") && unescaped.is_empty() {
                self.at += 1;
                return Token::Text(Cow::Borrowed(plain));
            }
            unescaped.extend_from_slice(plain);
            let escape_len = match rest {
                [] => Err("unexpected end of string"),
                [b'"', ..] => {
                    self.at += 1;
                    return Token::Text(Cow::Owned(unescaped));
                }
                [_, b'u', ..] => {
                    unescape_unicode(rest, &mut unescaped).ok_or("invalid unicode escape code")
                }
                _ => unescape_letter(rest, &mut unescaped).ok_or("invalid escape code"),
            };
            match escape_len {
                Ok(len) => self.at += len,
                Err(problem) => {
                    self.token_at = self.at;
                    return Token::Invalid(problem);
                }
            }
        }
    }
}

/// Appends the byte that the escape at the start of `text` stands for, and returns its length.
fn unescape_letter(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let (_, byte) = super::ESCAPES.iter().find(|(letter, _)| Some(letter) == text.get(1))?;
    out.push(*byte);
    Some(2)
}

/// As [`unescape_letter`], for `\uXXXX` and for a surrogate pair of two such.
fn unescape_unicode(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let units = text.chunks_exact(6).map_while(|escape| {
        let digits = escape.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)? as u16))
    });
    let character = char::decode_utf16(units).next()?.ok()?;
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(6 * character.len_utf16())
}

fn starts_with_word(text: &[u8], word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether `text` starts in a way that C allows for a number and JSON does not.
fn is_c_number(text: &[u8]) -> bool {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    text.starts_with(b"+")
        || matches!(unsigned, [b'0', b'x' | b'X' | b'0'..=b'9', ..])
        || starts_with_word(unsigned, "inf")
        || starts_with_word(unsigned, "nan")
}

/// The length and the value of the longest number at the start of `text`, as C reads it.
fn parse_number(text: &[u8]) -> Option<(usize, f64)> {
    let run = |from: usize, fits: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|byte| fits(byte)).count()
    };
    let skip = |at: usize, any: &[u8]| {
        at + usize::from(text.get(at).is_some_and(|byte| any.contains(byte)))
    };
    let start = skip(0, b"+-");
    if starts_with_word(&text[start..], "0x") && run(start + 2, u8::is_ascii_hexdigit) > start + 2 {
        let end = run(start + 2, u8::is_ascii_hexdigit);
        let digits =
            text[start + 2..end].iter().filter_map(|&digit| char::from(digit).to_digit(16));
        let magnitude = digits.fold(0.0, |number, digit| number * 16.0 + f64::from(digit));
        return Some((end, if text[0] == b'-' { -magnitude } else { magnitude }));
    }
    let word =
        ["infinity", "inf", "nan"].into_iter().find(|word| starts_with_word(&text[start..], word));
    let end = word.map(|word| start + word.len()).unwrap_or_else(|| {
        let mantissa_end = run(skip(run(start, u8::is_ascii_digit), b"."), u8::is_ascii_digit);
        let after_letter = skip(mantissa_end, b"eE");
        let exponent_start = skip(after_letter, b"+-");
        let exponent_end = run(exponent_start, u8::is_ascii_digit);
        if after_letter > mantissa_end && exponent_end > exponent_start {
            exponent_end
        } else {
            mantissa_end
        }
    });
    Some((end, str::from_utf8(&text[..end]).ok()?.parse().ok()?))
}

//! Inline commands: a line of words, as typed into telnet.

use crate::request::OwnedRequest;

/// Splits a line into arguments. `None` if a quote is left open or runs into the next word.
pub fn split(mut line: &[u8]) -> Option<OwnedRequest> {
    let mut request = OwnedRequest::default();
    let mut word = Vec::new();
    loop {
        line = line.trim_ascii_start();
        if line.is_empty() {
            return Some(request);
        }
        word.clear();
        line = read_word(line, &mut word)?;
        request.push(&word);
    }
}

/// Appends the word that starts `line` to `word`, without its quotes and escapes, and gives the
/// rest of the line. `None` if a quote is left open.
pub fn read_word<'a>(mut line: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        line = match line {
            [quote @ (b'"' | b'\''), rest @ ..] => read_quoted(rest, *quote, word)?,
            [byte, rest @ ..] if !byte.is_ascii_whitespace() => {
                word.push(*byte);
                rest
            }
            _ => return Some(line),
        };
    }
}

fn read_quoted<'a>(mut line: &'a [u8], quote: u8, word: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        let (byte, rest) = match line {
            [byte, rest @ ..] if *byte == quote => return Some(rest),
            [b'\\', escape @ ..] if quote == b'"' => unescape(escape)?,
            [b'\\', b'\'', rest @ ..] => (b'\'', rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return None,
        };
        word.push(byte);
        line = rest;
    }
}

/// Reads what follows a backslash between double quotes.
fn unescape(escape: &[u8]) -> Option<(u8, &[u8])> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    if let [b'x', high, low, rest @ ..] = escape
        && let (Some(high), Some(low)) = (hex(high), hex(low))
    {
        return Some(((high * 16 + low) as u8, rest));
    }
    let (byte, rest) = escape.split_first()?;
    let byte = match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => *other,
    };
    Some((byte, rest))
}

//! The settings file, in the style of `redis.conf`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::Chars;

use crate::declare::Declaration;
use crate::{LoadError, Settings};

/// Several times a stock `redis.conf` with all its comments.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Applies the file's lines in order.
pub(crate) fn apply(settings: &mut Settings, path: &Path) -> Result<(), LoadError> {
    let text = read(path).map_err(|error| LoadError::at(path.display(), error))?;
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.zip(1..) {
        apply_line(settings, line)
            .map_err(|reason| LoadError::at(format!("{}:{number}", path.display()), reason))?;
    }
    Ok(())
}

fn read(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES + 1))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("a settings file may have at most 1 MiB"));
    }
    Ok(text)
}

fn apply_line(settings: &mut Settings, line: &str) -> Result<(), String> {
    let words = split(line)?;
    let Some((name, values)) = words.split_first() else { return Ok(()) };
    let setting = Declaration::find(name).ok_or_else(|| {
        // What follows an `=` may be a password.
        match name.split_once('=') {
            Some((name, _)) => format!("write a space after {name:?}, not '='"),
            None => format!("unknown setting {name:?}"),
        }
    })?;
    let outcome = match values.len() {
        0 => Err("needs a value".into()),
        2.. if !setting.is_list => Err("takes one value; quote it if it has spaces".into()),
        _ => (setting.update)(settings, &values.join(" ")),
    };
    outcome.map_err(|reason| format!("{}: {reason}", setting.name()))
}

/// Splits a line into words, up to its comment.
fn split(line: &str) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    // The first value is never a comment: a password may start with `#`.
    while !rest.is_empty() && (words.len() == 1 || !rest.starts_with('#')) {
        let mut chars = rest.chars();
        words.push(match chars.next() {
            Some(quote @ ('"' | '\'')) => unquote(&mut chars, quote).ok_or("unbalanced quotes")?,
            first => {
                first.into_iter().chain(chars.by_ref().take_while(|c| !c.is_whitespace())).collect()
            }
        });
        rest = chars.as_str().trim_start();
    }
    Ok(words)
}

/// Reads up to the closing quote, which must end the word.
fn unquote(chars: &mut Chars<'_>, quote: char) -> Option<String> {
    let mut word = Vec::new();
    loop {
        let character = match chars.next()? {
            character if character == quote => break,
            '\\' if quote == '"' => {
                if let Some(byte) = hex_escape(chars) {
                    word.push(byte);
                    continue;
                }
                escaped(chars.next()?)
            }
            '\\' if chars.as_str().starts_with(quote) => chars.next()?,
            character => character,
        };
        word.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }
    String::from_utf8(word).ok().filter(|_| chars.next().is_none_or(char::is_whitespace))
}

fn hex_escape(chars: &mut Chars<'_>) -> Option<u8> {
    let (digits, rest) = chars.as_str().strip_prefix('x')?.split_at_checked(2)?;
    let byte = u8::from_str_radix(digits, 16).ok()?;
    *chars = rest.chars();
    Some(byte)
}

fn escaped(letter: char) -> char {
    match letter {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'a' => '\x07',
        'b' => '\x08',
        other => other,
    }
}

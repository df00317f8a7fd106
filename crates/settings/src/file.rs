//! The settings file, in the style of `redis.conf`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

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

/// Splits a line into words as an inline command is split, up to its comment.
fn split(line: &str) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    let mut rest = line.trim().as_bytes();
    // The first value is never a comment: a password may start with `#`.
    while !rest.is_empty() && (words.len() == 1 || !rest.starts_with(b"#")) {
        let mut word = Vec::new();
        let after = hotslot_resp::read_word(rest, &mut word).ok_or("unbalanced quotes")?;
        words.push(String::from_utf8(word).map_err(|_| "a value must be UTF-8 text")?);
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

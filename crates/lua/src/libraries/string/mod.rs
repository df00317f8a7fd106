//! The functions of `string` that could otherwise crash the node or run for ever.

mod pattern;

use pattern::Matcher;

use super::Library;
use crate::error::{Error, Result};
use crate::raw::{Frame, Return, Slot};
use crate::value::{Fixed, Value, until_nul};

pub(super) const STRING: Library = Library {
    name: "string",
    functions: &[
        ("find", |frame| find(frame, true)),
        ("match", |frame| find(frame, false)),
        ("gfind", gmatch),
        ("gmatch", gmatch),
        ("gsub", gsub),
        ("rep", rep),
    ],
    constants: &[],
};

fn rep(frame: &mut Frame<'_>) -> Result<Return> {
    let text = frame.bytes_arg(1)?;
    let count = frame.integer_arg(2)?.max(0) as usize;
    frame.shared().check_room(text.len().saturating_mul(count))?;
    frame.answer(Value::Bytes(&text.repeat(count)))
}

/// Splits a leading `^` from a pattern, which in Lua 5.1 ends at a zero byte.
fn split_anchor(pattern: &[u8]) -> (bool, &[u8]) {
    let pattern = until_nul(pattern);
    pattern.strip_prefix(b"^").map_or((false, pattern), |rest| (true, rest))
}

/// Pushes the captures of the last match, or `whole` if there are none, and returns their count.
fn push_captures<'a>(
    frame: &mut Frame<'_>,
    matcher: &Matcher<'a>,
    whole: &'a [u8],
) -> Result<Slot> {
    let count = matcher.capture_count().max(1);
    (0..count).try_for_each(|index| frame.push(matcher.capture(index, whole)?))?;
    Ok(count as Slot)
}

/// `string.find` if `wants_position`, and otherwise `string.match`.
fn find(frame: &mut Frame<'_>, wants_position: bool) -> Result<Return> {
    let (subject, pattern) = (frame.bytes_arg(1)?, frame.bytes_arg(2)?);
    let from = match frame.integer_arg_or(3, 1)? {
        position @ 1.. => subject.len().min(position as usize - 1),
        0 => 0,
        from_end => subject.len().saturating_sub(from_end.unsigned_abs() as usize),
    };
    let is_literal = || !until_nul(pattern).iter().any(|byte| b"^$*+?.([%-".contains(byte));
    let mut matcher = Matcher::new(subject, frame.shared());
    let found = match split_anchor(pattern) {
        _ if wants_position && (frame.arg(4).is_true() || is_literal()) => {
            let found = memchr::memmem::find(&subject[from..], pattern);
            frame.shared().step(found.unwrap_or(subject.len() - from) / 64)?;
            found.map(|at| (from + at, from + at + pattern.len()))
        }
        (true, pattern) => matcher.match_at(from, pattern)?.map(|end| (from, end)),
        (false, pattern) => matcher.search(from, pattern)?,
    };
    let Some((start, end)) = found else { return frame.answer(Value::Nil) };
    if wants_position {
        frame.push_number(start as f64 + 1.0)?;
        frame.push_number(end as f64)?;
    }
    if !wants_position || matcher.capture_count() > 0 {
        push_captures(frame, &matcher, &subject[start..end])?;
    }
    frame.answer_pushed()
}

/// Returns an iterator whose upvalue is `{subject, pattern, offset}`.
fn gmatch(frame: &mut Frame<'_>) -> Result<Return> {
    let state = frame.push_table(3, 0)?;
    for slot in [1, 2] {
        frame.bytes_arg(slot)?;
        frame.push_copy(slot)?;
        frame.set_element(state, slot)?;
    }
    frame.push_native(next_match)?;
    Ok(Return::Values(1))
}

fn next_match(frame: &mut Frame<'_>) -> Result<Return> {
    let state = frame.push_upvalue()?;
    (1..=3).try_for_each(|index| frame.push_element(state, index).map(drop))?;
    frame.pin();
    let (subject, pattern) = (frame.bytes_arg(state + 1)?, until_nul(frame.bytes_arg(state + 2)?));
    let mut matcher = Matcher::new(subject, frame.shared());
    if let Some((start, end)) =
        matcher.search(frame.integer_arg_or(state + 3, 0)? as usize, pattern)?
    {
        frame.push_number(end.max(start + 1) as f64)?;
        frame.set_element(state, 3)?;
        push_captures(frame, &matcher, &subject[start..end])?;
    }
    frame.answer_pushed()
}

fn gsub(frame: &mut Frame<'_>) -> Result<Return> {
    let subject = frame.bytes_arg(1)?;
    let (is_anchored, pattern) = split_anchor(frame.bytes_arg(2)?);
    let max_count = frame.integer_arg_or(4, i64::MAX)?;
    if !matches!(frame.arg(3), Value::Bytes(_) | Value::Number(_) | Value::Table | Value::Function)
    {
        return Err(Error::argument(3, "string/function/table expected"));
    }
    let shared = frame.shared();
    let mut matcher = Matcher::new(subject, shared);
    shared.run.with_scratch(|out| {
        let (mut at, mut count) = (0, 0);
        while count < max_count {
            let end = matcher.match_at(at, pattern)?;
            if let Some(end) = end {
                count += 1;
                substitute(frame, &matcher, &subject[at..end], out)?;
            }
            match (end, subject.get(at)) {
                (Some(end), _) if end > at => at = end,
                (_, Some(&byte)) => {
                    out.push(byte);
                    at += 1;
                }
                (_, None) => break,
            }
            if is_anchored {
                break;
            }
        }
        out.extend_from_slice(&subject[at..]);
        frame.push_bytes(out)?;
        frame.push_number(count as f64)?;
        frame.answer_pushed()
    })
}

/// Appends what the third argument of `gsub` makes of the match `whole`.
fn substitute<'a>(
    frame: &mut Frame<'_>,
    matcher: &Matcher<'a>,
    whole: &'a [u8],
    out: &mut Vec<u8>,
) -> Result<()> {
    let args = match frame.arg(3) {
        Value::Function => {
            frame.push_copy(3)?;
            push_captures(frame, matcher, whole)?
        }
        Value::Table => {
            frame.push_fixed(Fixed::Index)?;
            frame.push_copy(3)?;
            frame.push(matcher.capture(0, whole)?)?;
            2
        }
        _ => return expand_template(frame, matcher, whole, out),
    };
    // The callback may call `gsub` again, so the text held here must count against the limit.
    frame.shared().holding(out.len(), || frame.call(args, None))?;
    frame.coerce_to_string(frame.top());
    match frame.peek() {
        Value::Bytes(text) => out.extend_from_slice(text),
        other if !other.is_true() => out.extend_from_slice(whole),
        other => {
            return Err(Error::text(format!(
                "invalid replacement value (a {})",
                other.type_name()
            )));
        }
    }
    frame.pop();
    frame.shared().check_room(out.len())
}

fn expand_template<'a>(
    frame: &mut Frame<'_>,
    matcher: &Matcher<'a>,
    whole: &'a [u8],
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut template = frame.bytes_arg(3)?;
    frame.shared().step(template.len())?;
    while let Some(at) = memchr::memchr(b'%', template) {
        out.extend_from_slice(&template[..at]);
        match template.get(at + 1).copied().unwrap_or(0) {
            b'0' => out.extend_from_slice(whole),
            digit @ b'1'..=b'9' => match matcher.capture(usize::from(digit - b'1'), whole)? {
                Value::Bytes(text) => out.extend_from_slice(text),
                Value::Number(position) => out.extend(position.to_string().bytes()),
                _ => unreachable!("a capture is a string or a position"),
            },
            other => out.push(other),
        }
        frame.shared().check_room(out.len())?;
        template = template.get(at + 2..).unwrap_or_default();
    }
    out.extend_from_slice(template);
    frame.shared().check_room(out.len())
}

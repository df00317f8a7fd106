//! Parts of strings.

use crate::prelude::*;

const APPEND: Event = Event::new(Class::String, "append");
const SETRANGE: Event = Event::new(Class::String, "setrange");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("append", 3, append)
        .grows(Keys::ADD)
        .fast()
        .doc("key value", "Adds to the end of a string."),
    Command::new("setrange", 4, setrange)
        .grows(Keys::CHANGE)
        .doc("key offset value", "Overwrites part of a string, padding it with zeros if need be."),
    Command::new("getrange", 4, getrange)
        .reads(Keys::READ)
        .doc("key start end", "Returns part of a string."),
    Command::new("substr", 4, getrange)
        .reads(Keys::READ)
        .doc("key start end", "Another name for GETRANGE."),
];

fn current_len(cx: &mut Context<'_>, key: &[u8]) -> Outcome<usize> {
    let text = cx.keyspace.current(key).map(|entry| entry.string()).transpose()?;
    Ok(text.map_or(0, |text| text.bytes().len()))
}

/// Writes `part` at `offset`, and answers with the string's length.
fn overwrite(cx: &mut Context<'_>, key: &[u8], offset: u64, part: &[u8], event: Event) -> Outcome {
    let end = cx.check_string_len(offset + part.len() as u64)?;
    cx.keyspace.edit_string(key, end, event, |bytes| {
        bytes[end - part.len()..end].copy_from_slice(part);
        cx.out.count(bytes.len());
        true
    })?;
    Ok(())
}

fn append(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let len = current_len(cx, args[1])?;
    overwrite(cx, args[1], len as u64, args[2], APPEND)
}

fn setrange(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let offset = u64::try_from(text::int(args[2])?);
    let offset = offset.map_err(|_| Error::new("ERR offset is out of range"))?;
    let len = current_len(cx, args[1])?;
    if args[3].is_empty() {
        cx.out.count(len);
        return Ok(());
    }
    overwrite(cx, args[1], offset, args[3], SETRANGE)
}

fn getrange(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (start, end) = (text::int(args[2])?, text::int(args[3])?);
    let bytes = cx.keyspace.string(args[1])?.map_or(&[][..], |text| text.bytes());
    let position = |index: i64| if index < 0 { (index + bytes.len() as i64).max(0) } else { index };
    let range = position(start) as usize..bytes.len().min(position(end) as usize + 1);
    let is_reversed = start < 0 && end < start;
    cx.out.bulk(bytes.get(range).filter(|_| !is_reversed).unwrap_or_default());
    Ok(())
}

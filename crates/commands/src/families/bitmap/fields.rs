//! BITFIELD: integers of any width, anywhere in a string.

use hotslot_collections::bitmap::{Field, Overflow};
use smallvec::SmallVec;

use super::{SETBIT, offset};
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("bitfield", -2, bitfield).grows(Keys::EXCHANGE).doc(
        "key [GET encoding offset | SET encoding offset value | INCRBY encoding offset increment \
         | OVERFLOW <WRAP | SAT | FAIL> ...]",
        "Reads, sets and increments integers of any width in a string.",
    ),
    Command::new("bitfield_ro", -2, bitfield)
        .reads(Keys::READ)
        .fast()
        .doc("key [GET encoding offset ...]", "Reads integers of any width from a string."),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Get,
    Set(i64),
    Increment(i64),
}

struct Step {
    field: Field,
    action: Action,
    overflow: Overflow,
}

impl Step {
    /// Writes its reply, and returns whether it changed anything.
    fn run(&self, bytes: &mut [u8], out: &mut Reply) -> bool {
        let old = self.field.get(bytes);
        let wanted = match self.action {
            Action::Get => {
                out.int(old);
                return false;
            }
            // A negative number is a very large one to an unsigned field.
            Action::Set(value) if !self.field.signed => i128::from(value as u64),
            Action::Set(value) => i128::from(value),
            Action::Increment(step) => i128::from(old) + i128::from(step),
        };
        let Some(new) = self.field.fit(wanted, self.overflow) else {
            out.null();
            return false;
        };
        self.field.set(bytes, new);
        out.int(if matches!(self.action, Action::Set(_)) { old } else { new });
        new != old
    }
}

/// Reads an encoding such as `u8`, and an offset, which after `#` counts fields.
fn field(cx: &Context<'_>, words: &mut Words<'_>) -> Outcome<Field> {
    let (signed, width) = match words.value()?.split_first().map(|(s, w)| (s, text::int(w))) {
        Some((b'i', Ok(width @ 1..=64))) => (true, width as u32),
        Some((b'u', Ok(width @ 1..=63))) => (false, width as u32),
        _ => {
            return Err(Error::new(
                "ERR Invalid bitfield type. Use something like i16 u8. \
                 Note that u64 is not supported but i64 is.",
            ));
        }
    };
    let offset = match words.value()? {
        [b'#', index @ ..] => offset(cx, index, width)?,
        bit => offset(cx, bit, 1)?,
    };
    Ok(Field { offset, width, signed })
}

fn overflow(argument: &[u8]) -> Outcome<Overflow> {
    match &*upper(argument) {
        b"WRAP" => Ok(Overflow::Wrap),
        b"SAT" => Ok(Overflow::Saturate),
        b"FAIL" => Ok(Overflow::Fail),
        _ => Err(Error::new("ERR Invalid OVERFLOW type specified")),
    }
}

fn steps(cx: &Context<'_>, mut words: Words<'_>) -> Outcome<SmallVec<[Step; 4]>> {
    let (mut steps, mut mode) = (SmallVec::new(), Overflow::Wrap);
    while let Some(keyword) = words.keyword() {
        let write: Option<fn(i64) -> Action> = match (&*keyword, words.0.len()) {
            (b"GET", 2..) => None,
            (b"SET", 3..) => Some(Action::Set),
            (b"INCRBY", 3..) => Some(Action::Increment),
            (b"OVERFLOW", _) => {
                mode = overflow(words.value()?)?;
                continue;
            }
            _ => return Err(Error::SYNTAX),
        };
        let field = field(cx, &mut words)?;
        let action = match write {
            Some(write) => write(text::int(words.value()?)?),
            None => Action::Get,
        };
        steps.push(Step { field, action, overflow: mode });
    }
    Ok(steps)
}

fn bitfield(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let steps = steps(cx, Words(&args[2..]))?;
    let writes = steps.iter().filter(|step| step.action != Action::Get);
    cx.out.array(steps.len());
    match writes.map(|step| step.field.bytes().end).max() {
        None => {
            let bytes = cx.keyspace.string(args[1])?.map_or(&[][..], |text| text.bytes());
            steps.iter().for_each(|step| cx.out.int(step.field.get(bytes)));
        }
        Some(_) if cx.command.flags.contains(Flags::READONLY) => {
            return Err(Error::new("ERR BITFIELD_RO only supports the GET subcommand"));
        }
        Some(len) => cx.keyspace.edit_string(args[1], len, SETBIT, |bytes| {
            steps.iter().fold(false, |changed, step| step.run(bytes, cx.out) | changed)
        })?,
    }
    Ok(())
}

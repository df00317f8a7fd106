//! Single bits, ranges of bits, and whole bitmaps.

use std::ops::Range;

use hotslot_collections::bitmap::{self, Field, Operation};

use super::{SETBIT, offset};
use crate::prelude::*;

const SET: Event = Event::new(Class::String, "set");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("setbit", 4, setbit)
        .grows(Keys::EXCHANGE)
        .doc("key offset value", "Sets or clears a bit, and returns what it was."),
    Command::new("getbit", 3, getbit).reads(Keys::READ).fast().doc("key offset", "Returns a bit."),
    Command::new("bitcount", -2, bitcount)
        .reads(Keys::READ)
        .doc("key [start [end [BYTE | BIT]]]", "Counts the bits that are set."),
    Command::new("bitpos", -3, bitpos)
        .reads(Keys::READ)
        .doc("key bit [start [end [BYTE | BIT]]]", "Finds the first bit that is set, or clear."),
    Command::new("bitop", -4, bitop)
        .grows(&[Keys::at(2, KeyUse::REPLACE), Keys::range(3, -1, KeyUse::READ)])
        .doc("<AND | OR | XOR | NOT> destkey key [key ...]", "Combines bitmaps into a key."),
];

fn bit_at(cx: &Context<'_>, argument: &[u8]) -> Outcome<Field> {
    Ok(Field { offset: offset(cx, argument, 1)?, width: 1, signed: false })
}

fn setbit(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let bit = bit_at(cx, args[2])?;
    let Ok(value @ 0..=1) = text::int(args[3]) else {
        return Err(Error::new("ERR bit is not an integer or out of range"));
    };
    cx.keyspace.edit_string(args[1], bit.bytes().end, SETBIT, |bytes| {
        let old = bit.get(bytes);
        bit.set(bytes, value);
        cx.out.int(old);
        old != value
    })?;
    Ok(())
}

fn getbit(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let bit = bit_at(cx, args[2])?;
    cx.out.int(cx.keyspace.string(args[1])?.map_or(0, |text| bit.get(text.bytes())));
    Ok(())
}

/// The range that BITCOUNT or BITPOS is given. Negative indices count from the end.
struct Span {
    start: i64,
    end: Option<i64>,
    /// 8 if the indices count bytes, and 1 for bits.
    unit_bits: u64,
}

impl Span {
    fn parse(args: Args<'_>) -> Outcome<Self> {
        if args.len() > 3 {
            return Err(Error::SYNTAX);
        }
        let int = |at: usize| args.get(at).map(|argument| text::int(argument)).transpose();
        let start = int(0)?.unwrap_or(0);
        let unit_bits = match args.get(2).map(|unit| upper(unit)).as_deref() {
            None | Some(b"BYTE") => 8,
            Some(b"BIT") => 1,
            Some(_) => return Err(Error::SYNTAX),
        };
        Ok(Self { start, end: int(1)?, unit_bits })
    }

    fn bits(&self, bytes: &[u8]) -> Range<u64> {
        let len = bytes.len() as u64 * 8 / self.unit_bits;
        let place = |index: i64| index.try_into().unwrap_or(len.saturating_add_signed(index));
        let end = len.min(place(self.end.unwrap_or(-1)) + 1);
        place(self.start).min(len) * self.unit_bits..end * self.unit_bits
    }
}

fn bitcount(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let span = Span::parse(&args[2..])?;
    // Two indices before the start would both become 0.
    let is_reversed = span.start < 0 && span.end.is_some_and(|end| end < span.start);
    let text = cx.keyspace.string(args[1])?.filter(|_| !is_reversed);
    let bytes = text.map_or(&[][..], |text| text.bytes());
    cx.out.int(bitmap::count(bytes, span.bits(bytes)) as i64);
    Ok(())
}

fn bitpos(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let wanted = match text::int(args[2])? {
        bit @ 0..=1 => bit == 1,
        _ => return Err(Error::new("ERR The bit argument must be 1 or 0.")),
    };
    let span = Span::parse(&args[3..])?;
    let found = match cx.keyspace.string(args[1])? {
        None => (!wanted).then_some(0),
        Some(text) => {
            let bits = span.bits(text.bytes());
            // Without an end, the search goes on into the zeros that follow the string.
            let beyond = (!wanted && span.end.is_none() && !bits.is_empty()).then_some(bits.end);
            bitmap::position(text.bytes(), bits, wanted).or(beyond)
        }
    };
    cx.out.int(found.map_or(-1, |bit| bit as i64));
    Ok(())
}

fn bitop(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let operation = match &*upper(args[1]) {
        b"AND" => Some(Operation::And),
        b"OR" => Some(Operation::Or),
        b"XOR" => Some(Operation::Xor),
        b"NOT" if args.len() == 4 => None,
        b"NOT" => return Err(Error::new("ERR BITOP NOT must be called with a single source key.")),
        _ => return Err(Error::SYNTAX),
    };
    let entries = cx.keyspace.get_all(&args[3..]).into_iter();
    let sources = entries.map(|entry| entry.map_or(Ok(&[][..]), |it| Ok(it.string()?.bytes())));
    let sources = sources.collect::<Outcome<Vec<_>>>()?;
    let result = match operation {
        Some(operation) => bitmap::combine(operation, &sources),
        None => bitmap::invert(sources[0]),
    };
    cx.out.count(result.len());
    if result.is_empty() {
        cx.keyspace.remove(args[2], Event::DEL);
    } else {
        cx.keyspace.set(args[2], Value::string(result), Deadline::Never, SET);
    }
    Ok(())
}

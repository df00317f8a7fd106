//! OBJECT: how a key is stored and used.

use hotslot_collections::{hash::Hash, list::List, set::Set, sorted_set::SortedSet};
use hotslot_resp::parse_i64;
use hotslot_store::{Entry, Refusal};

use crate::prelude::*;

const KEY: &[Keys] = &[Keys::at(2, KeyUse::INSPECT)];

/// Redis keeps a string of up to this many bytes inside its object.
const MAX_EMBEDDED_BYTES: usize = 44;

pub(super) const COMMANDS: &[Command] = &[
    Command::container("object", "Shows how a key is stored and used."),
    Command::new("object|encoding", 3, encoding)
        .reads(KEY)
        .doc("key", "Returns Redis's name for the form nearest to the value's."),
    Command::new("object|freq", 3, |cx, args| usage(cx, args, |(frequency, _)| frequency.into()))
        .reads(KEY)
        .doc("key", "Returns how often a key is used, from 0 to 7."),
    Command::new("object|idletime", 3, |cx, args| usage(cx, args, |(_, idle_ms)| idle_ms / 1000))
        .reads(KEY)
        .doc("key", "Returns about how many seconds a key has been idle."),
    Command::new("object|refcount", 3, |cx, args| usage(cx, args, |_| 1))
        .reads(KEY)
        .doc("key", "Returns 1, since keys share no value."),
];

fn encoding_of(entry: Entry<'_>) -> Result<&'static str, Refusal> {
    Ok(match entry.kind() {
        Kind::String => match entry.string()?.bytes() {
            bytes if parse_i64(bytes).is_some() => "int",
            bytes if bytes.len() <= MAX_EMBEDDED_BYTES => "embstr",
            _ => "raw",
        },
        Kind::List => entry.view::<List>()?.encoding(),
        Kind::Set => entry.view::<Set>()?.encoding(),
        Kind::SortedSet => entry.view::<SortedSet>()?.encoding(),
        Kind::Hash => entry.view::<Hash>()?.encoding(),
        Kind::Stream => "stream",
    })
}

fn encoding(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.bulk_or_null(cx.keyspace.peek(args[2]).map(encoding_of).transpose()?);
    Ok(())
}

fn usage(cx: &mut Context<'_>, args: Args<'_>, fact: fn((u8, u64)) -> u64) -> Outcome {
    match cx.keyspace.usage(args[2]) {
        Some(usage) => cx.out.int(fact(usage) as i64),
        None => cx.out.null(),
    }
    Ok(())
}

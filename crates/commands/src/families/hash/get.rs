//! Reading fields.

use std::ops::Range;

use fastrand::Rng;
use hotslot_collections::hash::{Field, Hash, HashView};

use super::read;
use crate::prelude::*;
use crate::text::{Picks, ScanOptions};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hget", 3, hget)
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key field", "Returns the value of a field."),
    Command::new("hmget", -3, |cx, args| reply_values(cx, args[1], &args[2..]))
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key field [field ...]", "Returns the values of several fields."),
    Command::new("hexists", 3, hexists)
        .reads(Keys::INSPECT)
        .fast()
        .member(2)
        .doc("key field", "Tells whether a hash has a field."),
    Command::new("hstrlen", 3, hstrlen)
        .reads(Keys::INSPECT)
        .fast()
        .member(2)
        .doc("key field", "Returns the length of a field's value."),
    Command::new("hlen", 2, hlen)
        .reads(Keys::INSPECT)
        .fast()
        .doc("key", "Returns the number of fields in a hash."),
    Command::new("hgetall", 2, hgetall)
        .reads(Keys::READ)
        .doc("key", "Returns every field with its value."),
    Command::new("hkeys", 2, |cx, args| list(cx, args[1], |field| field.name))
        .reads(Keys::READ)
        .doc("key", "Returns the name of every field."),
    Command::new("hvals", 2, |cx, args| list(cx, args[1], |field| field.value))
        .reads(Keys::READ)
        .doc("key", "Returns the value of every field."),
    Command::new("hrandfield", -2, hrandfield)
        .reads(Keys::READ)
        .doc("key [count [WITHVALUES]]", "Returns random fields."),
    Command::new("hscan", -3, hscan).reads(Keys::READ).doc(
        "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
        "Goes through the fields of a hash, a few at a time.",
    ),
];

fn hget(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.bulk_or_null(read(&mut cx.keyspace, args[1])?.value(args[2]));
    Ok(())
}

pub(super) fn reply_values(cx: &mut Context<'_>, key: &[u8], names: Args<'_>) -> Outcome {
    let hash = read(&mut cx.keyspace, key)?;
    cx.out.array(names.len());
    names.iter().for_each(|name| cx.out.bulk_or_null(hash.value(name)));
    Ok(())
}

fn hexists(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.flag(read(&mut cx.keyspace, args[1])?.get(args[2]).is_some());
    Ok(())
}

fn hstrlen(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(read(&mut cx.keyspace, args[1])?.value(args[2]).map_or(0, <[u8]>::len));
    Ok(())
}

fn hlen(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(read(&mut cx.keyspace, args[1])?.len());
    Ok(())
}

fn hgetall(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.list_members::<Hash>(args[1], all, |hash, all, lister| {
        lister.out.map(all.len());
        lister.each(hash.iter(), |out, field| write_field(out, field, true));
    })
}

fn list(
    cx: &mut Context<'_>,
    key: &[u8],
    part: impl Fn(Field<'_>) -> &[u8] + Send + 'static,
) -> Outcome {
    cx.list_members::<Hash>(key, all, move |hash, all, lister| {
        lister.out.array(all.len());
        lister.each(hash.iter(), |out, field| out.bulk(part(field)));
    })
}

fn all(hash: HashView<'_>) -> Range<usize> {
    0..hash.len()
}

#[inline]
fn write_field(out: &mut Reply, field: Field<'_>, with_value: bool) {
    out.bulk(field.name);
    if with_value {
        out.bulk(field.value);
    }
}

fn hrandfield(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let rng = &mut Rng::new();
    if let [_, key] = args {
        cx.out.bulk_or_null(read(&mut cx.keyspace, key)?.random(rng).map(|field| field.name));
        return Ok(());
    }
    let (picks, with_values) = Picks::parse_with(&args[2..], b"WITHVALUES")?;
    let hash = read(&mut cx.keyspace, args[1])?;
    let count = picks.among(hash.len())?;
    let is_nested = with_values && cx.out.is_resp3();
    let write = |out: &mut Reply, field: Field<'_>| {
        if is_nested {
            out.array(2);
        }
        write_field(out, field, with_values);
    };
    cx.out.array(if with_values && !is_nested { count * 2 } else { count });
    if picks.may_repeat {
        Picks::in_batches(cx.out, count, |out, count| {
            hash.draw(count, rng, |field| write(out, field));
        });
    } else {
        hash.sample(count, rng, |field| write(cx.out, field));
    }
    Ok(())
}

fn hscan(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let cursor = ScanOptions::cursor(args[2])?;
    let hash = read(&mut cx.keyspace, args[1])?;
    let (options, no_values) = ScanOptions::for_members(&args[3..], hash.len(), Some(b"NOVALUES"))?;
    let (mark, mut written) = (cx.out.mark(), 0);
    let cursor = hash.scan(cursor, options.count, |field| {
        if options.wants(field.name) {
            write_field(cx.out, field, !no_values);
            written += if no_values { 1 } else { 2 };
        }
    });
    ScanOptions::finish(cx.out, mark, cursor, written);
    Ok(())
}

//! Listing keys.

use crate::engine::PIECE_BYTES;
use crate::prelude::*;
use crate::text::ScanOptions;

/// How many keys a long listing goes through before it lets other clients in.
const KEYS_PER_TURN: usize = 4096;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("scan", -2, scan)
        .reads(&[])
        .scope(Scope::Node)
        .flags(Flags::PAUSES)
        .spread(Spread::Special, Merge::Special)
        .doc(
            "cursor [MATCH pattern] [COUNT count] [TYPE type]",
            "Goes through the keys, a few at a time.",
        ),
    Command::new("keys", 2, keys)
        .reads(&[])
        .scope(Scope::Node)
        .flags(Flags::PAUSES)
        .acl(Acl::DANGEROUS)
        .spread(Spread::Primaries, Merge::Join)
        .doc("pattern", "Returns the keys that match a pattern."),
    Command::new("randomkey", 1, randomkey)
        .reads(&[])
        .scope(Scope::Node)
        .spread(Spread::Primaries, Merge::Special)
        .doc("", "Returns some key."),
];

/// Writes the wanted keys among about `count` from `cursor` on. Returns the next cursor and the
/// number written.
fn list(
    cx: &mut Context<'_>,
    mut cursor: u64,
    mut count: usize,
    wants: impl Fn(&[u8], Kind) -> bool,
) -> (u64, usize) {
    let (mark, mut written) = (cx.out.mark(), 0);
    loop {
        cursor = cx.keyspace.scan(cursor, count.min(KEYS_PER_TURN), |entry| {
            if wants(entry.key(), entry.kind()) {
                cx.out.bulk(entry.key());
                written += 1;
            }
        });
        count = count.saturating_sub(KEYS_PER_TURN);
        if cursor == 0 || count == 0 {
            return (cursor, written);
        }
        cx.out.seal(mark, PIECE_BYTES);
        cx.let_others_in();
    }
}

fn scan(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let cursor = ScanOptions::cursor(args[1])?;
    let mut only = None;
    let options = ScanOptions::parse(&args[2..], |keyword, words| match keyword {
        b"TYPE" => kind_named(words.value()?).map(|kind| only = Some(kind)),
        _ => Err(ScanOptions::misplaced(keyword)),
    })?;
    let mark = cx.out.mark();
    let wants = |key: &[u8], kind| only.is_none_or(|only| only == kind) && options.wants(key);
    let (cursor, written) = list(cx, cursor, options.count, wants);
    ScanOptions::finish(cx.out, mark, cursor, written);
    Ok(())
}

fn kind_named(name: &[u8]) -> Outcome<Kind> {
    let kind = Kind::ALL.into_iter().find(|kind| name.eq_ignore_ascii_case(kind.name().as_bytes()));
    kind.ok_or_else(|| Error::quoting("ERR unknown type name '", name, "'"))
}

fn keys(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let mark = cx.out.mark();
    let (_, written) = list(cx, 0, usize::MAX, |key, _| text::matches(args[1], key));
    cx.out.insert(mark, |out| out.array(written));
    Ok(())
}

fn randomkey(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.bulk_or_null(cx.keyspace.random_key());
    Ok(())
}

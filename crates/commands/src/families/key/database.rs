//! Whole databases.

use crate::engine::Port;
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("dbsize", 1, dbsize)
        .reads(&[])
        .scope(Scope::Node)
        .fast()
        .spread(Spread::Primaries, Merge::Sum)
        .doc("", "Counts the keys in the database."),
    Command::new("flushdb", -1, |cx, args| flush(cx, args, Some(cx.keyspace.db)))
        .writes(&[])
        .scope(Scope::Node)
        .acl(Acl::DANGEROUS)
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("[ASYNC | SYNC]", "Empties the database."),
    Command::new("flushall", -1, |cx, args| flush(cx, args, None))
        .writes(&[])
        .scope(Scope::Node)
        .acl(Acl::DANGEROUS)
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("[ASYNC | SYNC]", "Empties all databases."),
    Command::new("swapdb", 3, swapdb)
        .writes(&[])
        .scope(Scope::Node)
        .fast()
        .acl(Acl::DANGEROUS)
        .doc("index1 index2", "Makes two databases trade their contents."),
];

fn dbsize(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.count(cx.keyspace.size(cx.keyspace.db).keys);
    Ok(())
}

/// The keys are gone at once and their memory soon after, so ASYNC and SYNC are the same.
fn flush(cx: &mut Context<'_>, args: Args<'_>, db: Option<u8>) -> Outcome {
    match &args[1..] {
        [] => {}
        [mode] if matches!(&*upper(mode), b"ASYNC" | b"SYNC") => {}
        _ => return Err(Error::SYNTAX),
    }
    cx.keyspace.flush(db);
    cx.out.ok();
    Ok(())
}

fn swapdb(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    // It would swap this node's slots alone.
    if cx.session.client.port != Port::Plain {
        return Err(Error::new("ERR SWAPDB is not allowed in cluster mode"));
    }
    for (index, which) in [(args[1], "first"), (args[2], "second")] {
        text::int_in(index, i32::MIN.into()..=i32::MAX.into())
            .map_err(|_| format!("ERR invalid {which} DB index"))?;
    }
    let (a, b) = (text::database(args[1])?, text::database(args[2])?);
    if a != b {
        cx.keyspace.swap(a, b);
    }
    cx.out.ok();
    Ok(())
}

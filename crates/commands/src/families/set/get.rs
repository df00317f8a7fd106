//! Reading one set.

use fastrand::Rng;
use hotslot_collections::set::{Set, SetView};
use hotslot_store::Keyspace;

use crate::engine::Lister;
use crate::prelude::*;
use crate::text::{Picks, ScanOptions};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sismember", 3, sismember)
        .reads(Keys::INSPECT)
        .fast()
        .member(2)
        .doc("key member", "Tells whether a set has a member."),
    Command::new("smismember", -3, smismember)
        .reads(Keys::READ)
        .fast()
        .member(2)
        .doc("key member [member ...]", "Tells which of several members a set has."),
    Command::new("scard", 2, scard)
        .reads(Keys::INSPECT)
        .fast()
        .doc("key", "Returns the number of members in a set."),
    Command::new("smembers", 2, smembers)
        .reads(Keys::READ)
        .doc("key", "Returns every member of a set."),
    Command::new("srandmember", -2, srandmember)
        .reads(Keys::READ)
        .doc("key [count]", "Returns random members of a set."),
    Command::new("sscan", -3, sscan).reads(Keys::READ).doc(
        "key cursor [MATCH pattern] [COUNT count]",
        "Goes through the members of a set, a few at a time.",
    ),
];

/// The set at `key`. A missing key is an empty one.
#[inline]
fn read<'k>(keyspace: &'k mut Keyspace<'_>, key: &[u8]) -> Outcome<SetView<'k>> {
    Ok(keyspace.read::<Set>(key)?.unwrap_or_default())
}

/// Answers with a whole set.
pub(super) fn reply_members(out: &mut Reply, set: SetView<'_>) {
    list(&mut Lister::new(out), set);
}

fn list(lister: &mut Lister<'_>, set: SetView<'_>) {
    lister.out.set(set.len());
    lister.each(set.iter(), |out, member| out.bulk(member));
}

fn sismember(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.flag(read(&mut cx.keyspace, args[1])?.contains(args[2]));
    Ok(())
}

fn smismember(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (set, members) = (read(&mut cx.keyspace, args[1])?, &args[2..]);
    cx.out.array(members.len());
    members.iter().for_each(|member| cx.out.flag(set.contains(member)));
    Ok(())
}

fn scard(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(read(&mut cx.keyspace, args[1])?.len());
    Ok(())
}

fn smembers(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.list_members::<Set>(args[1], |set| 0..set.len(), |set, _, lister| list(lister, set))
}

fn srandmember(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let rng = &mut Rng::new();
    let picks = text::optional(&args[2..])?.map(Picks::parse).transpose()?;
    let set = read(&mut cx.keyspace, args[1])?;
    let Some(picks) = picks else {
        cx.out.bulk_or_null(set.random(rng));
        return Ok(());
    };
    let count = picks.among(set.len())?;
    cx.out.array(count);
    if picks.may_repeat {
        Picks::in_batches(cx.out, count, |out, count| {
            set.draw(count, rng, |member| out.bulk(member));
        });
    } else {
        set.sample(count, rng, |member| cx.out.bulk(member));
    }
    Ok(())
}

fn sscan(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let cursor = ScanOptions::cursor(args[2])?;
    let set = read(&mut cx.keyspace, args[1])?;
    let (options, _) = ScanOptions::for_members(&args[3..], set.len(), None)?;
    let (mark, mut written) = (cx.out.mark(), 0);
    let cursor = set.scan(cursor, options.count, |member| {
        if options.wants(&member) {
            cx.out.bulk(member);
            written += 1;
        }
    });
    ScanOptions::finish(cx.out, mark, cursor, written);
    Ok(())
}

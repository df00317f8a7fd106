//! The deadlines of keys.

use crate::prelude::*;
use crate::text::ExpireConditions;
use crate::text::TimeForm::{self, Ex, ExAt, Px, PxAt};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("expire", -3, |cx, args| expire(cx, args, Ex))
        .writes(Keys::CHANGE)
        .fast()
        .doc("key seconds [NX | XX | GT | LT]", "Lets a key live for some seconds."),
    Command::new("pexpire", -3, |cx, args| expire(cx, args, Px))
        .writes(Keys::CHANGE)
        .fast()
        .doc("key milliseconds [NX | XX | GT | LT]", "Lets a key live for some milliseconds."),
    Command::new("expireat", -3, |cx, args| expire(cx, args, ExAt))
        .writes(Keys::CHANGE)
        .fast()
        .doc("key unix-time-seconds [NX | XX | GT | LT]", "Lets a key live until a second."),
    Command::new("pexpireat", -3, |cx, args| expire(cx, args, PxAt))
        .writes(Keys::CHANGE)
        .fast()
        .doc(
            "key unix-time-milliseconds [NX | XX | GT | LT]",
            "Lets a key live until a millisecond.",
        ),
    Command::new("persist", 2, persist)
        .writes(Keys::CHANGE)
        .fast()
        .doc("key", "Removes a key's deadline."),
    Command::new("ttl", 2, |cx, args| ttl(cx, args, Ex))
        .reads(Keys::READ)
        .fast()
        .doc("key", "Returns the seconds that a key has left."),
    Command::new("pttl", 2, |cx, args| ttl(cx, args, Px))
        .reads(Keys::READ)
        .fast()
        .doc("key", "Returns the milliseconds that a key has left."),
    Command::new("expiretime", 2, |cx, args| ttl(cx, args, ExAt))
        .reads(Keys::READ)
        .fast()
        .doc("key", "Returns a key's deadline in Unix seconds."),
    Command::new("pexpiretime", 2, |cx, args| ttl(cx, args, PxAt))
        .reads(Keys::READ)
        .fast()
        .doc("key", "Returns a key's deadline in Unix milliseconds."),
];

impl Context<'_> {
    /// Gives a key a deadline, or deletes it if that has come. Returns whether the key was there.
    pub fn expire_at(&mut self, key: &[u8], deadline_ms: u64) -> bool {
        if deadline_ms <= self.now_ms() {
            self.keyspace.expire_now(key)
        } else {
            self.keyspace.set_deadline(key, Some(deadline_ms))
        }
    }

    /// Removes a key's deadline. Returns whether it had one.
    pub fn persist(&mut self, key: &[u8]) -> bool {
        self.keyspace.current(key).is_some_and(|entry| entry.deadline_ms().is_some())
            && self.keyspace.set_deadline(key, None)
    }
}

fn expire(cx: &mut Context<'_>, args: Args<'_>, form: TimeForm) -> Outcome {
    let (key, conditions) = (args[1], ExpireConditions::parse(&args[3..])?);
    let deadline_ms = form.to_unix_ms(text::int(args[2])?, cx.now_ms());
    let deadline_ms = deadline_ms.ok_or_else(|| TimeForm::invalid(cx))?.max(0).unsigned_abs();
    let old_ms = cx.keyspace.current(key).map(|entry| entry.deadline_ms());
    let done = old_ms.is_some_and(|old_ms| conditions.allow(old_ms, deadline_ms))
        && cx.expire_at(key, deadline_ms);
    cx.out.flag(done);
    Ok(())
}

fn persist(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let done = cx.persist(args[1]);
    cx.out.flag(done);
    Ok(())
}

fn ttl(cx: &mut Context<'_>, args: Args<'_>, form: TimeForm) -> Outcome {
    let now_ms = cx.now_ms();
    cx.out.int(match cx.keyspace.peek(args[1]).map(|entry| entry.deadline_ms()) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline_ms)) => form.amount(deadline_ms, now_ms) as i64,
    });
    Ok(())
}

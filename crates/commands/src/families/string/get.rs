//! Reading whole strings.

use crate::prelude::*;
use crate::text::TimeForm;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("get", 2, get).reads(Keys::READ).fast().flags(Flags::BRIEF).doc("key", "Returns a string."),
    Command::new("mget", -2, mget)
        .reads(&[Keys::range(1, -1, KeyUse::READ)])
        .fast()
        .spread(Spread::ByKey, Merge::Join).doc("key [key ...]", "Returns several strings."),
    Command::new("getdel", 2, getdel)
        .writes(Keys::POP)
        .fast()
        .doc("key", "Returns a string and deletes its key."),
    Command::new("getex", -2, getex).writes(Keys::EXCHANGE).fast().doc(
        "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST]",
        "Returns a string and changes its deadline.",
    ),
    Command::new("strlen", 2, strlen)
        .reads(Keys::INSPECT)
        .fast()
        .doc("key", "Returns the length of a string."),
    Command::new("digest", 2, digest).reads(Keys::READ).fast().doc("key", "Returns a string's hash, for IFDEQ and IFDNE."),
];

fn get(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.reply_string(args[1]).map(drop)
}

fn mget(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.array(args.len() - 1);
    for key in &args[1..] {
        if cx.reply_string(key).is_err() {
            cx.out.null();
        }
    }
    Ok(())
}

fn getdel(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    if cx.reply_string(args[1])? {
        cx.keyspace.remove(args[1], Event::DEL);
    }
    Ok(())
}

fn getex(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (key, mut words) = (args[1], Words(&args[2..]));
    let (mut time, mut persist) = (None, false);
    while let Some(keyword) = words.keyword() {
        match TimeForm::named(&keyword) {
            Some(form) if !persist && time.is_none_or(|(earlier, _)| earlier == form) => {
                time = Some((form, words.value()?));
            }
            None if *keyword == *b"PERSIST" && time.is_none() => persist = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let deadline_ms = time.map(|(form, amount)| form.deadline_ms(cx, amount)).transpose()?;
    if cx.reply_string(key)? {
        match deadline_ms {
            Some(deadline_ms) => cx.expire_at(key, deadline_ms),
            None => persist && cx.persist(key),
        };
    }
    Ok(())
}

fn strlen(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(cx.keyspace.string(args[1])?.map_or(0, |text| text.bytes().len()));
    Ok(())
}

/// Clients compute it too, so it must be Redis's: XXH3, in 16 hexadecimal digits.
pub(super) fn digest_of(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}

fn digest(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.bulk_or_null(cx.keyspace.string(args[1])?.map(|text| digest_of(text.bytes())));
    Ok(())
}

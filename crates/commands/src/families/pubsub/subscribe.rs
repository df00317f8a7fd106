//! Starting and ending subscriptions.

use crate::engine::Audience::{self, Channel, Pattern, ShardChannel};
use crate::prelude::*;

const FLAGS: Flags = Flags::SUBSCRIPTION.union(Flags::NOSCRIPT);
const SHARD_CHANNELS: &[Keys] = &[Keys::range(1, -1, KeyUse::NOT_KEY)];

pub(super) const COMMANDS: &[Command] = &[
    Command::new("subscribe", -2, |cx, args| subscribe(cx, args, Channel))
        .flags(FLAGS)
        .doc("channel [channel ...]", "Listens to channels."),
    Command::new("psubscribe", -2, |cx, args| subscribe(cx, args, Pattern))
        .flags(FLAGS)
        .doc("pattern [pattern ...]", "Listens to the channels that match patterns."),
    Command::new("ssubscribe", -2, |cx, args| subscribe(cx, args, ShardChannel))
        .flags(FLAGS)
        .keys(SHARD_CHANNELS)
        .doc("shardchannel [shardchannel ...]", "Listens to shard channels."),
    Command::new("unsubscribe", -1, |cx, args| unsubscribe(cx, args, Channel))
        .flags(FLAGS)
        .doc("[channel [channel ...]]", "Stops listening to some channels, or to all."),
    Command::new("punsubscribe", -1, |cx, args| unsubscribe(cx, args, Pattern))
        .flags(FLAGS)
        .doc("[pattern [pattern ...]]", "Stops listening to some patterns, or to all."),
    Command::new("sunsubscribe", -1, |cx, args| unsubscribe(cx, args, ShardChannel))
        .flags(FLAGS)
        .keys(SHARD_CHANNELS)
        .doc(
            "[shardchannel [shardchannel ...]]",
            "Stops listening to some shard channels, or all.",
        ),
];

fn subscribe(cx: &mut Context<'_>, args: Args<'_>, audience: Audience) -> Outcome {
    if cx.is_nested && audience == ShardChannel {
        return Err(Error::new("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client"));
    }
    for name in &args[1..] {
        cx.session.subscribe(cx.server, audience, name);
        confirm(cx, audience, Some(name));
    }
    Ok(())
}

fn unsubscribe(cx: &mut Context<'_>, args: Args<'_>, audience: Audience) -> Outcome {
    let names: Vec<Box<[u8]>> = match &args[1..] {
        [] => cx.session.subscriptions.names(audience).iter().cloned().collect(),
        names => names.iter().map(|&name| name.into()).collect(),
    };
    if names.is_empty() {
        confirm(cx, audience, None);
    }
    for name in names {
        cx.session.unsubscribe(cx.server, audience, &name);
        // After the confirmation, a client would take a message for a reply.
        cx.collect_mail();
        confirm(cx, audience, Some(&name));
    }
    Ok(())
}

fn confirm(cx: &mut Context<'_>, audience: Audience, name: Option<&[u8]>) {
    let count = |audience| cx.session.subscriptions.names(audience).len();
    cx.out.push(3);
    cx.out.bulk(cx.command.name);
    cx.out.bulk_or_null(name);
    cx.out.count(match audience {
        Channel | Pattern => count(Channel) + count(Pattern),
        ShardChannel => count(ShardChannel),
    });
}

//! Publishing, and asking who listens.

use crate::engine::Audience::{self, Channel, Pattern, ShardChannel};
use crate::prelude::*;

const PUBLISHES: Flags = Flags::PUBSUB.union(Flags::MAY_WRITE).union(Flags::FAST);

pub(super) const COMMANDS: &[Command] = &[
    Command::new("publish", 3, publish).flags(PUBLISHES).doc(
        "channel message",
        "Sends a message to the whole cluster, and counts its receivers on this node.",
    ),
    Command::new("spublish", 3, spublish)
        .flags(PUBLISHES)
        .keys(&[Keys::at(1, KeyUse::NOT_KEY)])
        .doc("shardchannel message", "Sends a message to a shard channel."),
    Command::container("pubsub", "Tells of this node's subscriptions."),
    Command::new("pubsub|channels", -2, |cx, args| channels(cx, args, Channel))
        .flags(Flags::PUBSUB)
        .doc("[pattern]", "Lists the channels that have subscribers."),
    Command::new("pubsub|shardchannels", -2, |cx, args| channels(cx, args, ShardChannel))
        .flags(Flags::PUBSUB)
        .doc("[pattern]", "Lists the shard channels that have subscribers."),
    Command::new("pubsub|numsub", -2, |cx, args| numsub(cx, args, Channel))
        .flags(Flags::PUBSUB)
        .doc("[channel [channel ...]]", "Counts the subscribers of channels."),
    Command::new("pubsub|shardnumsub", -2, |cx, args| numsub(cx, args, ShardChannel))
        .flags(Flags::PUBSUB)
        .doc("[shardchannel [shardchannel ...]]", "Counts the subscribers of shard channels."),
    Command::new("pubsub|numpat", 2, numpat)
        .flags(Flags::PUBSUB)
        .doc("", "Counts the patterns that have subscribers."),
];

fn publish(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(cx.server.observers.channels.publish(args[1], args[2]));
    if cx.topology.peers.len() > 1 {
        cx.server.host.relay(args[1], args[2]);
    }
    Ok(())
}

fn spublish(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(cx.server.observers.channels.publish_to_shard(args[1], args[2]));
    Ok(())
}

fn channels(cx: &mut Context<'_>, args: Args<'_>, audience: Audience) -> Outcome {
    let pattern = text::optional(&args[2..]).map_err(|_| {
        let before = "ERR unknown subcommand or wrong number of arguments for '";
        Error::quoting(before, args[1], "'. Try PUBSUB HELP.")
    })?;
    let (start, mut count) = (cx.out.mark(), 0);
    cx.server.observers.channels.each_name(audience, |name| {
        if pattern.is_none_or(|pattern| text::matches_channel(pattern, name)) {
            cx.out.bulk(name);
            count += 1;
        }
    });
    cx.out.insert(start, |out| out.array(count));
    Ok(())
}

fn numsub(cx: &mut Context<'_>, args: Args<'_>, audience: Audience) -> Outcome {
    cx.out.array(2 * args[2..].len());
    for name in &args[2..] {
        cx.out.bulk(name);
        cx.out.count(cx.server.observers.channels.subscribers(audience, name));
    }
    Ok(())
}

fn numpat(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.count(cx.server.observers.channels.count(Pattern));
    Ok(())
}

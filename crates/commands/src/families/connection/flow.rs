//! Holding clients back, letting them go on, muting them and starting them afresh.

use hotslot_resp::Protocol;

use crate::engine::Modes;
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("reset", 1, reset)
        .flags(super::handshake::LEAVES)
        .doc("", "Makes the connection as it was when new."),
    Command::new("monitor", 1, monitor).admin().doc("", "Shows the commands that the node runs."),
    Command::new("client|reply", 3, reply)
        .flags(Flags::NOSCRIPT.union(Flags::NO_MULTI))
        .doc("<ON | OFF | SKIP>", "Turns replies on or off, or drops the next one."),
    // It takes every shard, so that no write is still under way when it answers.
    Command::new("client|pause", -3, pause)
        .admin()
        .scope(Scope::Node)
        .doc("timeout [WRITE | ALL]", "Holds writes, or all commands, back for some milliseconds."),
    Command::new("client|unpause", 2, unpause).admin().doc("", "Ends a pause."),
    Command::new("client|unblock", -3, unblock)
        .admin()
        .doc("client-id [TIMEOUT | ERROR]", "Ends the wait of a blocked client."),
];

fn reset(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.session.leave_all_modes(cx.server);
    cx.collect_mail();
    cx.select(0);
    cx.session.is_authenticated = cx.settings.requirepass.is_none();
    let client = &cx.session.client;
    client.name.lock().clear();
    [&client.is_resp3, &client.no_touch, &client.no_evict].iter().for_each(|flag| flag.set(0));
    cx.keyspace.touches = true;
    cx.out.protocol = Protocol::Resp2;
    cx.out.simple("RESET");
    Ok(())
}

fn monitor(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    if cx.is_nested {
        return Err(Error::new("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    cx.server.observers.monitors.set(&cx.session.client, true);
    cx.out.ok();
    Ok(())
}

fn reply(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let activity = &cx.session.client.activity;
    match &*upper(args[2]) {
        b"ON" => {
            activity.set(Modes::MUTED, false);
            cx.out.ok();
        }
        b"OFF" => activity.set(Modes::REPLY_OFF, true),
        b"SKIP" => activity.set(Modes::SKIP_NEXT_REPLY, true),
        _ => return Err(Error::SYNTAX),
    }
    Ok(())
}

/// The word after a subcommand's one argument. As in Valkey, several count as none.
fn option<'a>(args: Args<'a>) -> Option<&'a [u8]> {
    text::optional(&args[3..]).unwrap_or_default()
}

fn pause(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let holds_all = match option(args).map(upper).as_deref() {
        None | Some(b"ALL") => true,
        Some(b"WRITE") => false,
        Some(_) => return Err(Error::new("ERR CLIENT PAUSE mode must be WRITE or ALL")),
    };
    let timeout_ms = text::whole_timeout_ms(cx, args[2])?.unwrap_or(0);
    cx.server.pause.extend(cx.now_ms() + timeout_ms, holds_all);
    cx.out.ok();
    Ok(())
}

fn unpause(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.server.unpause();
    cx.out.ok();
    Ok(())
}

fn unblock(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let error = match option(args).map(upper).as_deref() {
        None | Some(b"TIMEOUT") => None,
        Some(b"ERROR") => Some(Error::new("UNBLOCKED client unblocked via CLIENT UNBLOCK")),
        Some(_) => return Err(Error::new("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")),
    };
    let id = text::int(args[2])? as u64;
    let waiter = cx.server.clients.get(&id).and_then(|it| it.activity.waiter.lock().clone());
    cx.out.flag(waiter.is_some_and(|waiter| waiter.give_up(cx.server, error.as_ref())));
    Ok(())
}

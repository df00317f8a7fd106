//! The way of a request from a client that is in some mode, such as a transaction or a subscription.

use super::activity::Modes;
use super::batch::Call;
use super::dispatch::{
    Needs, Stop, conclude, ensure_room, perform, prepare, ready_keys, route, vet, wait_out_pause,
};
use super::{Context, Wait};
use crate::error::{Error, Outcome};
use crate::table::{Command, Flags};

#[inline(never)]
pub(super) fn dispatch<'a>(cx: &mut Context<'a>, call: Call<'a>) -> Result<(), Wait> {
    let activity = &cx.session.client.activity;
    if activity.modes().contains(Modes::SKIP_NEXT_REPLY) {
        activity.set(Modes::SKIP_NEXT_REPLY, false);
        activity.set(Modes::SKIP_THIS_REPLY, true);
    }
    cx.session.client.collect_mail(cx.out);
    let mark = cx.out.mark();
    let outcome = attempt(cx, call);
    conclude(cx, &call, outcome)?;

    let activity = &cx.session.client.activity;
    let (flags, name) = call.command.map_or((Flags::empty(), ""), |it| (it.flags, it.name));
    // The confirmations of subscriptions count as messages, not as replies.
    if activity.modes().intersects(Modes::MUTED) && !flags.contains(Flags::SUBSCRIPTION) {
        cx.out.truncate(mark);
    }
    activity.set(Modes::SKIP_THIS_REPLY, false);
    if !activity.modes().contains(Modes::MULTI) && !name.starts_with("client|") {
        activity.set(Modes::CACHING, false);
    }
    Ok(())
}

fn attempt<'a>(cx: &mut Context<'a>, call: Call<'a>) -> Result<(), Stop> {
    let command = vet(cx, &call)?;
    if cx.session.transaction.is_some() && command.flags.contains(Flags::NO_MULTI) {
        let text = format!("ERR Command '{}' not allowed inside a transaction", command.name);
        return Err(Error::from(text).into());
    }
    route(cx, command, &call)?;
    check_allowed(cx, command)?;
    let needs = match &cx.session.transaction {
        Some(_) if command.name == "exec" => {
            let needs = needs_of_exec(cx)?;
            make_room_for_scripts(cx, needs)?;
            needs
        }
        Some(_) if !command.flags.contains(Flags::UNQUEUED) => {
            ensure_room(cx, command.flags, call.bytes)?;
            wait_out_pause(cx, command.flags)?;
            return Ok(cx.enqueue(command, &call)?);
        }
        _ => cx.needs(command, &call),
    };
    prepare(cx, needs)?;
    ready_keys(cx, command, &call)?;
    perform(cx, command, call, needs.flags);
    Ok(())
}

fn check_allowed(cx: &Context<'_>, command: &Command) -> Outcome {
    let (modes, Command { name, flags, .. }) = (cx.session.client.activity.modes(), command);
    if cx.only_listens() && !flags.contains(Flags::WHILE_SUBSCRIBED) {
        Err(Error::from(format!(
            "ERR Can't execute '{name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / \
             RESET are allowed in this context"
        )))
    } else if modes.contains(Modes::MONITOR)
        && flags.intersects(Flags::READONLY | Flags::WRITE | Flags::MAY_WRITE)
    {
        Err(Error::new("ERR Replica can't interact with the keyspace"))
    } else {
        Ok(())
    }
}

/// EXEC needs all that its commands do, and the shards of the watched keys.
fn needs_of_exec(cx: &mut Context<'_>) -> Outcome<Needs> {
    let Some(transaction) = &cx.session.transaction else { return Err(Error::SYNTAX) };
    cx.topology.route(cx.session.client.port, transaction.slots.iter().copied())?;
    let watched = cx.session.watched.as_ref().map(|watched| watched.shards).unwrap_or_default();
    Ok(Needs { shards: transaction.needs.shards | watched, ..transaction.needs })
}

/// Nothing can be evicted inside a transaction, so all its scripts go by the room at its start.
fn make_room_for_scripts(cx: &mut Context<'_>, needs: Needs) -> Result<(), Stop> {
    if needs.flags.contains(Flags::MAY_WRITE) {
        cx.session.had_room_at_exec = match ensure_room(cx, needs.flags | Flags::DENYOOM, 0) {
            Ok(()) => true,
            Err(Stop::Refused(_)) => false,
            Err(wait) => return Err(wait),
        };
    }
    Ok(())
}

/// A refusal spoils the transaction, and that of EXEC ends it. Returns the error to answer with.
#[cold]
pub(super) fn abort(cx: &mut Context<'_>, command: Option<&Command>, error: Error) -> Error {
    if command.is_none_or(|command| command.name != "exec") {
        cx.session.transaction.iter_mut().for_each(|transaction| transaction.abort());
        return error;
    }
    cx.session.end_transaction(cx.server);
    let text = error.text();
    // Cluster clients act on these.
    if [b"MOVED".as_slice(), b"CROSSSLOT", b"CLUSTERDOWN"].iter().any(|code| text.starts_with(code))
    {
        return error;
    }
    let reason = text.strip_prefix(b"ERR ").unwrap_or(text);
    Error::quoting("EXECABORT Transaction discarded because of: ", reason, "")
}

impl Context<'_> {
    /// Whether the client is subscribed in RESP2, where it cannot tell a reply from a message.
    pub fn only_listens(&self) -> bool {
        !self.out.is_resp3() && self.session.client.activity.modes().contains(Modes::SUBSCRIBED)
    }
}

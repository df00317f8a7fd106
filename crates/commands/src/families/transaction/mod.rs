//! Transactions. The engine queues their commands, and takes the shards of them all for EXEC.

#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family =
    Family { group: "transactions", acl: Acl::TRANSACTION, commands: &[COMMANDS] };

const QUICK: Flags = Flags::NOSCRIPT.union(Flags::ALLOW_BUSY).union(Flags::FAST);
const OPENS: Flags = QUICK.union(Flags::NO_MULTI);
const ENDS: Flags = Flags::NOSCRIPT.union(Flags::UNQUEUED);

const COMMANDS: &[Command] = &[
    Command::new("multi", 1, multi).flags(OPENS).doc("", "Starts a transaction."),
    Command::new("exec", 1, exec).flags(ENDS).doc("", "Runs the transaction's commands as one."),
    Command::new("discard", 1, discard).flags(ENDS.union(QUICK)).doc("", "Drops the transaction."),
    Command::new("watch", -2, watch)
        .keys(&[Keys::range(1, -1, KeyUse::INSPECT)])
        .flags(OPENS)
        .doc("key [key ...]", "Lets the next transaction run only if these keys do not change."),
    Command::new("unwatch", 1, unwatch).flags(QUICK).doc("", "Ends all watches."),
];

fn multi(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.session.begin();
    cx.out.ok();
    Ok(())
}

fn exec(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let outcome = commit(cx);
    if cx.server.observers.monitors.any() {
        cx.show_monitors(cx.command, args, false);
    }
    outcome
}

fn commit(cx: &mut Context<'_>) -> Outcome {
    let transaction = cx.session.transaction.take().ok_or(Error::new("ERR EXEC without MULTI"))?;
    let is_watch_broken = cx.is_watch_broken();
    cx.session.end_transaction(cx.server);
    if transaction.is_aborted {
        Err(Error::new("EXECABORT Transaction discarded because of previous errors."))
    } else if is_watch_broken {
        cx.out.null_array();
        Ok(())
    } else {
        cx.run_transaction(&transaction)
    }
}

fn discard(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.session.transaction.as_ref().ok_or(Error::new("ERR DISCARD without MULTI"))?;
    cx.session.end_transaction(cx.server);
    cx.out.ok();
    Ok(())
}

fn watch(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    args[1..].iter().for_each(|key| cx.watch(key));
    cx.out.ok();
    Ok(())
}

fn unwatch(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.session.unwatch(cx.server);
    cx.out.ok();
    Ok(())
}

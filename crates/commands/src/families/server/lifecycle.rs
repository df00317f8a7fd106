//! The node's clock, its role, and its end.

use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("time", 1, time)
        .fast()
        .doc("", "Returns the Unix time in seconds and microseconds."),
    Command::new("role", 1, role)
        .fast()
        .flags(Flags::NOSCRIPT)
        .acl(Acl::ADMIN.union(Acl::DANGEROUS))
        .doc("", "Says that this node is a primary without replicas."),
    Command::new("shutdown", -1, shutdown)
        .admin()
        .flags(Flags::ALLOW_BUSY.union(Flags::NO_MULTI))
        .doc("[NOSAVE] [NOW] [FORCE]", "Stops the node."),
];

fn time(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let now = cx.server.host.now();
    cx.out.array(2);
    cx.out.bulk_int(now.as_secs());
    cx.out.bulk_int(now.subsec_micros());
    Ok(())
}

fn role(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.array(3);
    cx.out.bulk("master");
    cx.out.int(0);
    cx.out.array(0);
    Ok(())
}

fn shutdown(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    for option in &args[1..] {
        match &*upper(option) {
            b"NOSAVE" | b"NOW" | b"FORCE" => {}
            b"SAVE" => return Err(Error::new("ERR hotslot cannot save; use SHUTDOWN NOSAVE")),
            b"ABORT" => return Err(Error::new("ERR No shutdown in progress.")),
            _ => return Err(Error::SYNTAX),
        }
    }
    if cx.is_nested {
        return Err(Error::new("ERR Command not allowed inside a transaction"));
    }
    cx.server.host.shut_down();
    // Clients take the closed connection as the answer.
    cx.session.is_closing = true;
    Ok(())
}

//! The node's clock, its role, its make, and its end.

use crate::families::connection::REDIS_VERSION;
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
    Command::new("lolwut", -1, lolwut)
        .reads(&[])
        .fast()
        .doc("[VERSION version]", "Names the server and its version."),
    Command::container("module", "Shows that no module is loaded."),
    Command::new("module|list", 2, modules)
        .admin()
        .doc("", "Returns no modules, since none can be loaded."),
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

fn lolwut(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    if let [_, keyword, version, ..] = args
        && *upper(keyword) == *b"VERSION"
    {
        text::int(version)?;
    }
    let version = env!("CARGO_PKG_VERSION");
    cx.out
        .verbatim(b"txt", format!("hotslot {version}, answering as Redis ver. {REDIS_VERSION}\n"));
    Ok(())
}

fn modules(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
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

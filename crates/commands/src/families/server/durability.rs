//! WAIT and WAITAOF. With no replica and no file, to ask for a copy is to wait out the timeout.

use crate::engine::Block;
use crate::prelude::*;
use crate::table::Handler;

pub(super) const COMMANDS: &[Command] = &[
    waiting("wait", 3, wait).doc("numreplicas timeout", "Waits for replicas, and counts them."),
    waiting("waitaof", 4, waitaof).doc(
        "numlocal numreplicas timeout",
        "Waits for append-only files, and counts those here and on replicas.",
    ),
];

const fn waiting(name: &'static str, arity: i32, run: Handler) -> Command {
    let command = Command::new(name, arity, run).flags(Flags::BLOCKING).acl(Acl::CONNECTION);
    command.spread(Spread::Primaries, Merge::Min)
}

fn wait(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let wants_replicas = text::int(args[1])? > 0;
    let timeout_ms = text::whole_timeout_ms(cx, args[2])?;
    answer_after(cx, wants_replicas, timeout_ms, |out| out.int(0))
}

fn waitaof(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let wants_local = text::int_in(args[1], 0..=1)? > 0;
    let wants_replicas = text::non_negative(args[2])? > 0;
    let timeout_ms = text::whole_timeout_ms(cx, args[3])?;
    if wants_local {
        return Err(Error::new(
            "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
        ));
    }
    answer_after(cx, wants_replicas, timeout_ms, |out| {
        out.array(2);
        out.int(0);
        out.int(0);
    })
}

fn answer_after(
    cx: &mut Context<'_>,
    must_wait: bool,
    timeout_ms: Option<u64>,
    answer: fn(&mut Reply),
) -> Outcome {
    if must_wait {
        let block =
            Block { keys: &[], kind: Kind::String, needs_keys: false, timeout_ms, retry: None };
        return cx.block_or(block, answer);
    }
    answer(cx.out);
    Ok(())
}

//! EVAL, EVALSHA and SCRIPT.

use hotslot_lua::sha1_hex;

use super::cache::{Digest, parse_digest};
use super::interpreter::{Interpreter, current, with_interpreter};
use super::run::Invocation;
use super::slow::{self, Species};
use super::{Source, command, is_flush_mode, runner};
use crate::prelude::*;

const BY_TEXT: &str = "script numkeys [key [key ...]] [arg [arg ...]]";
const BY_DIGEST: &str = "sha1 numkeys [key [key ...]] [arg [arg ...]]";

pub(super) const COMMANDS: &[Command] = &[
    runner("eval", eval, true).doc(BY_TEXT, "Runs a Lua script."),
    runner("eval_ro", eval, false).doc(BY_TEXT, "Runs a Lua script that may not write."),
    runner("evalsha", evalsha, true).doc(BY_DIGEST, "Runs a cached script."),
    runner("evalsha_ro", evalsha, false).doc(BY_DIGEST, "Runs a cached script that may not write."),
    Command::container("script", "Manages cached and running scripts."),
    command("script|load", 3, load)
        .spread(Spread::Nodes, Merge::AllOk)
        .doc("script", "Caches a script, and returns its SHA-1."),
    command("script|exists", -3, exists)
        .spread(Spread::Primaries, Merge::And)
        .doc("sha1 [sha1 ...]", "Tells which scripts are cached."),
    command("script|show", 3, show).doc("sha1", "Returns the text of a cached script."),
    command("script|flush", -2, flush)
        .spread(Spread::Nodes, Merge::AllOk)
        .doc("[ASYNC | SYNC]", "Empties the cache of scripts."),
    command("script|kill", 2, |cx, _| slow::kill(cx, Species::Script))
        .flags(Flags::ALLOW_BUSY)
        .spread(Spread::Primaries, Merge::AnyOk)
        .doc("", "Stops a running script that has not written."),
];

const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script.");

fn eval(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    run_script(cx, args, sha1_hex(args[1]), Some(args[1]))
}

fn evalsha(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    run_script(cx, args, parse_digest(args[1]).ok_or(NO_SCRIPT)?, None)
}

fn run_script(
    cx: &mut Context<'_>,
    args: Args<'_>,
    digest: Digest,
    text: Option<&[u8]>,
) -> Outcome {
    let invocation = Invocation::new(Species::Script, args, text::int(args[2])?)?;
    with_interpreter(cx, |cx, lua| {
        let code = match current(&lua.scripts, &digest) {
            Some(code) => code,
            None => {
                compile(cx, lua, digest, text)?;
                &lua.scripts[&digest]
            }
        };
        invocation.run(cx, &mut lua.vm, &mut lua.replies, code)
    })
}

/// Compiles the script with `digest`, and caches `text` for it if the node does not have it.
#[cold]
fn compile(
    cx: &Context<'_>,
    lua: &mut Interpreter,
    digest: Digest,
    text: Option<&[u8]>,
) -> Outcome {
    let scripting = &cx.server.scripting;
    if let Some(source) = scripting.script(&digest) {
        return lua.add_script(digest, &source.text, || source.clone());
    }
    let text = text.ok_or(NO_SCRIPT)?;
    let source = Source::new(text)?;
    lua.add_script(digest, text, || scripting.add_script(digest, source))
}

fn load(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let digest = sha1_hex(args[2]);
    if cx.server.scripting.script(&digest).is_none() {
        with_interpreter(cx, |cx, lua| compile(cx, lua, digest, Some(args[2])))?;
    }
    cx.server.scripting.keep_script(&digest);
    cx.out.bulk(digest);
    Ok(())
}

fn exists(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.array(args.len() - 2);
    for digest in &args[2..] {
        cx.out.flag(
            parse_digest(digest).and_then(|digest| cx.server.scripting.script(&digest)).is_some(),
        );
    }
    Ok(())
}

fn show(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let source = parse_digest(args[2]).and_then(|digest| cx.server.scripting.script(&digest));
    cx.out.bulk(&source.ok_or(NO_SCRIPT)?.text);
    Ok(())
}

fn flush(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    if !is_flush_mode(&args[2..]) {
        return Err(Error::new("ERR SCRIPT FLUSH only support SYNC|ASYNC option"));
    }
    cx.server.scripting.flush_scripts();
    cx.out.ok();
    Ok(())
}

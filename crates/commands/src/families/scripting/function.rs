//! FCALL and FUNCTION.

use std::sync::Arc;

use smallvec::SmallVec;

use super::interpreter::{current, with_interpreter};
use super::libraries::{Existing, Libraries, Library};
use super::run::Invocation;
use super::slow::{self, Species};
use super::{MAX_TOTAL_WEIGHT, command, is_flush_mode, runner};
use crate::prelude::*;

const CALL: &str = "function numkeys [key [key ...]] [arg [arg ...]]";

pub(super) const COMMANDS: &[Command] = &[
    runner("fcall", fcall, true).doc(CALL, "Calls a function of a library."),
    runner("fcall_ro", fcall, false).doc(CALL, "Calls a function that is declared not to write."),
    Command::container("function", "Manages libraries of functions."),
    command("function|load", -3, load)
        .grows(&[])
        .flags(Flags::PAUSES)
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("[REPLACE] function-code", "Adds a library."),
    command("function|restore", -3, restore)
        .grows(&[])
        .flags(Flags::PAUSES)
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("serialized-value [FLUSH | APPEND | REPLACE]", "Adds the libraries of a dump."),
    command("function|dump", 2, dump).doc("", "Returns all libraries, for FUNCTION RESTORE."),
    command("function|delete", 3, delete)
        .writes(&[])
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("library-name", "Removes a library."),
    command("function|flush", -2, flush)
        .writes(&[])
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("[ASYNC | SYNC]", "Removes all libraries."),
    command("function|list", -2, list)
        .doc("[LIBRARYNAME library-name-pattern] [WITHCODE]", "Describes the libraries."),
    command("function|stats", 2, stats)
        .flags(Flags::ALLOW_BUSY)
        .spread(Spread::Primaries, Merge::Special)
        .doc("", "Shows the running function, and counts the others."),
    command("function|kill", 2, |cx, _| slow::kill(cx, Species::Function))
        .flags(Flags::ALLOW_BUSY)
        .spread(Spread::Primaries, Merge::AnyOk)
        .doc("", "Stops a running function that has not written."),
];

const ENGINE: &str = "LUA";

fn fcall(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    const NOT_FOUND: Error = Error::new("ERR Function not found");
    let mut name = SmallVec::<[u8; 64]>::from_slice(args[1]);
    name.make_ascii_lowercase();
    with_interpreter(cx, |cx, lua| {
        let code = match current(&lua.functions, &*name) {
            Some(code) => code,
            None => {
                lua.add_library(&cx.server.scripting.library_with(&name).ok_or(NOT_FOUND)?)?;
                lua.functions.get(&*name).ok_or(NOT_FOUND)?
            }
        };
        let key_count =
            text::int(args[2]).or(Err(Error::new("ERR Bad number of keys provided")))?;
        Invocation::new(Species::Function, args, key_count)?.run(
            cx,
            &mut lua.vm,
            &mut lua.replies,
            code,
        )
    })
}

fn load(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (options, text) = (&args[2..args.len() - 1], args[args.len() - 1]);
    if let Some(unknown) = options.iter().find(|option| !option.eq_ignore_ascii_case(b"REPLACE")) {
        return Err(Error::quoting("ERR Unknown option given: ", unknown, ""));
    }
    let name = hotslot_lua::library_name(text)?;
    let existing = if options.is_empty() {
        cx.server.scripting.check_library_is_new(&name)?;
        Existing::Keep
    } else {
        Existing::Replace
    };
    add(cx, &[text], existing)?;
    cx.out.bulk(name);
    Ok(())
}

fn restore(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    check_at_most(args, 4)?;
    let existing = match args.get(3).map(|policy| upper(policy)).as_deref() {
        None | Some(b"APPEND") => Existing::Keep,
        Some(b"REPLACE") => Existing::Replace,
        Some(b"FLUSH") => Existing::Flush,
        Some(_) => {
            return Err(Error::new(
                "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
            ));
        }
    };
    let texts = hotslot_rdb::restore_libraries(args[2], MAX_TOTAL_WEIGHT).map_err(|error| {
        Error::new(match error {
            hotslot_rdb::Error::VersionOrChecksum => {
                "ERR DUMP payload version or checksum are wrong"
            }
            hotslot_rdb::Error::UnsupportedType(_) => "ERR given type is not a function",
            _ => "ERR can not read the payload's libraries",
        })
    })?;
    add(cx, &texts, existing)?;
    cx.out.ok();
    Ok(())
}

fn add(cx: &mut Context<'_>, texts: &[impl AsRef<[u8]>], existing: Existing) -> Outcome {
    let mut added = Libraries::default();
    for (index, text) in texts.iter().enumerate() {
        if index > 0 {
            cx.pause();
        }
        added
            .insert(Arc::new(with_interpreter(cx, |_, lua| lua.inspect_library(text.as_ref()))?))?;
    }
    cx.server.scripting.add_libraries(added, existing)
}

fn check_at_most(args: Args<'_>, most: usize) -> Outcome {
    const BEFORE: &str = "ERR unknown subcommand or wrong number of arguments for '";
    if args.len() <= most {
        Ok(())
    } else {
        Err(Error::quoting(BEFORE, args[1], "'. Try FUNCTION HELP."))
    }
}

fn dump(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let libraries = cx.server.scripting.libraries();
    cx.out.bulk(hotslot_rdb::dump_libraries(libraries.iter().map(|library| &*library.source.text)));
    Ok(())
}

fn delete(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    if !cx.server.scripting.delete_library(args[2])? {
        return Err(Error::new("ERR Library not found"));
    }
    cx.out.ok();
    Ok(())
}

fn flush(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    check_at_most(args, 3)?;
    if !is_flush_mode(&args[2..]) {
        return Err(Error::new("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"));
    }
    cx.server.scripting.add_libraries(Libraries::default(), Existing::Flush)?;
    cx.out.ok();
    Ok(())
}

fn list(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (mut words, mut pattern, mut with_code) = (Words(&args[2..]), None, false);
    while let Some(word) = words.next() {
        match &*upper(word) {
            b"WITHCODE" if !with_code => with_code = true,
            b"LIBRARYNAME" if pattern.is_none() => {
                pattern = Some(
                    words.next().ok_or(Error::new("ERR library name argument was not given"))?,
                );
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", word, "")),
        }
    }
    let mut libraries = cx.server.scripting.libraries();
    libraries.retain(|library| {
        pattern.is_none_or(|pattern| text::matches_any_case(pattern, library.name.as_bytes()))
    });
    cx.out.array(libraries.len());
    libraries.iter().for_each(|library| describe(cx.out, library, with_code));
    Ok(())
}

fn describe(out: &mut Reply, library: &Library, with_code: bool) {
    out.map(3 + usize::from(with_code));
    for text in ["library_name", &library.name, "engine", ENGINE, "functions"] {
        out.bulk(text);
    }
    out.array(library.functions.len());
    for function in &library.functions {
        out.map(3);
        out.bulk("name");
        out.bulk(&function.name);
        out.bulk("description");
        out.bulk_or_null(function.description.as_ref());
        out.bulk("flags");
        out.set(function.flags.names().count());
        function.flags.names().for_each(|flag| out.simple(flag));
    }
    if with_code {
        out.bulk("library_code");
        out.bulk(&library.source.text);
    }
}

fn stats(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let (scripting, out) = (&cx.server.scripting, &mut *cx.out);
    if let Some(species @ Species::Script) = scripting.slow.busy_species() {
        return Err(species.busy_error());
    }
    out.map(2);
    out.bulk("running_script");
    match scripting.slow.oldest(Species::Function) {
        None => out.null(),
        Some(running) => {
            out.map(3);
            out.bulk("name");
            out.bulk(&running.request[1]);
            out.bulk("command");
            out.bulks(&running.request);
            out.bulk("duration_ms");
            out.count(running.started.elapsed().as_millis() as usize);
        }
    }
    let libraries = scripting.libraries();
    out.bulk("engines");
    out.map(1);
    out.bulk(ENGINE);
    out.map(2);
    out.bulk("libraries_count");
    out.count(libraries.len());
    out.bulk("functions_count");
    out.count(libraries.iter().map(|library| library.functions.len()).sum());
    Ok(())
}

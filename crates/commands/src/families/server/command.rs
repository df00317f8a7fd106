//! COMMAND: the table, from which cluster clients learn where a command's keys are.

use super::docs::write_docs;
use crate::prelude::*;
use crate::table::{Place, TABLE};

pub(super) const COMMANDS: &[Command] = &[
    about("command", -1, |cx, _| describe(cx, &[])).doc("", "Describes all commands."),
    about("command|info", -2, |cx, args| describe(cx, &args[2..]))
        .doc("[command-name [command-name ...]]", "Describes some commands, or all."),
    about("command|docs", -2, docs).doc(
        "[command-name [command-name ...]]",
        "Returns the syntax of some commands, or of all.",
    ),
    about("command|count", 2, count).doc("", "Counts the commands."),
    about("command|list", -2, list).doc(
        "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
        "Returns the names of the commands.",
    ),
    about("command|getkeys", -3, |cx, args| getkeys(cx, &args[2..], false))
        .doc("command [arg [arg ...]]", "Returns the keys of a request."),
    about("command|getkeysandflags", -3, |cx, args| getkeys(cx, &args[2..], true)).doc(
        "command [arg [arg ...]]",
        "Returns the keys of a request, and what it does with each.",
    ),
];

const fn about(name: &'static str, arity: i32, run: crate::table::Handler) -> Command {
    Command::new(name, arity, run).acl(Acl::CONNECTION)
}

/// The commands that `names` name, as `get` or `object|freq`. No names are all top-level commands.
fn named(names: Args<'_>) -> Vec<Option<&'static Command>> {
    if names.is_empty() {
        return TABLE
            .all()
            .iter()
            .filter(|command| !command.name.contains('|'))
            .map(Some)
            .collect();
    }
    let find = |name: &&[u8]| {
        let found = TABLE.find(&name.splitn(2, |&byte| byte == b'|').collect::<Vec<_>>());
        found.filter(|command| command.name.len() == name.len())
    };
    names.iter().map(find).collect()
}

fn count(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.count(named(&[]).len());
    Ok(())
}

fn list(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (filter, value) = match args[2..] {
        [] => (upper(b"PATTERN"), b"*".as_slice()),
        [by, filter, value] if *upper(by) == *b"FILTERBY" => (upper(filter), value),
        _ => return Err(Error::SYNTAX),
    };
    let category = Acl::named(value);
    let is_wanted: &dyn Fn(&&Command) -> bool = match &*filter {
        b"MODULE" => &|_| false,
        b"ACLCAT" => &|command| category.is_some_and(|category| command.acl.contains(category)),
        b"PATTERN" => &|command| text::matches_any_case(value, command.name.as_bytes()),
        _ => return Err(Error::SYNTAX),
    };
    let names: Vec<_> = TABLE.all().iter().filter(is_wanted).map(|command| command.name).collect();
    cx.out.bulks(names);
    Ok(())
}

fn docs(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    write_docs(cx.out, &named(&args[2..]).into_iter().flatten().collect::<Vec<_>>());
    Ok(())
}

fn getkeys(cx: &mut Context<'_>, request: Args<'_>, with_flags: bool) -> Outcome {
    let command = TABLE.find(request).ok_or(Error::new("ERR Invalid command specified"))?;
    if command.keys.iter().all(|keys| keys.usage.contains(KeyUse::NOT_KEY)) {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !command.accepts(request.len()) {
        return Err(Error::new("ERR Invalid number of arguments specified for command"));
    }
    let mut found = Vec::new();
    command.each_key(request, |key, keys| found.push((key, keys.usage)));
    let lacks_counted = |keys: &Keys| {
        matches!(keys.place, Place::Counted { .. }) && keys.positions(request).len() == 0
    };
    if (found.is_empty() || command.keys.iter().any(lacks_counted)) && command.scope != Scope::Open
    {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    cx.out.array(found.len());
    for (key, usage) in found {
        if with_flags {
            cx.out.array(2);
        }
        cx.out.bulk(key);
        if with_flags {
            write_usage(cx.out, usage);
        }
    }
    Ok(())
}

fn describe(cx: &mut Context<'_>, names: Args<'_>) -> Outcome {
    let commands = named(names);
    cx.out.array(commands.len());
    for command in commands {
        match command {
            Some(command) => write_command(cx.out, command),
            None => cx.out.null(),
        }
    }
    Ok(())
}

fn write_command(out: &mut Reply, command: &Command) {
    let (range, is_movable) = plain_range(command.keys);
    let flags = command.flags.intersection(Flags::SHOWN).iter_names();
    let flags = flags.map(|(name, _)| name).chain(is_movable.then_some("movablekeys"));
    out.array(10);
    out.bulk(command.name);
    out.int(command.arity.into());
    write_words(out, flags.map(str::to_lowercase));
    range.into_iter().for_each(|number| out.int(number as i64));
    write_words(out, command.acl.iter_names().map(|(name, _)| format!("@{}", name.to_lowercase())));
    let tips = command.spread.into_iter().flat_map(|(to, merge)| [Some(to.tip()), merge.tip()]);
    let tips: Vec<_> = tips.flatten().collect();
    out.set(tips.len());
    tips.iter().for_each(|tip| out.bulk(tip));
    out.set(command.keys.len());
    command.keys.iter().for_each(|keys| write_key_spec(out, keys));
    let subcommands: Vec<_> = TABLE.subcommands(command).collect();
    out.array(subcommands.len());
    subcommands.iter().for_each(|(_, subcommand)| write_command(out, subcommand));
}

/// The first key, last key and step that older clients go by, and whether there are other keys.
fn plain_range(keys: &[Keys]) -> ([isize; 3], bool) {
    let (mut range, mut is_movable) = ([0; 3], false);
    for keys in keys {
        match (keys.place, range) {
            (Place::Range { first, last, step }, [0, ..]) => {
                range = [first as isize, last, step as isize]
            }
            (Place::Range { first, last, step: 1 }, [_, end, 1]) if first as isize == end + 1 => {
                range[1] = last;
            }
            _ => is_movable = true,
        }
    }
    (range, is_movable)
}

fn write_words(out: &mut Reply, words: impl Iterator<Item = String>) {
    let words: Vec<_> = words.collect();
    out.set(words.len());
    words.iter().for_each(|word| out.simple(word));
}

/// The two-letter names stay in upper case.
fn write_usage(out: &mut Reply, usage: KeyUse) {
    let spell = |name: &str| if name.len() == 2 { name.to_owned() } else { name.to_lowercase() };
    write_words(out, usage.iter_names().map(|(name, _)| spell(name)));
}

fn write_key_spec(out: &mut Reply, keys: &Keys) {
    out.map(3);
    out.bulk("flags");
    write_usage(out, keys.usage);
    let mut write_part = |part: &str, kind: &str, spec: &[(&str, isize)]| {
        out.bulk(part);
        out.map(2);
        ["type", kind, "spec"].into_iter().for_each(|word| out.bulk(word));
        out.map(spec.len());
        for &(name, number) in spec {
            out.bulk(name);
            out.int(number as i64);
        }
    };
    match keys.place {
        Place::Range { first, last, step } => {
            let last = if last < 0 { last } else { last - first as isize };
            write_part("begin_search", "index", &[("index", first as isize)]);
            write_part(
                "find_keys",
                "range",
                &[("lastkey", last), ("keystep", step as isize), ("limit", 0)],
            );
        }
        Place::Counted { count_at, step } => {
            let spec = [("keynumidx", 0), ("firstkey", 1), ("keystep", step as isize)];
            write_part("begin_search", "index", &[("index", count_at as isize)]);
            write_part("find_keys", "keynum", &spec);
        }
        Place::Found(_) => {
            write_part("begin_search", "unknown", &[]);
            write_part("find_keys", "unknown", &[]);
        }
    }
}

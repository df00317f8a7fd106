//! COMMAND DOCS, from which `redis-cli` takes its hints. It is read off each command's syntax line.

use std::iter::Peekable;

use crate::prelude::*;
use crate::table::TABLE;

/// The names of arguments that are keys.
const KEY_NAMES: [&str; 7] = ["key", "newkey", "source", "destination", "destkey", "src", "dst"];

#[derive(Clone, Debug, Default, PartialEq)]
struct Argument<'a> {
    name: String,
    kind: &'static str,
    token: Option<&'a str>,
    is_optional: bool,
    is_multiple: bool,
    parts: Vec<Argument<'a>>,
}

pub(super) fn write_docs(out: &mut Reply, commands: &[&Command]) {
    out.map(commands.len());
    for command in commands {
        let arguments = parse(command.syntax);
        let subcommands: Vec<_> = TABLE.subcommands(command).map(|(_, it)| it).collect();
        out.bulk(command.name);
        out.map(2 + usize::from(!arguments.is_empty()) + usize::from(!subcommands.is_empty()));
        let group = if command.group == "sorted_set" { "sorted-set" } else { command.group };
        ["summary", command.summary, "group", group].into_iter().for_each(|word| out.bulk(word));
        write_arguments(out, &arguments);
        if !subcommands.is_empty() {
            out.bulk("subcommands");
            write_docs(out, &subcommands);
        }
    }
}

fn write_arguments(out: &mut Reply, arguments: &[Argument<'_>]) {
    if !arguments.is_empty() {
        out.bulk("arguments");
        out.array(arguments.len());
    }
    for Argument { name, kind, token, is_optional, is_multiple, parts } in arguments {
        let flags = [is_optional.then_some("optional"), is_multiple.then_some("multiple")];
        let flags: Vec<_> = flags.into_iter().flatten().collect();
        let extras = [token.is_some(), !flags.is_empty(), !parts.is_empty()];
        out.map(2 + extras.map(usize::from).iter().sum::<usize>());
        ["name", name, "type", kind].into_iter().for_each(|word| out.bulk(word));
        token.iter().flat_map(|token| ["token", token]).for_each(|word| out.bulk(word));
        if !flags.is_empty() {
            out.bulk("flags");
            out.set(flags.len());
            flags.iter().for_each(|flag| out.simple(flag));
        }
        write_arguments(out, parts);
    }
}

fn parse(syntax: &str) -> Vec<Argument<'_>> {
    let is_mark = |character| "[]<>|".contains(character);
    let pieces = syntax.split(' ').flat_map(|word| word.split_inclusive(is_mark));
    let words = pieces
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.find(is_mark).unwrap_or(0))));
    match group(&mut words.filter(|word| !word.is_empty()).peekable()) {
        Argument { kind: "block", parts, is_optional: false, is_multiple: false, .. } => parts,
        only => vec![only],
    }
}

/// Reads alternatives up to a closing bracket.
fn group<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Argument<'a> {
    let mut choices = vec![join("block", sequence(words))];
    while words.next() == Some("|") {
        choices.push(join("block", sequence(words)));
    }
    join("oneof", choices)
}

fn sequence<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Vec<Argument<'a>> {
    let mut items: Vec<Argument<'a>> = Vec::new();
    while let Some(word) = words.next_if(|word| !matches!(*word, "]" | ">" | "|")) {
        let item = match word {
            "[" => Argument { is_optional: true, ..group(words) },
            "<" => group(words),
            "..." => Argument { is_multiple: true, ..join("block", items.split_off(0)) },
            _ if word.contains(char::is_lowercase) => {
                let kind = if KEY_NAMES.contains(&word) { "key" } else { "string" };
                let token = items.pop_if(|last| last.kind == "pure-token" && !last.is_optional);
                Argument { name: word.to_owned(), kind, ..token.unwrap_or_default() }
            }
            _ => Argument {
                name: word.to_lowercase(),
                kind: "pure-token",
                token: Some(word),
                ..Argument::default()
            },
        };
        push(&mut items, item);
    }
    items
}

/// Adds an item. `x [x ...]` becomes one `x` that may be repeated.
fn push<'a>(items: &mut Vec<Argument<'a>>, mut item: Argument<'a>) {
    let once =
        if item.kind == "block" { item.parts.as_slice() } else { std::slice::from_ref(&item) };
    let start = items.len().saturating_sub(once.len());
    let names = |list: &[Argument<'_>]| list.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
    if item.is_multiple && names(&items[start..]) == names(once) {
        item = Argument { is_multiple: true, ..join("block", items.split_off(start)) };
    }
    items.push(item);
}

/// One part stands for itself.
fn join<'a>(kind: &'static str, mut parts: Vec<Argument<'a>>) -> Argument<'a> {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let name = parts.iter().map(|part| part.name.as_str()).collect::<Vec<_>>().join("-");
    Argument { name, kind, parts, ..Argument::default() }
}

//! CLIENT: naming, listing and closing connections.

use std::fmt::Write;
use std::sync::Arc;

use super::handshake::checked_name;
use crate::engine::{Client, Modes};
use crate::prelude::*;
use crate::table::{Handler, TABLE};

pub(super) const COMMANDS: &[Command] = &[
    Command::container("client", "Shows and controls connections."),
    own("client|id", 2, id).doc("", "Returns this connection's ID."),
    own("client|setname", 3, setname).spread(Spread::Nodes, Merge::AllOk).doc("connection-name", "Names this connection."),
    own("client|getname", 2, getname).doc("", "Returns this connection's name."),
    own("client|setinfo", 4, setinfo)
        .spread(Spread::Nodes, Merge::AllOk).doc("<LIB-NAME libname | LIB-VER libver>", "Records the client library in use."),
    own("client|info", 2, info).doc("", "Describes this connection."),
    own("client|no-touch", 3, no_touch)
        .doc("<ON | OFF>", "Keeps this connection's reads from counting as use."),
    Command::new("client|no-evict", 3, no_evict)
        .admin()
        .doc("<ON | OFF>", "Keeps this connection from being closed to save memory."),
    Command::new("client|list", -2, list).admin().doc(
        "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
        "Describes this node's connections.",
    ),
    Command::new("client|kill", -3, kill).admin().doc(
        "[ID client-id [client-id ...]] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE maxage]",
        "Closes connections.",
    ),
];

/// A subcommand about the connection that sends it.
const fn own(name: &'static str, arity: i32, run: Handler) -> Command {
    Command::new(name, arity, run).flags(Flags::NOSCRIPT)
}

fn id(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.int(cx.session.client.id as i64);
    Ok(())
}

fn setname(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    *cx.session.client.name.lock() = checked_name(args[2])?.to_vec();
    cx.out.ok();
    Ok(())
}

fn getname(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let name = cx.session.client.name.lock();
    cx.out.bulk_or_null(Some(name.as_slice()).filter(|name| !name.is_empty()));
    Ok(())
}

fn setinfo(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let field = match &*upper(args[2]) {
        b"LIB-NAME" => &cx.session.client.library_name,
        b"LIB-VER" => &cx.session.client.library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", args[2], "'")),
    };
    let reason = " cannot contain spaces, newlines or special characters.";
    *field.lock() =
        checked_name(args[3]).map_err(|_| Error::quoting("ERR ", args[2], reason))?.into();
    cx.out.ok();
    Ok(())
}

fn switch(argument: &[u8]) -> Outcome<bool> {
    match &*upper(argument) {
        b"ON" => Ok(true),
        b"OFF" => Ok(false),
        _ => Err(Error::SYNTAX),
    }
}

fn no_touch(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.keyspace.touches = !switch(args[2])?;
    cx.session.client.no_touch.set((!cx.keyspace.touches).into());
    cx.out.ok();
    Ok(())
}

fn no_evict(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.session.client.no_evict.set(switch(args[2])?.into());
    cx.out.ok();
    Ok(())
}

/// The name that TYPE picks a connection by.
fn class_of(client: &Client) -> &'static [u8] {
    if client.activity.modes().contains(Modes::SUBSCRIBED) { b"PUBSUB" } else { b"NORMAL" }
}

fn flag_letters(client: &Client) -> String {
    let (modes, tracker) = (client.activity.modes(), client.activity.tracker.lock().clone());
    let flags = [
        ('O', modes.contains(Modes::MONITOR)),
        ('P', modes.contains(Modes::SUBSCRIBED)),
        ('x', modes.contains(Modes::MULTI)),
        ('b', client.activity.is_blocked()),
        ('t', tracker.is_some()),
        ('R', tracker.as_ref().is_some_and(|tracker| tracker.is_redirect_broken)),
        ('B', tracker.is_some_and(|tracker| !tracker.prefixes.is_empty())),
        ('e', client.no_evict.get() != 0),
        ('T', client.no_touch.get() != 0),
    ];
    flags.into_iter().filter_map(|(letter, is_set)| is_set.then_some(letter)).collect()
}

fn describe(client: &Client, now_ms: u64, text: &mut String) {
    let since_s = |then_ms: u64| now_ms.saturating_sub(then_ms) / 1000;
    let word =
        |field: &parking_lot::Mutex<Vec<u8>>| String::from_utf8_lossy(&field.lock()).into_owned();
    let (flags, activity) = (flag_letters(client), &client.activity);
    let is_in_multi = activity.modes().contains(Modes::MULTI);
    let [channels, patterns, shard_channels] = activity.subscriptions.each_ref().map(|it| it.get());
    let command = client.last_command.get().checked_sub(1).map(|id| TABLE.all()[id as usize].name);
    let fields: &[(&str, &dyn std::fmt::Display)] = &[
        ("id", &client.id),
        ("addr", &client.address),
        ("laddr", &client.local_address),
        ("name", &word(&client.name)),
        ("age", &since_s(client.connected_ms)),
        ("idle", &since_s(client.active_ms.get())),
        ("flags", &if flags.is_empty() { "N" } else { &flags }),
        ("db", &client.db.get()),
        ("sub", &channels),
        ("psub", &patterns),
        ("ssub", &shard_channels),
        ("multi", &if is_in_multi { activity.queued_commands.get() as i64 } else { -1 }),
        ("watch", &activity.watched_keys.get()),
        ("qbuf", &client.input_bytes.get()),
        // Older clients fail without these. They measure buffers that a connection here lacks.
        ("qbuf-free", &0),
        ("argv-mem", &0),
        ("obl", &0),
        ("oll", &0),
        ("omem", &client.output_bytes.get()),
        ("tot-mem", &client.buffer_bytes()),
        ("cmd", &command.unwrap_or("NULL")),
        ("user", &"default"),
        ("redir", &activity.redirect_id()),
        ("resp", &(2 + client.is_resp3.get())),
        ("lib-name", &word(&client.library_name)),
        ("lib-ver", &word(&client.library_version)),
    ];
    for (name, value) in fields {
        let _ = write!(text, "{name}={value} ");
    }
    text.pop();
    text.push('\n');
}

fn reply_descriptions(cx: &mut Context<'_>, clients: &[Arc<Client>]) {
    let mut text = String::new();
    clients.iter().for_each(|client| describe(client, cx.now_ms(), &mut text));
    cx.out.verbatim(b"txt", text);
}

fn info(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    reply_descriptions(cx, &[Arc::clone(&cx.session.client)]);
    Ok(())
}

/// The connections that pass all `filters`, by ID.
fn select(cx: &Context<'_>, filters: Args<'_>, mut skip_me: bool) -> Outcome<Vec<Arc<Client>>> {
    let mut clients: Vec<_> = cx.server.clients.iter().map(|entry| Arc::clone(&entry)).collect();
    let mut words = Words(filters);
    while let Some(keyword) = words.keyword() {
        if *keyword == *b"ID" {
            let ids = ids(&mut words)?;
            clients.retain(|client| ids.binary_search(&client.id).is_ok());
            continue;
        }
        let value = words.value()?;
        match (&*keyword, &*upper(value)) {
            (
                b"TYPE",
                class @ (b"NORMAL" | b"PUBSUB" | b"MASTER" | b"PRIMARY" | b"REPLICA" | b"SLAVE"),
            ) => {
                clients.retain(|client| class_of(client) == class);
            }
            (b"TYPE", _) => return Err(Error::quoting("ERR Unknown client type '", value, "'")),
            (b"USER", _) if value == b"default" => {}
            (b"USER", _) => return Err(Error::quoting("ERR No such user '", value, "'")),
            (b"ADDR", _) => clients.retain(|it| it.address.to_string().as_bytes() == value),
            (b"LADDR", _) => clients.retain(|it| it.local_address.to_string().as_bytes() == value),
            (b"SKIPME", answer @ (b"YES" | b"NO")) => skip_me = answer == b"YES",
            (b"MAXAGE", _) => {
                let age_s = max_age_s(value)?;
                clients.retain(|it| cx.now_ms().saturating_sub(it.connected_ms) / 1000 >= age_s);
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    clients.retain(|client| !skip_me || client.id != cx.session.client.id);
    clients.sort_by_key(|client| client.id);
    Ok(clients)
}

/// Reads one or more IDs, and sorts them.
fn ids(words: &mut Words<'_>) -> Outcome<Vec<u64>> {
    let mut ids = Vec::new();
    while let Some(Ok(id)) = words.0.first().map(|word| text::int(word)) {
        let id = u64::try_from(id).ok().filter(|&id| id > 0);
        ids.push(id.ok_or(Error::new("ERR client-id should be greater than 0"))?);
        words.next();
    }
    ids.sort_unstable();
    if ids.is_empty() { Err(Error::SYNTAX) } else { Ok(ids) }
}

fn max_age_s(argument: &[u8]) -> Outcome<u64> {
    match text::int(argument) {
        Ok(age_s @ 1..) => Ok(age_s.unsigned_abs()),
        Ok(_) => Err(Error::new("ERR maxage should be greater than 0")),
        Err(_) => Err(Error::new("ERR maxage is not an integer or out of range")),
    }
}

fn list(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    reply_descriptions(cx, &select(cx, &args[2..], false)?);
    Ok(())
}

fn kill(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let doomed = match args[2..] {
        [address] => select(cx, &[b"ADDR", address], false)?,
        ref filters => select(cx, filters, true)?,
    };
    match args.len() {
        3 if doomed.is_empty() => return Err(Error::new("ERR No such client")),
        3 => cx.out.ok(),
        _ => cx.out.count(doomed.len()),
    }
    for client in doomed {
        // It leaves the list at once, though its own core closes it.
        cx.server.clients.remove(&client.id);
        if client.id == cx.session.client.id {
            cx.session.is_closing = true;
        } else {
            client.kill();
        }
    }
    Ok(())
}

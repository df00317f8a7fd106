//! Greeting, logging in, choosing a database, and leaving.

use hotslot_resp::Protocol;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::prelude::*;

/// The version of Redis whose commands are complete here. Clients choose features by it.
pub(crate) const REDIS_VERSION: &str = "7.4.0";

const BEFORE_LOGIN: Flags =
    Flags::NO_AUTH.union(Flags::ALLOW_BUSY).union(Flags::NOSCRIPT).union(Flags::FAST);
/// It works in every mode.
pub(super) const LEAVES: Flags = BEFORE_LOGIN.union(Flags::UNQUEUED).union(Flags::WHILE_SUBSCRIBED);
const MAX_NAME_BYTES: usize = 4096;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("ping", -1, ping)
        .fast()
        .flags(Flags::WHILE_SUBSCRIBED)
        .spread(Spread::Primaries, Merge::AllOk)
        .doc("[message]", "Answers PONG, or the message."),
    Command::new("echo", 2, echo).fast().doc("message", "Answers the message."),
    Command::new("select", 2, select).fast().doc("index", "Switches to another database."),
    Command::new("auth", -2, auth).flags(BEFORE_LOGIN).doc("[username] password", "Logs in."),
    Command::new("hello", -1, hello).flags(BEFORE_LOGIN).doc(
        "[protover [AUTH username password] [SETNAME clientname]]",
        "Chooses the protocol, and describes the server.",
    ),
    Command::new("quit", -1, quit).flags(LEAVES).doc("", "Closes the connection."),
];

fn ping(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    match args {
        [_] if cx.only_listens() => cx.out.bulks(["pong", ""]),
        [_, message] if cx.only_listens() => cx.out.bulks([b"pong".as_slice(), message]),
        [_] => cx.out.simple("PONG"),
        [_, message] => cx.out.bulk(message),
        _ => return Err(cx.arity_error()),
    }
    Ok(())
}

fn echo(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.bulk(args[1]);
    Ok(())
}

fn select(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.select(text::database(args[1])?);
    cx.out.ok();
    Ok(())
}

fn quit(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.session.is_closing = true;
    cx.out.ok();
    Ok(())
}

fn log_in(cx: &mut Context<'_>, user: &[u8], password: &[u8]) -> Outcome {
    // Digests have one length, so the time taken tells nothing of the password's.
    let is_right = cx.settings.requirepass.as_ref().is_none_or(|required| {
        Sha256::digest(required.expose()).ct_eq(&Sha256::digest(password)).into()
    });
    if user != b"default" || !is_right {
        return Err(Error::new("WRONGPASS invalid username-password pair or user is disabled."));
    }
    cx.session.is_authenticated = true;
    Ok(())
}

fn auth(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    const NO_PASSWORD: Error = Error::new(
        "ERR AUTH <password> called without any password configured for the default user. \
         Are you sure your configuration is correct?",
    );
    match args {
        [_, _] if cx.settings.requirepass.is_none() => return Err(NO_PASSWORD),
        [_, password] => log_in(cx, b"default", password)?,
        [_, user, password] => log_in(cx, user, password)?,
        _ => return Err(Error::SYNTAX),
    }
    cx.out.ok();
    Ok(())
}

/// A client's name goes into lines of words, so it must be one word, of modest length.
pub(super) fn checked_name(name: &[u8]) -> Outcome<&[u8]> {
    if name.len() > MAX_NAME_BYTES {
        return Err(
            format!("ERR Client names cannot be longer than {MAX_NAME_BYTES} bytes.").into()
        );
    }
    name.iter().all(u8::is_ascii_graphic).then_some(name).ok_or(Error::new(
        "ERR Client names cannot contain spaces, newlines or special characters.",
    ))
}

fn protocol(version: &[u8]) -> Outcome<Protocol> {
    match text::int(version) {
        Ok(2) => Ok(Protocol::Resp2),
        Ok(3) => Ok(Protocol::Resp3),
        Ok(_) => Err(Error::new("NOPROTO unsupported protocol version")),
        Err(_) => Err(Error::new("ERR Protocol version is not an integer or out of range")),
    }
}

fn hello(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    const NOT_LOGGED_IN: Error = Error::new(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
         HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
         select the RESP protocol version at the same time",
    );
    let mut words = Words(&args[1..]);
    let protocol = words.next().map_or(Ok(cx.out.protocol), protocol)?;
    let (mut login, mut name) = (None, None);
    while let Some(option) = words.next() {
        match (&*upper(option), words.0.len()) {
            (b"AUTH", 2..) => login = Some((words.value()?, words.value()?)),
            (b"SETNAME", 1..) => name = Some(checked_name(words.value()?)?),
            _ => return Err(Error::quoting("ERR Syntax error in HELLO option '", option, "'")),
        }
    }
    if let Some((user, password)) = login {
        log_in(cx, user, password)?;
    }
    if !cx.session.is_authenticated && cx.settings.requirepass.is_some() {
        return Err(NOT_LOGGED_IN);
    }
    name.inspect(|name| *cx.session.client.name.lock() = name.to_vec());
    cx.out.protocol = protocol;
    cx.session.client.is_resp3.set(cx.out.is_resp3().into());
    describe_server(cx);
    Ok(())
}

fn describe_server(cx: &mut Context<'_>) {
    let (out, client) = (&mut *cx.out, &cx.session.client);
    let mode = client.port.mode();
    out.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| out.bulk(word));
    out.int(if out.is_resp3() { 3 } else { 2 });
    out.bulk("id");
    out.int(client.id as i64);
    ["mode", mode, "role", "master", "modules"].iter().for_each(|word| out.bulk(word));
    out.array(0);
}

//! The commands of client-side caching.

use std::sync::{Arc, Weak};

use crate::engine::{Client, Modes, Tracker, TrackingMode};
use crate::prelude::*;

/// Every write is tried against every prefix, so a client may have only so many, so long.
const MAX_PREFIXES: usize = 1024;
const MAX_PREFIX_BYTES: usize = 4096;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("client|tracking", -3, tracking).flags(Flags::NOSCRIPT).doc(
        "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
        "Has the client told when keys that it may have cached change.",
    ),
    Command::new("client|caching", 3, caching)
        .flags(Flags::NOSCRIPT)
        .doc("<YES | NO>", "Says whether the keys of the next command are tracked."),
    Command::new("client|getredir", 2, getredir)
        .flags(Flags::NOSCRIPT)
        .doc("", "Returns the id of the client that is told of changes in this one's place."),
    Command::new("client|trackinginfo", 2, trackinginfo)
        .flags(Flags::NOSCRIPT)
        .doc("", "Describes the client's tracking."),
];

#[derive(Default)]
struct Options<'a> {
    redirect: Option<(Weak<Client>, u64)>,
    prefixes: Vec<&'a [u8]>,
    broadcast: bool,
    opt_in: bool,
    opt_out: bool,
    no_loop: bool,
}

impl<'a> Options<'a> {
    fn parse(cx: &Context<'_>, mut words: Words<'a>) -> Outcome<Self> {
        let mut options = Self::default();
        while let Some(keyword) = words.keyword() {
            match &*keyword {
                b"REDIRECT" => {
                    let id = words.value()?;
                    if options.redirect.is_some() {
                        let text = "ERR A client can only redirect to a single other client";
                        return Err(Error::new(text));
                    }
                    let target = cx.server.clients.get(&(text::int(id)? as u64));
                    let target = target.ok_or(Error::new(
                        "ERR The client ID you want redirect to does not exist",
                    ))?;
                    options.redirect = Some((Arc::downgrade(&target), target.id));
                }
                b"PREFIX" => options.prefixes.push(words.value()?),
                b"BCAST" => options.broadcast = true,
                b"OPTIN" => options.opt_in = true,
                b"OPTOUT" => options.opt_out = true,
                b"NOLOOP" => options.no_loop = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    /// The mode that they ask for, of a client that is in the `current` one.
    fn mode(&self, current: Option<TrackingMode>) -> Outcome<TrackingMode> {
        use TrackingMode::*;
        let cannot_switch = |what| {
            Err(Error::from(format!(
                "ERR You can't switch {what} before disabling tracking for this client, and then \
                 re-enabling it with a different mode."
            )))
        };
        let refuse = |text| Err(Error::new(text));
        match (self.broadcast, self.opt_in, self.opt_out) {
            (false, ..) if !self.prefixes.is_empty() => {
                refuse("ERR PREFIX option requires BCAST mode to be enabled")
            }
            _ if current.is_some_and(|mode| (mode == Broadcast) != self.broadcast) => {
                cannot_switch("BCAST mode on/off")
            }
            (true, false, false) => Ok(Broadcast),
            (true, ..) => refuse("ERR OPTIN and OPTOUT are not compatible with BCAST"),
            (_, true, true) => refuse("ERR You can't specify both OPTIN mode and OPTOUT mode"),
            (_, true, _) if current != Some(OptOut) => Ok(OptIn),
            (_, _, true) if current != Some(OptIn) => Ok(OptOut),
            (_, false, false) => Ok(Reads),
            _ => cannot_switch("OPTIN/OPTOUT mode"),
        }
    }

    /// Adds their prefixes to those that the client has.
    fn add_prefixes(&self, mut all: Vec<Box<[u8]>>) -> Outcome<Vec<Box<[u8]>>> {
        if all.len() + self.prefixes.len() > MAX_PREFIXES
            || self.prefixes.iter().any(|prefix| prefix.len() > MAX_PREFIX_BYTES)
        {
            let limits = format!("{MAX_PREFIXES} prefixes of {MAX_PREFIX_BYTES} bytes");
            return Err(format!("ERR a client may track at most {limits}").into());
        }
        for (place, prefix) in self.prefixes.iter().enumerate() {
            all.iter().try_for_each(|other| check_apart(prefix, other, "an existing"))?;
            let mut later = self.prefixes[place + 1..].iter();
            later.try_for_each(|other| check_apart(prefix, other, "another provided"))?;
        }
        all.extend(self.prefixes.iter().map(|&prefix| prefix.into()));
        all.extend((self.broadcast && self.prefixes.is_empty()).then(Box::default));
        all.sort();
        all.dedup();
        Ok(all)
    }
}

fn check_apart(prefix: &[u8], other: &[u8], which: &str) -> Outcome {
    if !prefix.starts_with(other) && !other.starts_with(prefix) {
        return Ok(());
    }
    let both = [prefix, format!("' overlaps with {which} prefix '").as_bytes(), other].concat();
    Err(Error::quoting("ERR Prefix '", &both, "'. Prefixes for a single client must not overlap."))
}

fn current(cx: &Context<'_>) -> Option<Tracker> {
    cx.session.client.activity.tracker.lock().clone()
}

fn tracking(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (options, current) = (Options::parse(cx, Words(&args[3..]))?, current(cx));
    let tracker = match &*upper(args[2]) {
        b"ON" => Some(Tracker {
            mode: options.mode(current.as_ref().map(|tracker| tracker.mode))?,
            prefixes: options.add_prefixes(current.map(|it| it.prefixes).unwrap_or_default())?,
            no_loop: options.no_loop,
            redirect: options.redirect,
            is_redirect_broken: false,
        }),
        b"OFF" => None,
        _ => return Err(Error::SYNTAX),
    };
    cx.server.track(&cx.session.client, tracker);
    cx.out.ok();
    Ok(())
}

fn caching(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    const NOT_TRACKING: Error = Error::new(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or \
         OPTOUT mode enabled",
    );
    let only_in = |answer, mode| {
        format!(
            "ERR CLIENT CACHING {answer} is only valid when tracking is enabled in {mode} mode."
        )
    };
    match (current(cx).ok_or(NOT_TRACKING)?.mode, &*upper(args[2])) {
        (TrackingMode::OptIn, b"YES") | (TrackingMode::OptOut, b"NO") => {}
        (_, b"YES") => return Err(only_in("YES", "OPTIN").into()),
        (_, b"NO") => return Err(only_in("NO", "OPTOUT").into()),
        _ => return Err(Error::SYNTAX),
    }
    cx.session.client.activity.set(Modes::CACHING, true);
    cx.out.ok();
    Ok(())
}

fn getredir(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.int(cx.session.client.activity.redirect_id());
    Ok(())
}

fn trackinginfo(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    let (tracker, activity) = (current(cx), &cx.session.client.activity);
    let mode = tracker.as_ref().map(|tracker| tracker.mode);
    let (opt_in, opt_out) = (mode == Some(TrackingMode::OptIn), mode == Some(TrackingMode::OptOut));
    let is_excepted = activity.modes().contains(Modes::CACHING);
    let flags = [
        ("off", mode.is_none()),
        ("on", mode.is_some()),
        ("bcast", mode == Some(TrackingMode::Broadcast)),
        ("optin", opt_in),
        ("caching-yes", opt_in && is_excepted),
        ("optout", opt_out),
        ("caching-no", opt_out && is_excepted),
        ("noloop", tracker.as_ref().is_some_and(|tracker| tracker.no_loop)),
        ("broken_redirect", tracker.as_ref().is_some_and(|tracker| tracker.is_redirect_broken)),
    ];
    let flags = flags.iter().filter(|(_, is_set)| *is_set);
    cx.out.map(3);
    cx.out.bulk("flags");
    cx.out.set(flags.clone().count());
    flags.for_each(|(name, _)| cx.out.bulk(name));
    cx.out.bulk("redirect");
    cx.out.int(activity.redirect_id());
    cx.out.bulk("prefixes");
    cx.out.bulks(tracker.map(|tracker| tracker.prefixes).unwrap_or_default());
    Ok(())
}

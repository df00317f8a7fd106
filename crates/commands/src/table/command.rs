//! The declaration of a command. Dispatch, routing, `COMMAND` and the docs all read it.

use bitflags::bitflags;

use super::{Keys, Merge, Spread};
use crate::engine::Context;
use crate::error::Outcome;

/// A request's arguments, the command's name first. Their number suits the declared arity.
pub(crate) type Args<'a> = &'a [&'a [u8]];

pub(crate) type Handler = fn(&mut Context<'_>, Args<'_>) -> Outcome;

bitflags! {
    /// What a command does.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Flags: u32 {
        /// It may change keys.
        const WRITE = 1 << 0;
        /// It reads keys and changes none.
        const READONLY = 1 << 1;
        /// It may use more memory, so room is made first, or it is refused.
        const DENYOOM = 1 << 2;
        const ADMIN = 1 << 3;
        const PUBSUB = 1 << 4;
        /// Scripts may not call it.
        const NOSCRIPT = 1 << 5;
        const BLOCKING = 1 << 6;
        /// It takes constant or logarithmic time.
        const FAST = 1 << 7;
        /// It may be sent before logging in.
        const NO_AUTH = 1 << 8;
        /// It is served while a script is past `busy-reply-threshold`.
        const ALLOW_BUSY = 1 << 9;
        /// It is refused inside a transaction.
        const NO_MULTI = 1 << 10;
        /// It is so quick and so common that timing every call would show. A sample is timed.
        const BRIEF = 1 << 27;
        /// Inside a transaction it runs at once.
        const UNQUEUED = 1 << 28;
        /// A subscribed RESP2 client may send it.
        const WHILE_SUBSCRIBED = 1 << 29;
        /// It is not declared to write, but waits with the writes during a pause.
        const MAY_WRITE = 1 << 30;
        /// It may take long, so it runs on a fiber, where it can call [`Context::pause`].
        const PAUSES = 1 << 31;
    }
}

impl Flags {
    /// Those that Redis has too, and that `COMMAND` shows.
    pub const SHOWN: Self = Self::from_bits_truncate(0xFFFF);

    /// It starts or ends subscriptions.
    pub const SUBSCRIPTION: Self = Self::PUBSUB.union(Self::WHILE_SUBSCRIBED);
}

bitflags! {
    /// ACL categories, in the order in which Redis lists them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Acl: u32 {
        const KEYSPACE = 1 << 0;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const BITMAP = 1 << 8;
        const HYPERLOGLOG = 1 << 9;
        const GEO = 1 << 10;
        const STREAM = 1 << 11;
        const PUBSUB = 1 << 12;
        const ADMIN = 1 << 13;
        const FAST = 1 << 14;
        const SLOW = 1 << 15;
        const BLOCKING = 1 << 16;
        const DANGEROUS = 1 << 17;
        const CONNECTION = 1 << 18;
        const TRANSACTION = 1 << 19;
        const SCRIPTING = 1 << 20;
    }
}

impl Acl {
    /// The category `name`, in any letter case.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::from_name(str::from_utf8(&crate::text::upper(name)).ok()?)
    }
}

/// The shards that a command holds while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Those of its declared keys, which may be none.
    Keys,
    /// All.
    Node,
    /// It may use undeclared keys: those of its slot on the cluster port, and else any.
    Open,
}

/// Commands that belong together.
pub(crate) struct Family {
    /// The group that `COMMAND DOCS` names.
    pub group: &'static str,
    /// The categories that all its commands are in.
    pub acl: Acl,
    /// In as many lists as the family has files.
    pub commands: &'static [&'static [Command]],
}

#[derive(Clone, Copy)]
pub(crate) struct Command {
    /// In lower case. A subcommand is named as `object|encoding`.
    pub name: &'static str,
    /// The number of arguments with the name, or the negative of the least number.
    pub arity: i32,
    pub run: Handler,
    pub flags: Flags,
    pub keys: &'static [Keys],
    /// The place of a member that it looks up in its key, from the end if negative, or 0.
    pub member_at: i8,
    pub scope: Scope,
    pub acl: Acl,
    /// Set if it can concern more than one node.
    pub spread: Option<(Spread, Merge)>,
    /// The arguments after the name, as `key [NX | XX] member [member ...]`.
    pub syntax: &'static str,
    pub summary: &'static str,
    /// Its place in the table, which fills this in with `group` and the rest of `acl`.
    pub id: usize,
    pub group: &'static str,
    /// Whether its second argument names a subcommand.
    pub is_container: bool,
    /// Its name as one word, if that is short enough to tell it from any other.
    pub signature: u64,
    /// Whether its first argument is its only key, as it is for most commands.
    pub has_one_key: bool,
}

impl Command {
    pub const fn new(name: &'static str, arity: i32, run: Handler) -> Self {
        Self {
            name,
            arity,
            run,
            flags: Flags::empty(),
            keys: &[],
            member_at: 0,
            scope: Scope::Keys,
            acl: Acl::empty(),
            spread: None,
            syntax: "",
            summary: "",
            id: 0,
            group: "",
            is_container: false,
            signature: 0,
            has_one_key: false,
        }
    }

    /// A command that only has subcommands. The table gives it a HELP that lists them.
    pub const fn container(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, -2, |_, _| unreachable!("its arity asks for a subcommand")).doc("", summary)
    }

    /// It reads these keys.
    pub const fn reads(self, keys: &'static [Keys]) -> Self {
        self.keys(keys).flags(Flags::READONLY)
    }

    /// It changes these keys, without needing more memory.
    pub const fn writes(self, keys: &'static [Keys]) -> Self {
        self.keys(keys).flags(Flags::WRITE)
    }

    /// It changes these keys, and may need more memory.
    pub const fn grows(self, keys: &'static [Keys]) -> Self {
        self.writes(keys).flags(Flags::DENYOOM)
    }

    pub const fn fast(self) -> Self {
        self.flags(Flags::FAST)
    }

    /// It administers the node, which scripts may not.
    pub const fn admin(self) -> Self {
        self.flags(Flags::ADMIN.union(Flags::NOSCRIPT))
    }

    pub const fn keys(self, keys: &'static [Keys]) -> Self {
        Self { keys, ..self }
    }

    /// The argument at `member_at` is a member of its key, which is worth prefetching.
    pub const fn member(self, member_at: i8) -> Self {
        Self { member_at, ..self }
    }

    /// Adds flags.
    pub const fn flags(self, flags: Flags) -> Self {
        Self { flags: self.flags.union(flags), ..self }
    }

    pub const fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Adds categories that follow neither from its flags nor from its family.
    pub const fn acl(self, acl: Acl) -> Self {
        Self { acl: self.acl.union(acl), ..self }
    }

    pub const fn spread(self, spread: Spread, merge: Merge) -> Self {
        Self { spread: Some((spread, merge)), ..self }
    }

    pub const fn doc(self, syntax: &'static str, summary: &'static str) -> Self {
        Self { syntax, summary, ..self }
    }

    #[inline]
    pub fn accepts(&self, arguments: usize) -> bool {
        arguments == self.arity as usize || self.arity < 0 && arguments >= -self.arity as usize
    }

    /// Shows each key among `args`, in the order of the declaration.
    #[inline]
    pub fn each_key<'a>(&self, args: &[&'a [u8]], mut see: impl FnMut(&'a [u8], &Keys)) {
        for keys in self.keys {
            keys.positions(args).for_each(|position| see(args[position], keys));
        }
    }

    /// The member among `args` that it looks up in its key, if it declares one.
    #[inline(always)]
    pub fn member_in<'a>(&self, args: &[&'a [u8]]) -> Option<&'a [u8]> {
        match self.member_at {
            0 => None,
            at @ 1.. => args.get(at as usize).copied(),
            at => args.iter().nth_back(usize::from(at.unsigned_abs()) - 1).copied(),
        }
    }

    /// The categories that its flags imply.
    pub(super) fn implied_acl(&self) -> Acl {
        let implied = [
            (Flags::WRITE, Acl::WRITE),
            (Flags::ADMIN, Acl::ADMIN.union(Acl::DANGEROUS)),
            (Flags::PUBSUB, Acl::PUBSUB),
            (Flags::BLOCKING, Acl::BLOCKING),
            (Flags::FAST, Acl::FAST),
        ];
        let implied = implied.into_iter().filter(|(flag, _)| self.flags.contains(*flag));
        let mut acl: Acl = implied.map(|(_, acl)| acl).collect();
        acl.set(Acl::SLOW, !acl.contains(Acl::FAST));
        let reads = self.flags.contains(Flags::READONLY) && !self.acl.contains(Acl::SCRIPTING);
        acl.set(Acl::READ, reads);
        acl
    }
}

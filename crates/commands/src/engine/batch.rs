//! The requests that one read brought, looked up and with their keys hashed.

use hotslot_resp::{Limits, OwnedRequest, parse_whole};
use hotslot_store::{Key, Prefetch};

use crate::table::{Args, Command, Flags, TABLE, Table};

/// A batch ends at this many requests or keys: what they prefetch stays in the nearest cache.
const MAX_REQUESTS: usize = 64;
const MAX_KEYS: usize = 128;

/// More keys of one request would leave the CPU's cache before they were used.
const MAX_PREFETCHED_KEYS: usize = 2048;

/// Vectors longer than this are not kept for the next batch.
const MAX_KEPT_ITEMS: usize = 4096;

/// One request of a batch.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// `None` if no command has this name.
    pub command: Option<&'static Command>,
    pub args: Args<'a>,
    pub keys: &'a [Prefetch<'a>],
    /// Its length on the wire.
    pub bytes: usize,
}

struct Request {
    command: Option<&'static Command>,
    args: usize,
    keys: usize,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Batch<'a> {
    requests: Vec<Request>,
    args: Vec<&'a [u8]>,
    keys: Vec<Prefetch<'a>>,
    /// Each with the place of its key in `keys`.
    members: Vec<(usize, &'a [u8])>,
}

impl<'a> Batch<'a> {
    /// Adds the whole requests at the start of `input`.
    #[inline(never)]
    pub fn parse(&mut self, mut input: &'a [u8], limits: &Limits) {
        let table = &*TABLE;
        while self.requests.len() < MAX_REQUESTS && self.keys.len() < MAX_KEYS {
            let first_arg = self.args.len();
            let Some(rest) = parse_whole(input, limits, &mut self.args) else { return };
            self.end_request(table, first_arg, input.len() - rest.len());
            input = rest;
        }
    }

    #[inline(never)]
    pub fn add(&mut self, request: &'a OwnedRequest) {
        let first_arg = self.args.len();
        self.args.extend(request.args());
        self.end_request(&TABLE, first_arg, request.heap_bytes());
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    /// The keys that are worth prefetching. A lone key has nothing to overlap with.
    pub fn keys_to_prefetch(&mut self) -> &mut [Prefetch<'a>] {
        let count = if self.keys.len() > 1 { self.keys.len().min(MAX_PREFETCHED_KEYS) } else { 0 };
        &mut self.keys[..count]
    }

    /// The members that requests will look up, each with its key.
    #[inline]
    pub fn members(&self) -> impl ExactSizeIterator<Item = (&Key<'_>, &[u8])> {
        self.members.iter().map(|&(key_at, member)| (&self.keys[key_at].key, member))
    }

    #[inline]
    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        let (mut later_args, mut later_keys) = (&self.args[..], &self.keys[..]);
        self.requests.iter().map(move |request| {
            let (args, keys);
            (args, later_args) = later_args.split_at(request.args);
            (keys, later_keys) = later_keys.split_at(request.keys);
            Call { command: request.command, args, keys, bytes: request.bytes }
        })
    }

    /// An empty batch, for any input, in this one's memory.
    #[inline]
    pub fn recycle<'b>(self) -> Batch<'b> {
        Batch {
            requests: reuse(self.requests),
            args: reuse(self.args),
            keys: reuse(self.keys),
            members: reuse(self.members),
        }
    }

    #[inline(always)]
    fn end_request(&mut self, table: &'static Table, first_arg: usize, bytes: usize) {
        let args = &self.args[first_arg..];
        let command = table.find(args);
        let first_key = self.keys.len();
        if let Some(command) = command.filter(|command| command.accepts(args.len())) {
            let for_write = command.flags.contains(Flags::WRITE);
            match args.get(1).filter(|_| command.has_one_key) {
                Some(key) => self.keys.push(Prefetch { key: Key::new(key), for_write }),
                None => add_keys(&mut self.keys, command, args, for_write),
            }
            if let Some(member) = command.member_in(args) {
                self.members.push((first_key, member));
            }
        }
        let (args, keys) = (args.len(), self.keys.len() - first_key);
        self.requests.push(Request { command, args, keys, bytes });
    }
}

#[inline(never)]
fn add_keys<'a>(
    keys: &mut Vec<Prefetch<'a>>,
    command: &Command,
    args: &[&'a [u8]],
    for_write: bool,
) {
    command.each_key(args, |key, _| keys.push(Prefetch { key: Key::new(key), for_write }));
}

/// Collecting into a type of the same layout keeps the allocation, which lets a lifetime change.
#[inline]
fn reuse<A, B>(mut items: Vec<A>) -> Vec<B> {
    items.clear();
    items.shrink_to(MAX_KEPT_ITEMS);
    items.into_iter().map(|_| unreachable!("the vector is empty")).collect()
}

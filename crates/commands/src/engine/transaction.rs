//! The commands that a client has queued since MULTI.

use std::ops::Range;

use hotslot_store::ShardSet;
use smallvec::SmallVec;

use super::activity::Modes;
use super::batch::Call;
use super::dispatch::Needs;
use super::{Context, Server, Session};
use crate::error::{Error, Outcome};
use crate::table::{Command, Flags};

/// One of a few commands takes a single allocation.
pub(crate) struct Transaction {
    /// Each with its place in `arguments`.
    commands: SmallVec<[(&'static Command, Range<usize>); 4]>,
    /// Places in `text`.
    arguments: SmallVec<[Range<usize>; 16]>,
    text: SmallVec<[u8; 256]>,
    /// Those of the commands' keys.
    pub(super) slots: SmallVec<[u16; 8]>,
    /// What the commands need between them.
    pub(super) needs: Needs,
    /// A command was refused, so none will run.
    pub is_aborted: bool,
}

impl Transaction {
    fn new() -> Self {
        Self {
            commands: SmallVec::new(),
            arguments: SmallVec::new(),
            text: SmallVec::new(),
            slots: SmallVec::new(),
            needs: Needs { flags: Flags::empty(), shards: ShardSet::NONE, bytes: 0 },
            is_aborted: false,
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let lists = size_of_val(&*self.commands) + size_of_val(&*self.arguments);
        lists + size_of_val(&*self.slots) + self.text.len()
    }

    pub(super) fn abort(&mut self) {
        *self = Self { is_aborted: true, ..Self::new() };
    }

    fn push(&mut self, command: &'static Command, call: &Call<'_>, needs: Needs) {
        let first = self.arguments.len();
        for argument in call.args {
            self.arguments.push(self.text.len()..self.text.len() + argument.len());
            self.text.extend_from_slice(argument);
        }
        self.commands.push((command, first..self.arguments.len()));
        self.slots.extend(call.keys.iter().map(|wanted| wanted.key.slot()));
        self.needs.flags |= needs.flags;
        self.needs.shards = self.needs.shards | needs.shards;
        self.needs.bytes += if needs.flags.contains(Flags::DENYOOM) { needs.bytes } else { 0 };
    }
}

impl Session {
    pub fn begin(&mut self) {
        self.transaction = Some(Box::new(Transaction::new()));
        self.client.activity.set(Modes::MULTI, true);
    }

    /// Ends the transaction, if there is one, and with it all watches.
    pub fn end_transaction(&mut self, server: &Server) -> Option<Box<Transaction>> {
        self.unwatch(server);
        self.client.activity.set(Modes::MULTI, false);
        self.client.activity.queued_commands.set(0);
        self.transaction.take()
    }
}

impl Context<'_> {
    /// Adds a request to the client's transaction, unless that can no longer run.
    pub(super) fn enqueue(&mut self, command: &'static Command, call: &Call<'_>) -> Outcome {
        const TOO_LARGE: Error =
            Error::new("ERR the transaction is larger than client-query-buffer-limit");
        let needs = self.needs(command, call);
        let may_run = self.session.watched.as_ref().is_none_or(|watched| !watched.is_broken());
        let transaction = self.session.transaction.as_mut();
        if let Some(transaction) = transaction.filter(|it| may_run && !it.is_aborted) {
            if transaction.heap_bytes() + call.bytes > self.settings.client_query_buffer_limit {
                return Err(TOO_LARGE);
            }
            transaction.push(command, call, needs);
            self.session.client.activity.queued_commands.add(1);
        }
        self.out.simple("QUEUED");
        Ok(())
    }

    /// Runs a transaction whose shards are held, and answers with an array of its replies.
    pub fn run_transaction(&mut self, transaction: &Transaction) -> Outcome {
        let Transaction { commands, arguments, text, .. } = transaction;
        let arguments: SmallVec<[_; 16]> =
            arguments.iter().map(|place| &text[place.clone()]).collect();
        let mut is_whole = true;
        self.out.array(commands.len());
        for (command, place) in commands {
            is_whole &= !self.out.overflowed();
            self.call(command, &arguments[place.clone()]);
        }
        is_whole.then_some(()).ok_or(Error::REPLY_TOO_LARGE)
    }
}

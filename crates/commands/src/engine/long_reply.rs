//! Replies that list a collection's members, which may be millions.
//!
//! A long one is not written by its command. That only freezes the collection, which fixes the
//! answer. The connection then writes it on a fiber, holding no shard and pausing between pieces.

use std::ops::Range;

use hotslot_collections::{Collection, Form};
use hotslot_resp::Reply;

use super::Context;
use super::activity::Modes;
use crate::error::{Error, Outcome};

/// Fewer members than this take well under a millisecond. A packed form never has as many.
const MIN_LONG_MEMBERS: usize = 16 * 1024;

/// How much of a long reply is written between two pauses.
pub(crate) const PIECE_BYTES: usize = 256 * 1024;

/// Where a reply with members goes.
pub(crate) struct Lister<'a> {
    pub out: &'a mut Reply,
    pause: Option<&'a dyn Fn()>,
}

impl<'a> Lister<'a> {
    /// One that never pauses.
    #[inline]
    pub fn new(out: &'a mut Reply) -> Self {
        Self { out, pause: None }
    }

    /// Writes each of `members`.
    #[inline]
    pub fn each<T>(&mut self, members: impl Iterator<Item = T>, write: impl Fn(&mut Reply, T)) {
        let out = &mut *self.out;
        let Some(pause) = self.pause else { return members.for_each(|it| write(out, it)) };
        let mark = out.mark();
        for member in members {
            write(out, member);
            if out.overflowed() {
                break;
            }
            if out.seal(mark, PIECE_BYTES) {
                pause();
            }
        }
    }
}

/// A reply that has yet to be written.
pub(super) struct LongReply(Box<dyn FnOnce(&mut Lister<'_>) + Send>);

impl LongReply {
    pub fn write(self, out: &mut Reply, pause: &dyn Fn()) {
        let mark = out.mark();
        self.0(&mut Lister { out, pause: Some(pause) });
        if out.overflowed() {
            out.truncate(mark);
            out.error(Error::REPLY_TOO_LARGE.text());
        }
    }
}

impl Context<'_> {
    /// Answers with what `write` writes of the ranks that `choose` picks. A missing key is an empty
    /// collection. The command must write nothing else.
    #[inline]
    pub fn list_members<C: Collection>(
        &mut self,
        key: &[u8],
        choose: impl FnOnce(C::View<'_>) -> Range<usize>,
        write: impl FnOnce(C::View<'_>, Range<usize>, &mut Lister<'_>) + Send + 'static,
    ) -> Outcome {
        let view = self.keyspace.read::<C>(key)?.unwrap_or_else(|| C::view(Form::Packed(&[])));
        let ranks = choose(view);
        if ranks.len() < MIN_LONG_MEMBERS
            || self.is_nested
            || self.session.client.activity.modes().intersects(Modes::MUTED)
        {
            write(view, ranks, &mut Lister::new(self.out));
            return Ok(());
        }
        let frozen = self.keyspace.freeze(key).expect("so many members are in the large form");
        let write = move |lister: &mut Lister<'_>| write(frozen.view::<C>(), ranks, lister);
        self.session.long_reply = Some(LongReply(Box::new(write)));
        self.is_stale.set(true);
        Ok(())
    }
}

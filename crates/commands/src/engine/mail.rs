//! What reaches a client unasked. Any core posts it, and the client's own core writes it out between
//! two replies, in the protocol of that moment.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hotslot_resp::{Protocol, Reply};
use parking_lot::Mutex;

use super::Client;
use super::activity::Modes;
use super::stats::Counter;

#[derive(Clone)]
pub(crate) enum Mail {
    /// An encoded array of strings, which is a push in RESP3.
    Message(Arc<[u8]>),
    /// An encoded line for a monitor.
    Line(Arc<[u8]>),
    /// A cached key has changed.
    Stale(Arc<[u8]>),
    /// A key with a tracked prefix has changed. The keys of one prefix go out together.
    StaleUnder { key: Arc<[u8]>, prefix_len: usize },
    /// All cached keys may have changed.
    AllStale,
    /// The client with this id, which was to be told of changes, has gone.
    RedirectBroken(u64),
}

impl Mail {
    pub fn message(words: &[&[u8]]) -> Self {
        let mut frame = Reply::new(Protocol::Resp2, usize::MAX);
        frame.swap_memory(&mut Vec::with_capacity(words.iter().map(|word| word.len() + 16).sum()));
        frame.bulks(words);
        Self::Message(frame.contiguous().into())
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Message(bytes) | Self::Line(bytes) => bytes.len(),
                Self::Stale(key) | Self::StaleUnder { key, .. } => key.len(),
                Self::AllStale | Self::RedirectBroken(_) => 0,
            }
    }
}

#[derive(Default)]
pub(crate) struct Mailbox {
    mail: Mutex<Vec<Mail>>,
    bytes: AtomicUsize,
    /// Past this the client is closed, even if its core is too busy to notice. 0 is no limit.
    pub limit_bytes: Counter,
}

impl Mailbox {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }
}

impl Client {
    pub(crate) fn post(&self, mail: Mail) {
        let mailbox = &self.activity.mailbox;
        let mut waiting = mailbox.mail.lock();
        let bytes = mailbox.bytes() + mail.bytes();
        if self.is_killed() || (1..bytes as u64).contains(&mailbox.limit_bytes.get()) {
            return self.kill();
        }
        waiting.push(mail);
        mailbox.bytes.store(bytes, Relaxed);
        drop(waiting);
        self.signal();
    }

    /// Writes out all the mail that waits.
    #[inline]
    pub(crate) fn collect_mail(&self, out: &mut Reply) {
        if self.activity.mailbox.bytes() > 0 {
            self.write_mail(out);
        }
    }

    #[inline(never)]
    fn write_mail(&self, out: &mut Reply) {
        let mailbox = &self.activity.mailbox;
        let all = {
            let mut waiting = mailbox.mail.lock();
            mailbox.bytes.store(0, Relaxed);
            mem::take(&mut *waiting)
        };
        // The limit is on one reply, so mail neither counts against it nor is cut off by it.
        let (limit_bytes, before_bytes) = (out.set_limit(usize::MAX), out.copied_bytes());
        let mut by_prefix = BTreeMap::<&[u8], BTreeSet<&[u8]>>::new();
        for mail in &all {
            match mail {
                Mail::Message(frame) if out.is_resp3() => {
                    out.raw(b">");
                    out.raw(&frame[1..]);
                }
                Mail::Message(frame) | Mail::Line(frame) => out.raw(frame),
                Mail::Stale(key) => self.write_invalidation(out, |out| out.bulks([key])),
                Mail::StaleUnder { key, prefix_len } => {
                    by_prefix.entry(&key[..*prefix_len]).or_default().insert(key);
                }
                Mail::AllStale => self.write_invalidation(out, Reply::null),
                Mail::RedirectBroken(id) if out.is_resp3() => {
                    out.push(2);
                    out.bulk("tracking-redir-broken");
                    out.int(*id as i64);
                }
                Mail::RedirectBroken(_) => {}
            }
        }
        by_prefix.values().for_each(|keys| self.write_invalidation(out, |out| out.bulks(keys)));
        out.set_limit(limit_bytes.saturating_add(out.copied_bytes() - before_bytes));
    }

    /// In RESP2, only a subscribed client can be told.
    fn write_invalidation(&self, out: &mut Reply, write_keys: impl FnOnce(&mut Reply)) {
        let heading = match out.is_resp3() {
            true => ["invalidate"].as_slice(),
            false if !self.activity.modes().contains(Modes::SUBSCRIBED) => return,
            false => &["message", "__redis__:invalidate"],
        };
        out.push(heading.len() + 1);
        heading.iter().for_each(|word| out.bulk(word));
        write_keys(out);
    }
}

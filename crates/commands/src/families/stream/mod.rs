//! Streams and their consumer groups.

mod add;
mod claim;
mod group;
mod id;
mod info;
mod pending;
mod read;
mod reply;
#[cfg(test)]
mod tests;

use hotslot_collections::stream::{ConsumerId, GroupMut, Stream};

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "stream",
    acl: Acl::STREAM,
    commands: &[
        add::COMMANDS,
        read::COMMANDS,
        group::COMMANDS,
        pending::COMMANDS,
        claim::COMMANDS,
        info::COMMANDS,
    ],
};

/// Records were delivered, claimed or acknowledged.
const DELIVERY: Event = Event::UNANNOUNCED.bookkeeping();
const CREATE_CONSUMER: Event = Event::new(Class::Stream, "xgroup-createconsumer").bookkeeping();

/// A count of records, where a negative one is 0.
fn count(argument: &[u8]) -> Outcome<usize> {
    Ok(usize::try_from(text::int(argument)?).unwrap_or(0))
}

/// A limit on records, where 0 is none.
fn limit(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

fn no_such_group(key: &[u8], group: &[u8]) -> Error {
    [b"NOGROUP No such consumer group '", group, b"' for key name '", key, b"'"].concat().into()
}

fn no_such_key_or_group(key: &[u8], group: &[u8], suffix: &str) -> Error {
    let parts = [b"NOGROUP No such key '", key, b"' or consumer group '", group, b"'"];
    Error::quoting("", &parts.concat(), suffix)
}

/// A consumer that is reading or claiming records.
#[derive(Clone, Copy)]
struct Visitor<'a> {
    key: &'a [u8],
    group: &'a [u8],
    consumer: &'a [u8],
}

impl Visitor<'_> {
    /// Runs `work` on its group, after creating the consumer if need be.
    fn visit<R>(
        self,
        cx: &mut Context<'_>,
        work: impl FnOnce(&mut GroupMut<'_>, ConsumerId, &mut Reply) -> R,
    ) -> Outcome<R> {
        let now_ms = cx.now_ms();
        let done = cx.keyspace.edit::<Stream, _>(self.key, DELIVERY, |stream| {
            let mut group = stream.group_mut(self.group)?;
            let (consumer, is_new) = group.ensure_consumer(self.consumer, now_ms);
            group.activity_mut(consumer).seen_ms = now_ms;
            let result = work(&mut group, consumer, cx.out);
            drop(group);
            if is_new {
                stream.announce_as(&[CREATE_CONSUMER]);
            }
            Some(result)
        })?;
        done.flatten().ok_or_else(|| no_such_key_or_group(self.key, self.group, ""))
    }
}

//! Writes a stream.

use std::iter::Peekable;

use hotslot_collections::stream::{Fields, Group, Id, LargeStream, Record, Records};

use super::SHARED_NAMES;
use crate::format::UNSET;
use crate::listpack::Builder;
use crate::save::{number, string};

/// Redis's default limits for a node.
const NODE_RECORDS: i64 = 100;
const NODE_BYTES: usize = 4096;

pub fn save(out: &mut Vec<u8>, stream: &LargeStream) {
    let log = stream.log();
    let (mut nodes, mut count) = (Vec::new(), 0);
    let mut records = log.iter().peekable();
    while let Some(first) = records.peek().cloned() {
        node(&mut nodes, &first, &mut records);
        count += 1;
    }
    number(out, count);
    out.append(&mut nodes);

    let history = log.history();
    number(out, log.len() as u64);
    for id in [history.last_id, log.first_id(), history.max_deleted_id] {
        id_as_numbers(out, id);
    }
    number(out, history.added);
    number(out, stream.groups().len() as u64);
    stream.groups().iter().for_each(|it| group(out, it));
}

fn id_as_numbers(out: &mut Vec<u8>, id: Id) {
    number(out, id.ms);
    number(out, id.seq);
}

fn id_bytes(id: Id) -> [u8; 16] {
    u128::from(id).to_be_bytes()
}

fn names<'a>(fields: &Fields<'a>) -> impl Iterator<Item = &'a [u8]> {
    fields.clone().map(|(name, _)| name)
}

fn node(out: &mut Vec<u8>, first: &Record<'_>, records: &mut Peekable<Records<'_>>) {
    let (mut body, mut count) = (Builder::default(), 0);
    while let Some(it) = records.next_if(|_| count < NODE_RECORDS && body.size() < NODE_BYTES) {
        record(&mut body, first, it);
        count += 1;
    }
    let mut header = Builder::default();
    [count, 0, first.fields.len() as i64].into_iter().for_each(|value| header.integer(value));
    names(&first.fields).for_each(|name| header.string(name));
    header.integer(0);
    string(out, &id_bytes(first.id));
    header.finish(&body, out);
}

fn record(body: &mut Builder, first: &Record<'_>, Record { id, fields }: Record<'_>) {
    let shares_names = names(&first.fields).eq(names(&fields));
    let count = fields.len() as i64;
    body.integer(if shares_names { SHARED_NAMES } else { 0 });
    body.integer(id.ms.wrapping_sub(first.id.ms) as i64);
    body.integer(id.seq.wrapping_sub(first.id.seq) as i64);
    if !shares_names {
        body.integer(count);
    }
    for (name, value) in fields {
        if !shares_names {
            body.string(name);
        }
        body.string(value);
    }
    body.integer(if shares_names { 3 + count } else { 4 + 2 * count });
}

fn group(out: &mut Vec<u8>, group: &Group) {
    string(out, group.name());
    id_as_numbers(out, group.position().last_id);
    number(out, group.position().read.unwrap_or(UNSET));
    number(out, group.pending_count() as u64);
    for (id, pending) in group.pending_from(Id::MIN) {
        out.extend(id_bytes(id));
        out.extend(pending.delivered_ms.to_le_bytes());
        number(out, pending.deliveries);
    }
    number(out, group.consumers().len() as u64);
    for consumer in group.consumers() {
        string(out, consumer.name());
        out.extend(consumer.activity().seen_ms.to_le_bytes());
        out.extend(consumer.activity().active_ms.unwrap_or(UNSET).to_le_bytes());
        number(out, consumer.pending_count() as u64);
        consumer.pending_from(Id::MIN).for_each(|id| out.extend(id_bytes(id)));
    }
}

//! Reads a stream of any version.

use hotslot_collections::stream::{
    Activity, ConsumerId, GroupMut, History, Id, Pending, Position, Stream,
};
use hotslot_collections::{Collection, Large};

use super::{DELETED, SHARED_NAMES};
use crate::format::{UNSET, tag};
use crate::listpack::listpack;
use crate::reader::{Item, Items, Reader};
use crate::{Error, Result, ensure};

/// A record's items are held in memory at twenty times the size of the smallest.
const MAX_RECORD_ITEMS: i64 = 1 << 22;

pub fn load(reader: &mut Reader<'_>, tag: u8) -> Result<Stream> {
    let mut stream = Stream::empty();
    reader.repeat(|reader| node(reader, &mut stream))?;
    let len = reader.number()?;
    let mut history = History { last_id: id(reader)?, max_deleted_id: Id::MIN, added: len };
    if tag >= tag::STREAM_2 {
        let _first_id = id(reader)?;
        history.max_deleted_id = id(reader)?;
        history.added = reader.number()?;
    }
    ensure(len == stream.log().len() as u64 && stream.set_history(history))?;
    reader.repeat(|reader| group(reader, tag, &mut stream))?;
    if tag >= tag::STREAM_4 {
        skip_producers(reader)?;
    }
    Ok(stream)
}

fn id(reader: &mut Reader<'_>) -> Result<Id> {
    Ok(Id::new(reader.number()?, reader.number()?))
}

fn raw_id(reader: &mut Reader<'_>) -> Result<Id> {
    Ok(u128::from_be_bytes(reader.array()?).into())
}

/// Replaces the contents of `into` by the next `count` items.
fn read_items<'a>(items: &mut Items<'a>, count: i64, into: &mut Vec<Item<'a>>) -> Result<()> {
    if count > MAX_RECORD_ITEMS {
        return Err(Error::TooLarge);
    }
    into.clear();
    (0..count).try_for_each(|_| items.item().map(|item| into.push(item)))
}

fn node(reader: &mut Reader<'_>, stream: &mut Stream) -> Result<()> {
    let base = raw_id(&mut Reader::plain(&reader.string()?))?;
    let blob = reader.string()?;
    let mut items = listpack(&blob)?;
    let (_live, _deleted, name_count) = (items.integer()?, items.integer()?, items.integer()?);
    let (mut names, mut parts) = (Vec::new(), Vec::new());
    read_items(&mut items, name_count, &mut names)?;
    ensure(items.integer()? == 0)?;
    while items.has_more() {
        let flags = items.integer()?;
        let ms = base.ms.wrapping_add_signed(items.integer()?);
        let id = Id::new(ms, base.seq.wrapping_add_signed(items.integer()?));
        let shares_names = flags & SHARED_NAMES != 0;
        let count = if shares_names { name_count } else { items.integer()?.saturating_mul(2) };
        read_items(&mut items, count, &mut parts)?;
        let _item_count = items.integer()?;
        if flags & DELETED != 0 {
            continue;
        }
        let bytes_before = stream.heap_bytes();
        ensure(if shares_names {
            stream.append(id, names.iter().zip(&parts).map(|(name, value)| (&**name, &**value)))
        } else {
            stream.append(id, parts.as_chunks().0.iter().map(|[name, value]| (&**name, &**value)))
        })?;
        // Names that the node holds once may be stored with every record.
        reader.inflate(stream.heap_bytes().saturating_sub(bytes_before))?;
    }
    Ok(())
}

/// A pending record, whose consumer comes later in the encoding.
struct Unassigned {
    id: Id,
    delivered_ms: u64,
    deliveries: u64,
    consumer: Option<ConsumerId>,
}

fn group(reader: &mut Reader<'_>, tag: u8, stream: &mut Stream) -> Result<()> {
    let (name, last_id) = (reader.string()?, id(reader)?);
    let read = match tag {
        tag::STREAM_1 => stream.log().added_up_to(last_id),
        _ => Some(reader.number()?).filter(|&read| read != UNSET),
    };
    ensure(stream.groups().last().is_none_or(|last| last.name() < &*name))?;
    stream.create_group(&name, Position { last_id, read });
    let mut group = stream.group_mut(&name).ok_or(Error::Damaged)?;

    let mut list = Vec::new();
    reader.repeat(|reader| {
        let (id, delivered_ms) = (raw_id(reader)?, reader.time_ms()?.unwrap_or(0));
        list.push(Unassigned { id, delivered_ms, deliveries: reader.number()?, consumer: None });
        Ok(())
    })?;
    ensure(list.is_sorted_by(|a, b| a.id < b.id))?;
    reader.repeat(|reader| consumer(reader, tag, &mut group, &mut list))?;
    if tag >= tag::STREAM_5 {
        // Redis shows the records that XNACK released as those of a consumer without a name.
        reader.repeat(|reader| claim(reader, group.ensure_consumer(b"", 0).0, &mut list))?;
    }
    for Unassigned { id, delivered_ms, deliveries, consumer } in list {
        let consumer = consumer.ok_or(Error::Damaged)?;
        group.assign(id, Pending { consumer, delivered_ms, deliveries });
    }
    Ok(())
}

fn consumer(
    reader: &mut Reader<'_>,
    tag: u8,
    group: &mut GroupMut<'_>,
    list: &mut [Unassigned],
) -> Result<()> {
    let (name, seen_ms) = (reader.string()?, reader.time_ms()?.unwrap_or(0));
    let active_ms = if tag >= tag::STREAM_3 { reader.time_ms()? } else { Some(seen_ms) };
    let (consumer, is_new) = group.ensure_consumer(&name, seen_ms);
    ensure(is_new)?;
    *group.activity_mut(consumer) = Activity { seen_ms, active_ms };
    reader.repeat(|reader| claim(reader, consumer, list))
}

/// Reads the ID of a pending record, which must have no consumer yet, and gives it one.
fn claim(reader: &mut Reader<'_>, consumer: ConsumerId, list: &mut [Unassigned]) -> Result<()> {
    let id = raw_id(reader)?;
    let index = list.binary_search_by_key(&id, |it| it.id).map_err(|_| Error::Damaged)?;
    ensure(list[index].consumer.replace(consumer).is_none())
}

/// Skips what Redis keeps for `XADD IDMP`, which we lack.
fn skip_producers(reader: &mut Reader<'_>) -> Result<()> {
    let (_duration, _max_size) = (reader.number()?, reader.number()?);
    reader.repeat(|reader| {
        let _producer = reader.string()?;
        reader.repeat(|reader| reader.string().and_then(|_token| id(reader)).map(drop))
    })?;
    let (_added, _duplicates) = (reader.number()?, reader.number()?);
    Ok(())
}

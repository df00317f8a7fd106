//! Reads a value of any encoding.

use hotslot_collections::Collection;
use hotslot_collections::hash::Hash;
use hotslot_collections::list::{End, List};
use hotslot_collections::set::Set;
use hotslot_collections::sorted_set::SortedSet;

use crate::format::{Version, tag};
use crate::listpack::listpack;
use crate::reader::{Item, Items, Reader};
use crate::ziplist::{intset, ziplist};
use crate::{Error, Result, Value, ensure, stream};

/// Opens one of the packed containers.
type Unpack = fn(&[u8]) -> Result<Items<'_>>;

pub fn value<'a>(reader: &mut Reader<'a>, tag: u8, version: Version) -> Result<Value<'a>> {
    match tag {
        tag::STRING => Ok(Value::String(reader.string()?.into_bytes())),

        tag::LIST => plain(reader, |list, reader| push(list, &reader.string()?)).map(Value::List),
        tag::LIST_OF_ZIPLISTS => {
            plain(reader, |list, reader| unpack_into(list, reader, ziplist, list_item))
                .map(Value::List)
        }
        tag::LIST_OF_LISTPACKS => plain(reader, list_node).map(Value::List),

        tag::SET => plain(reader, |set, reader| add(set, &reader.string()?)).map(Value::Set),
        tag::SET_INTSET => packed(reader, intset, set_item).map(Value::Set),
        tag::SET_LISTPACK => packed(reader, listpack, set_item).map(Value::Set),

        tag::SORTED_SET => plain(reader, binary_scored).map(Value::SortedSet),
        tag::SORTED_SET_ZIPLIST => packed(reader, ziplist, scored_items).map(Value::SortedSet),
        tag::SORTED_SET_LISTPACK => packed(reader, listpack, scored_items).map(Value::SortedSet),

        tag::STREAM_1 | tag::STREAM_2 | tag::STREAM_3 => {
            stream::load(reader, tag).map(Value::Stream)
        }
        tag::STREAM_4 | tag::STREAM_5 if !version.is_valkey() => {
            stream::load(reader, tag).map(Value::Stream)
        }
        _ => hash(reader, tag, version).map(Value::Hash),
    }
}

fn hash(reader: &mut Reader<'_>, tag: u8, version: Version) -> Result<Hash> {
    match tag {
        tag::HASH => plain(reader, |hash, reader| {
            insert_field(hash, &reader.string()?, &reader.string()?, None)
        }),
        tag::HASH_ZIPLIST => packed(reader, ziplist, field_items),
        tag::HASH_LISTPACK => packed(reader, listpack, field_items),
        tag::VALKEY_EXPIRING_HASH if version.is_valkey() => plain(reader, |hash, reader| {
            insert_field(hash, &reader.string()?, &reader.string()?, reader.time_ms()?)
        }),
        tag::REDIS_EXPIRING_HASH if !version.is_valkey() => {
            let earliest_ms = reader.time_ms()?.unwrap_or(0);
            plain(reader, |hash, reader| {
                // 0 is no deadline, and 1 is the earliest.
                let offset_ms = reader.number()?.checked_sub(1);
                let deadline_ms = offset_ms.map(|offset| offset.saturating_add(earliest_ms));
                insert_field(hash, &reader.string()?, &reader.string()?, deadline_ms)
            })
        }
        tag::REDIS_EXPIRING_HASH_LISTPACK if !version.is_valkey() => {
            let _earliest_ms = reader.time_ms()?;
            packed(reader, listpack, |hash, items| {
                let (name, value, deadline_ms) = (items.item()?, items.item()?, items.integer()?);
                insert_field(hash, &name, &value, (deadline_ms != 0).then_some(deadline_ms as u64))
            })
        }
        _ => Err(Error::UnsupportedType(tag)),
    }
}

/// A collection that is a count, and that many parts.
fn plain<'a, C: Collection>(
    reader: &mut Reader<'a>,
    mut read_part: impl FnMut(&mut C, &mut Reader<'a>) -> Result<()>,
) -> Result<C> {
    let parts = reader.size()?;
    let mut collection = C::with_capacity(parts, reader.remaining());
    (0..parts).try_for_each(|_| read_part(&mut collection, reader))?;
    ensure(!collection.is_gone()).map(|()| collection)
}

/// A collection that is one packed container.
fn packed<C: Collection>(
    reader: &mut Reader<'_>,
    unpack: Unpack,
    read_member: fn(&mut C, &mut Items<'_>) -> Result<()>,
) -> Result<C> {
    let mut collection = C::empty();
    unpack_into(&mut collection, reader, unpack, read_member)?;
    ensure(!collection.is_gone()).map(|()| collection)
}

fn unpack_into<C>(
    collection: &mut C,
    reader: &mut Reader<'_>,
    unpack: Unpack,
    read_member: fn(&mut C, &mut Items<'_>) -> Result<()>,
) -> Result<()> {
    let blob = reader.string()?;
    let mut items = unpack(&blob)?;
    while items.has_more() {
        read_member(collection, &mut items)?;
    }
    Ok(())
}

fn push(list: &mut List, element: &[u8]) -> Result<()> {
    list.push(End::Back, element);
    Ok(())
}

fn list_item(list: &mut List, items: &mut Items<'_>) -> Result<()> {
    push(list, &items.item()?)
}

fn list_node(list: &mut List, reader: &mut Reader<'_>) -> Result<()> {
    const ONE_ELEMENT: u64 = 1;
    const LISTPACK: u64 = 2;
    match reader.number()? {
        ONE_ELEMENT => push(list, &reader.string()?),
        LISTPACK => unpack_into(list, reader, listpack, list_item),
        _ => Err(Error::Damaged),
    }
}

fn add(set: &mut Set, member: &[u8]) -> Result<()> {
    ensure(set.insert(member))
}

fn set_item(set: &mut Set, items: &mut Items<'_>) -> Result<()> {
    add(set, &items.item()?)
}

fn insert_scored(set: &mut SortedSet, member: &[u8], score: f64) -> Result<()> {
    ensure(!score.is_nan() && set.insert(member, score).is_none())
}

fn binary_scored(set: &mut SortedSet, reader: &mut Reader<'_>) -> Result<()> {
    insert_scored(set, &reader.string()?, f64::from_le_bytes(reader.array()?))
}

fn scored_items(set: &mut SortedSet, items: &mut Items<'_>) -> Result<()> {
    let member = items.item()?;
    let score = match items.item()? {
        Item::Integer { value, .. } => Some(value as f64),
        Item::Bytes(text) => str::from_utf8(&text).ok().and_then(|text| text.parse().ok()),
    };
    insert_scored(set, &member, score.ok_or(Error::Damaged)?)
}

#[inline]
fn insert_field(
    hash: &mut Hash,
    name: &[u8],
    value: &[u8],
    deadline_ms: Option<u64>,
) -> Result<()> {
    ensure(deadline_ms.is_none_or(|ms| i64::try_from(ms).is_ok()))?;
    ensure(hash.upsert(name, |_| Some((value, deadline_ms))))
}

fn field_items(hash: &mut Hash, items: &mut Items<'_>) -> Result<()> {
    insert_field(hash, &items.item()?, &items.item()?, None)
}

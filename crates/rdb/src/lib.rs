//! Values in Redis's RDB encoding, which `DUMP` and `RESTORE` exchange.
//!
//! ```text
//! payload   | type | value | version: 2 bytes | CRC-64 of all before: 8 bytes |
//! ```
//!
//! We read what Redis 6 to 8.8 and Valkey 7 to 9.1 write for our types. We write version 11, the
//! last that both of them share. It has no place for the deadline of a hash field, and the two
//! have since gone different ways, so a hash with one gets Valkey's encoding and version.
//!
//! Input is never trusted: no length in it sizes an allocation until the bytes are known to be
//! there, and what compression can inflate is held to the caller's limit.

mod format;
mod listpack;
mod load;
mod lzf;
mod reader;
mod save;
mod stream;
#[cfg(test)]
mod tests;
mod ziplist;

use std::borrow::Cow;

use crc_fast::CrcAlgorithm;
use hotslot_collections::hash::{Hash, HashView};
use hotslot_collections::list::{List, ListView};
use hotslot_collections::set::{Set, SetView};
use hotslot_collections::sorted_set::{SortedSet, SortedSetView};
use hotslot_collections::stream::{LargeStream, Stream};

use crate::format::Version;
use crate::reader::Reader;

/// Why a payload cannot be restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The footer does not fit the payload, or is that of a newer server.
    #[error("the version or the checksum is wrong")]
    VersionOrChecksum,
    /// The value is of a module's type, say, or is an array.
    #[error("values of RDB type {0} are not supported")]
    UnsupportedType(u8),
    /// The bytes are not a value of their type.
    #[error("the value is damaged")]
    Damaged,
    /// The value inflates beyond the caller's limit.
    #[error("the value is too large")]
    TooLarge,
}

type Result<T, E = Error> = std::result::Result<T, E>;

fn ensure(is_sound: bool) -> Result<()> {
    if is_sound { Ok(()) } else { Err(Error::Damaged) }
}

/// A value that has been read. A collection is never empty, unless it is a stream.
pub enum Value<'a> {
    /// A string.
    String(Cow<'a, [u8]>),
    /// A list.
    List(List),
    /// A set.
    Set(Set),
    /// A sorted set.
    SortedSet(SortedSet),
    /// A hash. The deadlines of its fields may have passed.
    Hash(Hash),
    /// A stream.
    Stream(Stream),
}

/// A value to write.
#[derive(Clone, Copy)]
pub enum ValueRef<'a> {
    /// A string.
    String(&'a [u8]),
    /// A list.
    List(ListView<'a>),
    /// A set.
    Set(SetView<'a>),
    /// A sorted set.
    SortedSet(SortedSetView<'a>),
    /// A hash.
    Hash(HashView<'a>),
    /// A stream.
    Stream(&'a LargeStream),
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    crc_fast::checksum(CrcAlgorithm::Crc64Redis, bytes).to_le_bytes()
}

/// The payload for a value.
pub fn dump(value: ValueRef<'_>) -> Vec<u8> {
    let tag = save::tag(value);
    let mut payload = vec![tag];
    save::value(&mut payload, tag, value);
    close(payload, Version::first_with(tag))
}

/// The value in a payload. Compressed strings and stream records may take `max_inflated_bytes`
/// in all. The rest grows only in proportion to the payload.
pub fn restore(payload: &[u8], max_inflated_bytes: usize) -> Result<Value<'_>> {
    let (body, version) = open(payload).ok_or(Error::VersionOrChecksum)?;
    let mut reader = Reader::new(body, max_inflated_bytes);
    let tag = reader.byte()?;
    load::value(&mut reader, tag, version)
}

/// The payload of `FUNCTION DUMP` for libraries with these sources.
pub fn dump_libraries<'a>(sources: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut payload = Vec::new();
    for source in sources {
        payload.push(format::tag::LIBRARY);
        save::string(&mut payload, source);
    }
    close(payload, Version::first_with(format::tag::LIBRARY))
}

/// The sources of the libraries in a payload of `FUNCTION DUMP`. The limit is as for [`restore`].
pub fn restore_libraries(payload: &[u8], max_inflated_bytes: usize) -> Result<Vec<Cow<'_, [u8]>>> {
    let (body, _) = open(payload).ok_or(Error::VersionOrChecksum)?;
    let mut reader = Reader::new(body, max_inflated_bytes);
    let mut sources = Vec::new();
    while reader.remaining() > 0 {
        match reader.byte()? {
            format::tag::LIBRARY => sources.push(reader.string()?.into_bytes()),
            other => return Err(Error::UnsupportedType(other)),
        }
    }
    Ok(sources)
}

/// Gives a payload its footer.
fn close(mut payload: Vec<u8>, version: Version) -> Vec<u8> {
    payload.extend(version.0.to_le_bytes());
    payload.extend(checksum(&payload));
    payload
}

/// Checks a payload's footer, and takes it off.
fn open(payload: &[u8]) -> Option<(&[u8], Version)> {
    let (covered, sum) = payload.split_last_chunk()?;
    let (body, version) = covered.split_last_chunk()?;
    let version = Version(u16::from_le_bytes(*version));
    (version.is_known() && checksum(covered) == *sum).then_some((body, version))
}

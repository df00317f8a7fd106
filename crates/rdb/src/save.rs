//! Writes values. Collections go out member by member, and their reader packs them as it likes.

use crate::format::{UNSET, prefix, tag};
use crate::{ValueRef, stream};

/// The tag of the encoding that suits a value.
pub fn tag(value: ValueRef<'_>) -> u8 {
    match value {
        ValueRef::String(_) => tag::STRING,
        ValueRef::List(_) => tag::LIST,
        ValueRef::Set(_) => tag::SET,
        ValueRef::SortedSet(_) => tag::SORTED_SET,
        ValueRef::Hash(hash) if hash.iter().any(|field| field.deadline_ms.is_some()) => {
            tag::VALKEY_EXPIRING_HASH
        }
        ValueRef::Hash(_) => tag::HASH,
        ValueRef::Stream(_) => tag::STREAM_3,
    }
}

/// Appends a value, in the encoding that [`tag()`] chose.
pub fn value(out: &mut Vec<u8>, tag: u8, value: ValueRef<'_>) {
    match value {
        ValueRef::String(bytes) => string(out, bytes),
        ValueRef::List(list) => {
            number(out, list.len() as u64);
            list.iter().for_each(|element| string(out, element));
        }
        ValueRef::Set(set) => {
            number(out, set.len() as u64);
            set.iter().for_each(|member| string(out, &member));
        }
        ValueRef::SortedSet(set) => {
            number(out, set.len() as u64);
            for (member, score) in set.iter() {
                string(out, member);
                out.extend(score.to_le_bytes());
            }
        }
        ValueRef::Hash(hash) => {
            number(out, hash.len() as u64);
            for field in hash.iter() {
                string(out, field.name);
                string(out, field.value);
                if tag == tag::VALKEY_EXPIRING_HASH {
                    out.extend(field.deadline_ms.unwrap_or(UNSET).to_le_bytes());
                }
            }
        }
        ValueRef::Stream(it) => stream::save(out, it),
    }
}

pub fn number(out: &mut Vec<u8>, value: u64) {
    let bytes = value.to_be_bytes();
    match value {
        ..0x40 => out.push(bytes[7]),
        0x40..0x4000 => out.extend([prefix::LENGTH_14 | bytes[6], bytes[7]]),
        0x4000..=0xffff_ffff => out.extend([prefix::LENGTH_32].iter().chain(&bytes[4..])),
        _ => out.extend([prefix::LENGTH_64].iter().chain(&bytes)),
    }
}

pub fn string(out: &mut Vec<u8>, bytes: &[u8]) {
    // The spare room is for what follows, which would else double a large string's buffer.
    out.reserve(bytes.len() + 32);
    number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

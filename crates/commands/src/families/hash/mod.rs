//! Hashes: their fields, and the deadlines of those.

mod expire;
mod field_list;
mod get;
mod set;
#[cfg(test)]
mod tests;

use hotslot_collections::hash::{Hash, HashView};
use hotslot_store::Keyspace;

use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "hash",
    acl: Acl::HASH,
    commands: &[get::COMMANDS, set::COMMANDS, expire::COMMANDS],
};

/// The hash at `key`. A missing key is an empty one.
#[inline]
fn read<'k>(keyspace: &'k mut Keyspace<'_>, key: &[u8]) -> Outcome<HashView<'k>> {
    Ok(keyspace.read::<Hash>(key)?.unwrap_or_default())
}

/// Answers an array with what `each` writes for every name. A missing key is an empty hash.
#[inline]
fn edit_each(
    cx: &mut Context<'_>,
    key: &[u8],
    names: Args<'_>,
    event: Event,
    mut each: impl FnMut(&mut Hash, &[u8], &mut Reply),
) -> Outcome {
    cx.out.array(names.len());
    cx.keyspace.edit_or_create::<Hash, _>(key, event, |hash| {
        names.iter().for_each(|name| each(hash, name, cx.out));
    })?;
    Ok(())
}

//! Lists: pushing, popping, moving, and the elements in between.

mod edit;
mod moves;
mod pop;
mod push;
mod read;
#[cfg(test)]
mod tests;

use crate::prelude::*;
use crate::text::EndNames;

pub(super) const FAMILY: Family = Family {
    group: "list",
    acl: Acl::LIST,
    commands: &[push::COMMANDS, pop::COMMANDS, moves::COMMANDS, read::COMMANDS, edit::COMMANDS],
};

const SIDES: EndNames = EndNames(b"LEFT", b"RIGHT");

/// Reads an index, which counts from the back if it is negative. It may be past the back.
fn index(argument: &[u8], len: usize) -> Outcome<Option<usize>> {
    let index = text::int(argument)?;
    Ok(usize::try_from(if index < 0 { index + len as i64 } else { index }).ok())
}

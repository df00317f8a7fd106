//! Strings as bitmaps, and as rows of small integers.

mod bits;
mod fields;
#[cfg(test)]
mod tests;

use crate::prelude::*;

pub(super) const FAMILY: Family =
    Family { group: "bitmap", acl: Acl::BITMAP, commands: &[bits::COMMANDS, fields::COMMANDS] };

const SETBIT: Event = Event::new(Class::String, "setbit");

/// The place of a bit, given in steps of `step` bits.
fn offset(cx: &Context<'_>, argument: &[u8], step: u32) -> Outcome<u64> {
    let offset = text::int(argument).ok().and_then(|steps| u64::try_from(steps).ok());
    offset
        .and_then(|steps| steps.checked_mul(step.into()))
        .filter(|bit| bit / 8 < cx.settings.proto_max_bulk_len as u64)
        .ok_or(Error::new("ERR bit offset is not an integer or out of range"))
}

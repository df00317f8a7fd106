//! Reads the `FIELDS numfields field ...` that ends the newer hash commands.

use crate::prelude::*;

const WRONG_COUNT: Error =
    Error::new("ERR numfields should be greater than 0 and match the provided number of fields");

/// Splits `args` into the options before FIELDS and the list that starts with it.
pub(super) fn after_options(args: Args<'_>) -> Outcome<(Args<'_>, Args<'_>)> {
    let start = args[..args.len() - 1].iter().position(|word| word.eq_ignore_ascii_case(b"FIELDS"));
    start.map(|start| args.split_at(start)).ok_or(WRONG_COUNT)
}

/// The names in a list.
pub(super) fn names(list: Args<'_>) -> Outcome<Args<'_>> {
    items(list, 1)?.ok_or(WRONG_COUNT)
}

/// The names and values in a list.
pub(super) fn pairs<'a>(list: Args<'a>) -> Outcome<&'a [[&'a [u8]; 2]]> {
    items(list, 2)?.and_then(text::pairs).ok_or(WRONG_COUNT)
}

/// What follows the count, if that is right. As in Valkey, any word may stand for FIELDS here.
pub(super) fn items(list: Args<'_>, per_field: usize) -> Outcome<Option<Args<'_>>> {
    let (count, items) = (text::int(list[1])?, &list[2..]);
    let expected = usize::try_from(count).ok().and_then(|count| count.checked_mul(per_field));
    Ok((count > 0 && expected == Some(items.len())).then_some(items))
}

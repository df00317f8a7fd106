//! Reading lists.

use hotslot_collections::list::{List, ListView};

use crate::prelude::*;
use crate::text::Indices;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("llen", 2, llen)
        .reads(Keys::INSPECT)
        .fast()
        .doc("key", "Returns the length of a list."),
    Command::new("lindex", 3, lindex)
        .reads(Keys::READ)
        .doc("key index", "Returns an element of a list."),
    Command::new("lrange", 4, lrange)
        .reads(Keys::READ)
        .doc("key start stop", "Returns consecutive elements of a list."),
    Command::new("lpos", -3, lpos).reads(Keys::READ).doc(
        "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
        "Returns the indices at which a list has an element.",
    ),
];

fn llen(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    cx.out.count(cx.keyspace.read::<List>(args[1])?.map_or(0, ListView::len));
    Ok(())
}

fn lindex(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let element = match cx.keyspace.read::<List>(args[1])? {
        Some(list) => super::index(args[2], list.len())?.and_then(|index| list.get(index)),
        None => None,
    };
    cx.out.bulk_or_null(element);
    Ok(())
}

fn lrange(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let indices = Indices::parse(args[2], args[3])?;
    let choose = |list: ListView<'_>| indices.within(list.len());
    cx.list_members::<List>(args[1], choose, |list, indices, lister| {
        let elements = list.range(indices);
        lister.out.array(elements.len());
        lister.each(elements, |out, element| out.bulk(element));
    })
}

/// The options of LPOS.
struct Search {
    /// The first match to report, from 1. A negative one searches from the back.
    rank: i64,
    count: Option<usize>,
    max_len: usize,
}

impl Search {
    fn parse(mut words: Words<'_>) -> Outcome<Self> {
        const ZERO_RANK: Error = Error::new(
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
             or use negative to start from the end of the list",
        );
        let limit = |argument, error| {
            text::at_least(argument, 0, error)
                .map(|limit| if limit == 0 { usize::MAX } else { limit })
        };
        let mut search = Self { rank: 1, count: None, max_len: usize::MAX };
        while let Some(keyword) = words.keyword() {
            match (&*keyword, words.value()?) {
                (b"RANK", b"0") => return Err(ZERO_RANK),
                (b"RANK", rank) => search.rank = text::int_in(rank, -i64::MAX..=i64::MAX)?,
                (b"COUNT", count) => {
                    search.count = Some(limit(count, "ERR COUNT can't be negative")?)
                }
                (b"MAXLEN", len) => search.max_len = limit(len, "ERR MAXLEN can't be negative")?,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(search)
    }

    fn reply<'a>(
        &self,
        out: &mut Reply,
        wanted: &[u8],
        elements: impl Iterator<Item = (usize, &'a [u8])>,
    ) {
        let matches = elements.take(self.max_len).filter(|&(_, element)| element == wanted);
        let mut indices =
            matches.map(|(index, _)| index).skip(self.rank.unsigned_abs() as usize - 1);
        if let Some(count) = self.count {
            let mark = out.mark();
            let found = indices.take(count).inspect(|&index| out.count(index)).count();
            out.insert(mark, |out| out.array(found));
        } else if let Some(index) = indices.next() {
            out.count(index);
        } else {
            out.null();
        }
    }
}

fn lpos(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let search = Search::parse(Words(&args[3..]))?;
    let elements = cx.keyspace.read::<List>(args[1])?.map(ListView::iter).unwrap_or_default();
    if search.rank > 0 {
        search.reply(cx.out, args[2], elements.enumerate());
    } else {
        search.reply(cx.out, args[2], elements.enumerate().rev());
    }
    Ok(())
}

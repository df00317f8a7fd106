//! The arguments and the reply that SCAN, HSCAN, SSCAN and ZSCAN have in common.

use hotslot_resp::{Mark, Reply};

use super::{Words, int, matches};
use crate::error::{Error, Outcome};
use crate::table::Args;

pub(crate) struct ScanOptions<'a> {
    pattern: Option<&'a [u8]>,
    /// About how many items to look at.
    pub count: usize,
}

impl<'a> ScanOptions<'a> {
    pub fn cursor(argument: &[u8]) -> Outcome<u64> {
        let cursor = str::from_utf8(argument).ok().and_then(|text| text.parse().ok());
        cursor.ok_or(Error::new("ERR invalid cursor"))
    }

    /// Reads MATCH and COUNT. `other` gets any other keyword, and the arguments after it.
    pub fn parse(
        options: Args<'a>,
        mut other: impl FnMut(&[u8], &mut Words<'a>) -> Outcome,
    ) -> Outcome<Self> {
        let mut parsed = Self { pattern: None, count: 10 };
        let mut words = Words(options);
        while let Some(keyword) = words.keyword() {
            match &*keyword {
                b"MATCH" => {
                    parsed.pattern = Some(words.value()?).filter(|&pattern| pattern != b"*")
                }
                b"COUNT" => {
                    let count = usize::try_from(int(words.value()?)?).ok();
                    parsed.count = count.filter(|&count| count > 0).ok_or(Error::SYNTAX)?;
                }
                keyword => other(keyword, &mut words)?,
            }
        }
        Ok(parsed)
    }

    #[inline]
    pub fn wants(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| matches(pattern, name))
    }

    /// Makes a whole reply of the `items` that were written since `mark`.
    pub fn finish(out: &mut Reply, mark: Mark, cursor: u64, items: usize) {
        out.insert(mark, |out| {
            out.array(2);
            out.bulk_int(cursor);
            out.array(items);
        });
    }
}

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

    /// Reads the options for a scan of a collection with this many `members`, and says whether its
    /// own `flag` is among them. As in Redis, those for a missing key are not looked at.
    pub fn for_members(
        options: Args<'a>,
        members: usize,
        flag: Option<&[u8]>,
    ) -> Outcome<(Self, bool)> {
        let mut has_flag = false;
        let parsed = Self::parse(if members == 0 { &[] } else { options }, |keyword, _| {
            has_flag = flag == Some(keyword);
            if has_flag { Ok(()) } else { Err(Self::misplaced(keyword)) }
        })?;
        Ok((parsed, has_flag))
    }

    /// The error for a keyword that a command does not take.
    pub fn misplaced(keyword: &[u8]) -> Error {
        match keyword {
            b"NOVALUES" => Error::new("ERR NOVALUES option can only be used in HSCAN"),
            b"NOSCORES" => Error::new("ERR NOSCORES option can only be used in ZSCAN"),
            _ => Error::SYNTAX,
        }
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

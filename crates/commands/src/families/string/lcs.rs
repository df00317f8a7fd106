//! LCS: the longest common subsequence of two strings.
//!
//! The usual table of lengths rises by at most one from cell to cell, so a row is kept as one bit
//! for each cell, and a whole word of it is computed with one addition (Hyyrö's method).

use std::ops::RangeInclusive;

use crate::prelude::*;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("lcs", -3, lcs).reads(&[Keys::range(1, 2, KeyUse::READ)]).doc(
        "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
        "Returns the longest common subsequence of two strings.",
    )];

/// For each prefix of `a`, a row in which a clear bit marks a byte of `b` that adds to the length.
struct Lengths {
    rows: Vec<u64>,
    words: usize,
}

impl Lengths {
    fn new(a: &[u8], b: &[u8]) -> Self {
        let words = b.len().div_ceil(64);
        // Where in `b` each byte of `a` is. Other bytes take no memory, since `b` may be long.
        let mut places = vec![Vec::new(); 256];
        a.iter().for_each(|&byte| places[usize::from(byte)].resize(words, 0_u64));
        for (position, &byte) in b.iter().enumerate() {
            if let Some(word) = places[usize::from(byte)].get_mut(position / 64) {
                *word |= 1 << (position % 64);
            }
        }
        let mut rows = Vec::with_capacity((a.len() + 1) * words);
        rows.resize(words, u64::MAX);
        for &byte in a {
            let mut carry = false;
            for &matches in &places[usize::from(byte)] {
                let above = rows[rows.len() - words];
                let (sum, carried) = above.carrying_add(above & matches, carry);
                rows.push(sum | above & !matches);
                carry = carried;
            }
        }
        Self { rows, words }
    }

    /// Whether byte `j` of `b` adds to the length for the first `i` bytes of `a`.
    fn rises(&self, i: usize, j: usize) -> bool {
        self.rows[i * self.words + j / 64] >> (j % 64) & 1 == 0
    }
}

/// The positions in `a` and `b` of each byte of the subsequence, the last first.
fn common(a: &[u8], b: &[u8]) -> Vec<(usize, usize)> {
    let (mut i, mut j, mut found) = (a.len(), b.len(), Vec::new());
    if i == 0 || j == 0 {
        return found;
    }
    let lengths = Lengths::new(a, b);
    while i > 0 && j > 0 {
        if a[i - 1] == b[j - 1] {
            (i, j) = (i - 1, j - 1);
            found.push((i, j));
        } else if lengths.rises(i, j - 1) {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    found
}

fn lcs(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let entries = cx.keyspace.get_all(&args[1..3]);
    let string =
        |n: usize| entries[n].map_or(Ok(&[][..]), |entry| entry.string().map(|it| it.bytes()));
    let (Ok(a), Ok(b)) = (string(0), string(1)) else {
        return Err(Error::new("ERR The specified keys must contain string values"));
    };
    let (mut len, mut idx, mut with_len, mut min_len) = (false, false, false, 0);
    let mut words = Words(&args[3..]);
    while let Some(keyword) = words.keyword() {
        match &*keyword {
            b"LEN" => len = true,
            b"IDX" => idx = true,
            b"WITHMATCHLEN" => with_len = true,
            b"MINMATCHLEN" => min_len = text::int(words.value()?)?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
    }
    if len && idx {
        return Err(Error::new(
            "ERR If you want both the length and indexes, please just use IDX.",
        ));
    }
    // Redis's limit, on a table of four bytes a cell, which here bounds the time.
    if (a.len() + 1).saturating_mul(b.len() + 1) > cx.settings.proto_max_bulk_len / 4 {
        return Err(Error::new(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }
    let found = common(a, b);
    match (len, idx) {
        (true, _) => cx.out.count(found.len()),
        (_, true) => write_runs(cx.out, &found, min_len, with_len),
        _ => cx.out.bulk(found.iter().rev().map(|&(i, _)| a[i]).collect::<Vec<_>>()),
    }
    Ok(())
}

fn write_runs(out: &mut Reply, found: &[(usize, usize)], min_len: usize, with_len: bool) {
    let runs = found.chunk_by(|later, earlier| *later == (earlier.0 + 1, earlier.1 + 1));
    let runs: Vec<_> = runs.filter(|run| run.len() >= min_len).collect();
    let write_range = |out: &mut Reply, range: RangeInclusive<usize>| {
        out.array(2);
        out.count(*range.start());
        out.count(*range.end());
    };
    out.map(2);
    out.bulk("matches");
    out.array(runs.len());
    for run in runs {
        let (last, first) = (run[0], run[run.len() - 1]);
        out.array(2 + usize::from(with_len));
        write_range(out, first.0..=last.0);
        write_range(out, first.1..=last.1);
        if with_len {
            out.count(run.len());
        }
    }
    out.bulk("len");
    out.count(found.len());
}

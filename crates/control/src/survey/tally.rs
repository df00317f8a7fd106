//! What a survey keeps of the keys that it has seen. Its size does not depend on their number.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use tonic::Status;

use crate::proto::{Findings, KeySize, NamedShare, Share, SurveyRequest};

const MAX_LISTED: u32 = 1000;
const MAX_DELIMITERS: usize = 16;
const MAX_NAME_BYTES: usize = 512;
const MAX_PREFIX_BYTES: usize = 128;

/// With this many prefixes, the smaller half is forgotten.
const MAX_KEPT_PREFIXES: usize = 4096;

/// What a survey notes of one key.
#[derive(Clone, Copy)]
pub struct SeenKey<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its numbered database.
    pub database: u8,
    /// Its type.
    pub kind: &'static str,
    /// Its memory.
    pub bytes: u64,
    /// Its members, if it is a collection.
    pub members: Option<u64>,
    /// Whether it has a deadline.
    pub has_ttl: bool,
}

pub(super) struct Tally {
    request: SurveyRequest,
    total: Share,
    types: Shares,
    prefixes: Shares,
    by_bytes: Ranking,
    by_members: Ranking,
}

impl Tally {
    pub fn new(mut request: SurveyRequest) -> Result<Self, Status> {
        if request.largest_keys.max(request.largest_prefixes) > MAX_LISTED {
            return Err(Status::invalid_argument(format!("at most {MAX_LISTED} can be listed")));
        }
        match request.delimiters.len() {
            0 => request.delimiters.push(b':'),
            1..=MAX_DELIMITERS => {}
            _ => Err(Status::invalid_argument(format!("at most {MAX_DELIMITERS} delimiters")))?,
        }
        let ranking = || Ranking { room: request.largest_keys as usize, ..Ranking::default() };
        let (by_bytes, by_members) = (ranking(), ranking());
        let (total, types, prefixes) = Default::default();
        Ok(Self { request, total, types, prefixes, by_bytes, by_members })
    }

    pub fn keys(&self) -> u64 {
        self.total.keys
    }

    pub fn count(&mut self, key: SeenKey<'_>) {
        let SeenKey { name, bytes, members, has_ttl, .. } = key;
        let (keys_without_ttl, bytes_without_ttl) = if has_ttl { (0, 0) } else { (1, bytes) };
        let share = Share { keys: 1, bytes, keys_without_ttl, bytes_without_ttl };
        add(&mut self.total, share);
        self.types.add(key.kind.as_bytes(), share);
        if self.request.largest_prefixes > 0 {
            self.prefixes.add(self.prefix_of(name), share);
        }
        let describe = || KeySize {
            name: name[..name.len().min(MAX_NAME_BYTES)].to_vec(),
            name_bytes: name.len() as u64,
            database: key.database.into(),
            kind: key.kind.to_owned(),
            bytes,
            members,
            has_ttl,
            node: String::new(),
        };
        self.by_bytes.offer(bytes, describe);
        members.inspect(|&members| self.by_members.offer(members, describe));
    }

    /// Adds what the primary at `node` has found.
    pub fn merge(&mut self, findings: Findings, node: &str) {
        add(&mut self.total, findings.total.unwrap_or_default());
        self.types.merge(findings.types);
        self.prefixes.merge(findings.prefixes);
        self.prefixes.error_bytes += findings.prefix_error_bytes;
        let placed = |key| KeySize { node: node.to_owned(), ..key };
        for key in findings.largest_by_bytes {
            self.by_bytes.offer(key.bytes, || placed(key));
        }
        for key in findings.largest_by_members {
            self.by_members.offer(key.members(), || placed(key));
        }
    }

    /// Lists every prefix that it has kept, since a small one here may be large in the cluster.
    pub fn into_findings(self) -> Findings {
        Findings {
            total: Some(self.total),
            types: self.types.into_list(),
            prefix_error_bytes: self.prefixes.error_bytes,
            prefixes: self.prefixes.into_list(),
            largest_by_bytes: self.by_bytes.keys.into_values().collect(),
            largest_by_members: self.by_members.keys.into_values().collect(),
        }
    }

    fn prefix_of<'a>(&self, name: &'a [u8]) -> &'a [u8] {
        let bytes = name.iter().take(MAX_PREFIX_BYTES).zip(1..);
        let ends = bytes.filter(|(byte, _)| self.request.delimiters.contains(byte));
        &name[..ends.take(self.request.depth.max(1) as usize).last().map_or(0, |(_, end)| end)]
    }
}

fn add(sum: &mut Share, more: Share) {
    sum.keys += more.keys;
    sum.bytes += more.bytes;
    sum.keys_without_ttl += more.keys_without_ttl;
    sum.bytes_without_ttl += more.bytes_without_ttl;
}

/// Shares by name, of which the large ones are kept.
#[derive(Default)]
struct Shares {
    by_name: HashMap<Vec<u8>, Share>,
    /// The most that one name has lost by being forgotten.
    error_bytes: u64,
}

impl Shares {
    fn add(&mut self, name: &[u8], share: Share) {
        if let Some(sum) = self.by_name.get_mut(name) {
            return add(sum, share);
        }
        if self.by_name.len() >= MAX_KEPT_PREFIXES {
            let mut sizes: Vec<_> = self.by_name.values().map(|share| share.bytes).collect();
            let median = *sizes.select_nth_unstable(MAX_KEPT_PREFIXES / 2).1;
            self.by_name.retain(|_, share| share.bytes > median);
            self.error_bytes += median;
        }
        self.by_name.insert(name.to_vec(), share);
    }

    fn merge(&mut self, list: Vec<NamedShare>) {
        list.into_iter().for_each(|it| self.add(&it.name, it.share.unwrap_or_default()));
    }

    fn into_list(self) -> Vec<NamedShare> {
        let mut list: Vec<_> = self.by_name.into_iter().collect();
        list.sort_unstable_by(|a, b| (b.1.bytes, &a.0).cmp(&(a.1.bytes, &b.0)));
        list.into_iter().map(|(name, share)| NamedShare { name, share: Some(share) }).collect()
    }
}

/// The largest keys so far.
#[derive(Default)]
struct Ranking {
    room: usize,
    /// By size, and then by the order of their coming.
    keys: BTreeMap<(Reverse<u64>, u64), KeySize>,
    admitted: u64,
}

impl Ranking {
    fn offer(&mut self, size: u64, describe: impl FnOnce() -> KeySize) {
        let place = (Reverse(size), self.admitted);
        if self.keys.len() == self.room {
            match self.keys.last_entry() {
                Some(smallest) if place < *smallest.key() => smallest.remove(),
                _ => return,
            };
        }
        self.keys.insert(place, describe());
        self.admitted += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(delimiters: &str, depth: u32) -> Tally {
        let delimiters = delimiters.into();
        Tally::new(SurveyRequest { largest_keys: 2, largest_prefixes: 2, delimiters, depth })
            .unwrap()
    }

    fn key(name: &str, bytes: u64) -> SeenKey<'_> {
        let name = name.as_bytes();
        SeenKey { name, database: 0, kind: "string", bytes, members: None, has_ttl: false }
    }

    #[test]
    fn prefixes() {
        let check = |delimiters, depth, name: &str, expected: &str| {
            assert_eq!(tally(delimiters, depth).prefix_of(name.as_bytes()), expected.as_bytes());
        };
        check("", 0, "user:1:city", "user:");
        check("", 2, "user:1:city", "user:1:");
        check("", 9, "user:1", "user:");
        check("", 1, "user", "");
        check("/.", 2, "a:b.c/d/e", "a:b.c/");
        check("", 1, &format!("{}:", "k".repeat(MAX_PREFIX_BYTES)), "");
    }

    #[test]
    fn a_large_prefix_is_found_among_countless_small_ones() {
        let mut tally = tally("", 1);
        for number in 0..50_000 {
            tally.count(key(&format!("{number}:"), 100));
            if number >= 20_000 && number % 10 == 0 {
                tally.count(key("late:", 10));
            }
        }
        let findings = tally.into_findings();
        assert!(findings.prefixes.len() <= MAX_KEPT_PREFIXES);
        assert_eq!(findings.total.unwrap().bytes, 5_030_000);
        assert_eq!(findings.prefixes[0].name, b"late:");
        let missed_bytes = 30_000 - findings.prefixes[0].share.unwrap().bytes;
        assert!((missed_bytes.max(1)..3000).contains(&findings.prefix_error_bytes));
    }

    #[test]
    fn the_largest_keys_of_all_nodes_are_kept_in_order() {
        let mut all = tally("", 1);
        for (node, sizes) in [("one", [5, 9, 1]), ("two", [2, 3, 7])] {
            let mut own = tally("", 1);
            sizes.into_iter().for_each(|bytes| own.count(key("k", bytes)));
            all.merge(own.into_findings(), node);
        }
        let largest = all.into_findings().largest_by_bytes;
        let largest: Vec<_> = largest.iter().map(|key| (key.bytes, key.node.as_str())).collect();
        assert_eq!(largest, [(9, "one"), (7, "two")]);
    }
}

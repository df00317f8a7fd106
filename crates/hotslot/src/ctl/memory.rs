//! `ctl memory`, for people and for programs.

use hotslot_control::AdminClient;
use hotslot_control::proto::{Findings, NamedShare, Share, SurveyRequest};
use serde_json::{Value, json};
use tonic::Status;

use super::Report;
use super::survey::{printable, survey};
use super::table::{size, table};

#[derive(clap::Args)]
pub struct Args {
    /// How many prefixes to list.
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1000))]
    count: u32,
    /// The characters, any of which ends a part of a key.
    #[arg(long, default_value = ":", value_name = "CHARACTERS", value_parser = ascii)]
    delimiters: String,
    /// How many parts make a prefix.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    depth: u32,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

fn ascii(text: &str) -> Result<String, &'static str> {
    let is_valid = text.is_ascii() && !text.is_empty();
    is_valid.then(|| text.to_owned()).ok_or("give one or more ASCII characters")
}

impl Args {
    pub(super) async fn run(&self, admin: AdminClient) -> Result<Report, Status> {
        let request = SurveyRequest {
            largest_keys: 0,
            largest_prefixes: self.count,
            delimiters: self.delimiters.clone().into(),
            depth: self.depth,
        };
        let surveyed = survey(admin, request).await?;
        let findings = &surveyed.findings;
        Ok(if self.json { surveyed.json(json(findings)) } else { surveyed.text(text(findings)) })
    }
}

/// The keys whose prefix is not listed.
fn unlisted(findings: &Findings) -> Share {
    let listed = findings.prefixes.iter().filter_map(|prefix| prefix.share);
    listed.fold(findings.total.unwrap_or_default(), |rest, share| Share {
        keys: rest.keys - share.keys,
        bytes: rest.bytes - share.bytes,
        keys_without_ttl: rest.keys_without_ttl - share.keys_without_ttl,
        bytes_without_ttl: rest.bytes_without_ttl - share.bytes_without_ttl,
    })
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn text(findings: &Findings) -> Vec<String> {
    let total = findings.total.unwrap_or_default();
    let row = |name: String, Share { keys, bytes, bytes_without_ttl, .. }| {
        let shares = [percent(bytes, total.bytes), percent(bytes_without_ttl, bytes)];
        let [of_all, without_ttl] = shares;
        [size(bytes), of_all, keys.to_string(), without_ttl, name]
    };
    let rows = |title: &str, list: &[NamedShare]| -> Vec<_> {
        let heading = ["MEMORY", "SHARE", "KEYS", "WITHOUT TTL", title].map(String::from);
        let name = |name: &[u8]| if name.is_empty() { "(none)".into() } else { printable(name) };
        let rows = list.iter().map(|it| row(name(&it.name), it.share.unwrap_or_default()));
        std::iter::once(heading).chain(rows).collect()
    };
    let mut prefixes = rows("PREFIX", &findings.prefixes);
    let rest = Some(unlisted(findings)).filter(|rest| rest.keys > 0);
    prefixes.extend(rest.map(|rest| row("(others)".into(), rest)));
    let mut prefixes = table(&prefixes);
    if findings.prefix_error_bytes > 0 {
        let error = size(findings.prefix_error_bytes);
        prefixes += &format!("\nThere are too many prefixes to keep: each may lack up to {error}.");
    }
    let without_ttl = format!(
        "Keys without a TTL: {}, in {} ({} of the memory).",
        total.keys_without_ttl,
        size(total.bytes_without_ttl),
        percent(total.bytes_without_ttl, total.bytes),
    );
    vec![without_ttl, table(&rows("TYPE", &findings.types)), prefixes]
}

fn json(findings: &Findings) -> Value {
    let list = |field: &str, list: &[NamedShare]| -> Value {
        let named = |it: &NamedShare| {
            let mut object = share_json(it.share.unwrap_or_default());
            object[field] = printable(&it.name).into();
            object
        };
        list.iter().map(named).collect()
    };
    json!({
        "total": share_json(findings.total.unwrap_or_default()),
        "types": list("type", &findings.types),
        "prefixes": list("prefix", &findings.prefixes),
        "other_prefixes": share_json(unlisted(findings)),
        "prefix_error_bytes": findings.prefix_error_bytes,
    })
}

fn share_json(share: Share) -> Value {
    json!({
        "keys": share.keys,
        "bytes": share.bytes,
        "keys_without_ttl": share.keys_without_ttl,
        "bytes_without_ttl": share.bytes_without_ttl,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_add_up_to_the_total() {
        let share = |keys, bytes, keys_without_ttl, bytes_without_ttl| {
            Some(Share { keys, bytes, keys_without_ttl, bytes_without_ttl })
        };
        let named = |name: &str, share| NamedShare { name: name.into(), share };
        let findings = Findings {
            total: share(10, 4096, 3, 1024),
            types: vec![named("hash", share(10, 4096, 3, 1024))],
            prefixes: vec![named("user:", share(6, 2048, 1, 512)), named("", share(2, 1536, 0, 0))],
            ..Findings::default()
        };
        let expected = "\
Keys without a TTL: 3, in 1.0 KiB (25.0% of the memory).
MEMORY   SHARE   KEYS  WITHOUT TTL  TYPE
4.0 KiB  100.0%  10    25.0%        hash
MEMORY   SHARE  KEYS  WITHOUT TTL  PREFIX
2.0 KiB  50.0%  6     25.0%        user:
1.5 KiB  37.5%  2     0.0%         (none)
512 B    12.5%  2     100.0%       (others)";
        assert_eq!(text(&findings).join("\n"), expected);
    }
}

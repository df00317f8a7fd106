//! `ctl bigkeys`, for people and for programs.

use hotslot_control::AdminClient;
use hotslot_control::proto::{KeySize, SurveyRequest};
use serde_json::{Value, json};
use tonic::Status;

use super::Report;
use super::survey::{printable, survey};
use super::table::{size, table};

#[derive(clap::Args)]
pub struct Args {
    /// How many keys each list has.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    count: u32,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(&self, admin: AdminClient) -> Result<Report, Status> {
        let request = SurveyRequest { largest_keys: self.count, ..SurveyRequest::default() };
        let surveyed = survey(admin, request).await?;
        let by_bytes = &surveyed.findings.largest_by_bytes;
        let by_members = &surveyed.findings.largest_by_members;
        if self.json {
            let list = |keys: &[KeySize]| keys.iter().map(key_json).collect::<Value>();
            let lists = json!({ "by_bytes": list(by_bytes), "by_members": list(by_members) });
            return Ok(surveyed.json(lists));
        }
        let lists = [("bytes", by_bytes), ("members", by_members)];
        let lists = lists.into_iter().filter(|(_, keys)| !keys.is_empty());
        Ok(surveyed.text(lists.map(|(measure, keys)| section(measure, keys))))
    }
}

fn section(measure: &str, keys: &[KeySize]) -> String {
    let heading = ["MEMORY", "MEMBERS", "TYPE", "TTL", "NODE", "DB", "KEY"].map(String::from);
    let rows: Vec<_> = std::iter::once(heading).chain(keys.iter().map(row)).collect();
    format!("The largest by {measure}:\n{}", table(&rows))
}

fn row(key: &KeySize) -> [String; 7] {
    let mut name = printable(&key.name);
    if key.name_bytes > key.name.len() as u64 {
        name += &format!("... ({} bytes)", key.name_bytes);
    }
    [
        size(key.bytes),
        key.members.map_or_else(|| "-".into(), |members| members.to_string()),
        key.kind.clone(),
        if key.has_ttl { "yes" } else { "no" }.into(),
        key.node.clone(),
        key.database.to_string(),
        name,
    ]
}

fn key_json(key: &KeySize) -> Value {
    json!({
        "key": printable(&key.name),
        "key_bytes": key.name_bytes,
        "database": key.database,
        "type": key.kind,
        "bytes": key.bytes,
        "members": key.members,
        "has_ttl": key.has_ttl,
        "node": key.node,
    })
}

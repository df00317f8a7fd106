//! Carries out the surveys of `hotslot ctl`, on a core and between its clients' requests.
//!
//! A thread apart could be descheduled while it held a shard, and so stall every core.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hotslot_commands::Server;
use hotslot_control::{SeenKey, Survey};
use hotslot_store::{DATABASES, Keyspace, ShardSet};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::spawn_local;
use tokio::time::sleep;

/// A shard is held for this many keys at a time.
const KEYS_PER_HOLD: usize = 256;

/// A survey works and rests in turns of this length, so that clients keep most of the core.
const TURN: Duration = Duration::from_micros(500);

const REPORT_PERIOD: Duration = Duration::from_millis(100);

pub(crate) async fn take_surveys(server: Arc<Server>, mut surveys: UnboundedReceiver<Survey>) {
    while let Some(survey) = surveys.recv().await {
        spawn_local(carry_out(Arc::clone(&server), survey));
    }
}

async fn carry_out(server: Arc<Server>, mut survey: Survey) {
    let (mut rested, mut reported) = (Instant::now(), Instant::now());
    let shards = server.store().each_shard();
    for (shard, database) in shards.flat_map(|shard| (0..DATABASES).map(move |db| (shard, db))) {
        let mut cursor = 0;
        loop {
            let next = step(&server, &mut survey, shard, database, cursor);
            if next.is_none() || rested.elapsed() >= TURN {
                sleep(TURN).await;
                rested = Instant::now();
            }
            if survey.is_abandoned() {
                return;
            }
            if reported.elapsed() >= REPORT_PERIOD {
                survey.report(server.store().recent_keys() as u64);
                reported = Instant::now();
            }
            match next {
                Some(0) => break,
                next => cursor = next.unwrap_or(cursor),
            }
        }
    }
    survey.finish();
}

/// Goes through some keys, unless their shard is busy. Returns the next cursor.
fn step(
    server: &Server,
    survey: &mut Survey,
    shard: ShardSet,
    database: u8,
    cursor: u64,
) -> Option<u64> {
    let mut keyspace = Keyspace::new(server.store(), server.now_ms(), 0);
    keyspace.db = database;
    keyspace.acquire(shard).then(|| {
        keyspace.scan(cursor, KEYS_PER_HOLD, |entry| {
            survey.see(SeenKey {
                name: entry.key(),
                database,
                kind: entry.kind().name(),
                bytes: entry.memory_bytes() as u64,
                members: entry.members().map(|members| members as u64),
                has_ttl: entry.deadline_ms().is_some(),
            });
        })
    })
}

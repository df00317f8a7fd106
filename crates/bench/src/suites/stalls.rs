//! The longest that one client's GET waits while another client does something heavy.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow, ensure};

use super::{Filter, Scale, expire_together, on_fresh_servers, sleep_until};
use crate::client::Client;
use crate::server::{Lab, Product, Server, wait_until};
use crate::table::{Better, Table, Target};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    scale: Scale,
}

/// The pause between the bystander's GETs, and so about how much of a stall it can miss.
const PROBE_GAP: Duration = Duration::from_micros(300);
const BRIEF: Target = Target::Value(10.0);
const HALF_OF_VALKEY: Target = Target::Ratio(0.5);

const STRINGS: &str = "SET key:<k10> <v32> => +OK";
const BIG_SET: &str = "SADD big (100 m<m9> ) => :<n>";
const M: usize = 1_000_000;

/// What the heavy client does to `count` keys or members.
#[derive(Clone, Copy)]
enum Action {
    /// Runs a template over all of them.
    Fill(&'static str),
    /// Runs a template once. `#` stands for the count, and `##` for twice that.
    Run(&'static str),
    /// Gives the keys of this name one deadline, and waits until they have gone.
    Expire(&'static str),
    /// Runs a template this many times, in one pipeline.
    Repeat(&'static str, usize),
    /// Gives the fields of a hash one deadline, and reads the hash just after it.
    ExpireFields,
    /// Lowers the memory limit, and waits until the big key has gone.
    Evict,
    HalveMaxmemory,
}
use Action::*;

/// A label, the template that loads the data, the count, what is then watched, and the target.
#[rustfmt::skip]
const CASES: [(&str, Option<&str>, usize, Action, Target); 18] = [
    ("nothing heavy: the noise of the machine", None, 1, Run("PING => +PONG"), Target::None),
    ("growth to 10M keys", None, 10 * M, Fill(STRINGS), BRIEF),
    ("growth to 10M keys in one slot", None, 10 * M, Fill("SET {a}<k11> <v32> => +OK"), BRIEF),
    ("DEL of a 2M-member set", Some(BIG_SET), 2 * M, Run("DEL big => :1"), BRIEF),
    ("overwrite of a 2M-member set", Some(BIG_SET), 2 * M, Run("SET big small => +OK"), BRIEF),
    ("expiry of a 2M-member set", Some(BIG_SET), 2 * M, Expire("big"), BRIEF),
    ("eviction of a 2M-member set", Some(BIG_SET), 2 * M, Evict, BRIEF),
    ("KEYS over 3M keys", Some(STRINGS), 3 * M, Run("KEYS key:* => array:#"), BRIEF),
    ("FLUSHALL of 3M keys", Some(STRINGS), 3 * M, Run("FLUSHALL => +OK"), BRIEF),
    ("1M keys expiring at once", Some(STRINGS), M, Expire("key:<k10>"), BRIEF),
    ("halving `maxmemory` with 3M keys", Some(STRINGS), 3 * M, HalveMaxmemory, BRIEF),
    ("growth to 2M hashes with field TTLs", None, 2 * M, Fill("HSETEX key:<k10> EX 3600 FIELDS 1 f v => :1"), BRIEF),
    ("COPY of a 2M-member set", Some(BIG_SET), 2 * M, Run("COPY big copy => :1"), BRIEF),
    ("a pipeline of 100,000 scans of a list", Some("RPUSH big e<k9> => int"), 2_000, Repeat("LPOS big <k> => nil", 100_000), BRIEF),
    ("reading a hash as its 1M fields expire", None, M, ExpireFields, BRIEF),
    ("HGETALL of 2M fields", Some("HSET big (100 f<m7> <v12> ) => :<n>"), 2 * M, Run("HGETALL big => array:##"), HALF_OF_VALKEY),
    ("SMEMBERS of 2M members", Some(BIG_SET), 2 * M, Run("SMEMBERS big => array:#"), HALF_OF_VALKEY),
    ("LRANGE of 2M elements", Some("RPUSH big (100 e<m9> ) => int"), 2 * M, Run("LRANGE big 0 -1 => array:#"), HALF_OF_VALKEY),
];

pub fn run(lab: &Lab, &Options { ref filter, scale }: &Options) -> Result<()> {
    let title = scale.title("The longest wait of a bystander's GET, ms");
    let baselines = vec![Some(Product::Valkey)];
    let mut table = Table::with_baselines(&title, &lab.products(), Better::Lower, baselines);
    for (label, setup, count, action, target) in CASES {
        if !filter.admits(label) {
            continue;
        }
        let count = scale.of(count);
        let figures = on_fresh_servers(lab, |server, client| {
            setup.map_or(Ok(()), |template| client.fill(template, 0..count, count))?;
            server.settle()?;
            Ok((action.watch(server, client, count)?.as_secs_f64() * 1e3).into())
        });
        table.row(label, figures, target);
    }
    table.finish()
}

impl Action {
    fn watch(self, server: &Server, client: &mut Client, count: usize) -> Result<Duration> {
        match self {
            Fill(template) => longest_wait(server, || client.fill(template, 0..count, count)),
            Run(template) => {
                let twice = template.replace("##", &(count * 2).to_string());
                longest_wait(server, || client.run(&twice.replace('#', &count.to_string())))
            }
            Expire(key) => {
                let command = |unix_ms| format!("PEXPIREAT {key} {unix_ms} => :1");
                let (keys, deadline) =
                    (client.key_count()?, expire_together(client, 0..count, 1, command)?);
                longest_wait(server, || await_expiry(client, keys, deadline))
            }
            Repeat(template, times) => longest_wait(server, || client.fill(template, 0..times, 1)),
            ExpireFields => {
                const FIELDS: &str = "FIELDS <n> (100 f<m7> v ) => :1";
                let command = |unix_ms| format!("HSETEX big PXAT {unix_ms} {FIELDS}");
                let deadline = expire_together(client, 0..1, count, command)?;
                longest_wait(server, || {
                    sleep_until(deadline + Duration::from_millis(2));
                    client.run("HGET big f0000000 => nil")
                })
            }
            Evict => longest_wait(server, || evict_big_key(client)),
            HalveMaxmemory => longest_wait(server, || halve_maxmemory(client)),
        }
    }
}

fn await_expiry(client: &mut Client, keys: usize, deadline: SystemTime) -> Result<()> {
    sleep_until(deadline);
    wait_until("the keys to expire", || Ok(client.info(&["expired_keys"])? >= keys))
}

/// With the limit below its size, the big key has to go under any policy.
fn evict_big_key(client: &mut Client) -> Result<()> {
    let used_bytes = client.info(&["used_memory"])?;
    client.set_maxmemory(used_bytes * 3 / 4)?;
    wait_until("the set to be evicted", || Ok(client.ask("EXISTS big")?.as_deref() == Some(b"0")))
}

fn halve_maxmemory(client: &mut Client) -> Result<()> {
    let limit_bytes = client.info(&["used_memory"])? / 2;
    client.set_maxmemory(limit_bytes)?;
    // The peers hover around the limit, because they count their buffers too.
    let near_bytes = limit_bytes + limit_bytes / 20;
    wait_until("eviction to end", || Ok(client.info(&["used_memory"])? <= near_bytes))
}

/// Sends GETs until `heavy` has ended, and the server has finished what it left for later.
fn longest_wait(server: &Server, heavy: impl FnOnce() -> Result<()> + Send) -> Result<Duration> {
    let mut bystander = server.connect()?;
    // The heavy client may flush or evict this key, so a miss is as good as a hit.
    bystander.run("SET bystander here => +OK")?;
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            // The two clients share a core, and the bystander comes first.
            rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19)?;
            heavy()?;
            server.settle()
        });
        let mut longest = Duration::ZERO;
        while !worker.is_finished() {
            let start = Instant::now();
            let found = bystander.ask("GET bystander")?;
            longest = longest.max(start.elapsed());
            ensure!(found.is_none_or(|value| value == b"here"), "a wrong value");
            thread::sleep(PROBE_GAP);
        }
        worker.join().map_err(|_| anyhow!("the heavy client panicked"))??;
        Ok(longest)
    })
}

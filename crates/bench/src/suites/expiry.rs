//! How promptly expired data goes, and what waiting for it costs.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};

use super::{Filter, Scale, expire_together, on_fresh_servers, sleep_until};
use crate::client::{Client, Subscriber};
use crate::server::{Lab, Server};
use crate::table::{Better, Figure, Table, Target};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    scale: Scale,
}

const ITEMS: usize = 1_000_000;
const EXPIRING: usize = 50_000;
const GRACE: Duration = Duration::from_secs(1);
const IDLE_WINDOW: Duration = Duration::from_secs(3);
const LONG_LIVED: &str = "SET key:<k10> <v32> EX 3600 => +OK";

/// Gives how many items were dealt with in time.
type Case = fn(&Server, &mut Client, Scale) -> Result<usize>;

const CASES: [(&str, Case); 3] =
    [("keys freed", keys_freed), ("hash fields freed", fields_freed), ("events sent", events_sent)];

pub fn run(lab: &Lab, &Options { ref filter, scale }: &Options) -> Result<()> {
    let title = "% within a second, of 50,000 that expire among 950,000 long-lived ones";
    let mut prompt = Table::new(&scale.title(title), &lab.products(), Better::Higher);
    for (label, case) in CASES.into_iter().filter(|(label, _)| filter.admits(label)) {
        let figures = on_fresh_servers(lab, |server, client| {
            Ok((case(server, client, scale)? as f64 / scale.of(EXPIRING) as f64 * 100.0).into())
        });
        prompt.row(label, figures, Target::Value(99.0));
    }

    let mut idle = Table::new(&scale.title("CPU, % of a core"), &lab.products(), Better::Lower);
    for (label, keys) in [("idle and empty", 0), ("idle with 1M keys that have a TTL", ITEMS)] {
        if filter.admits(label) {
            let figures = on_fresh_servers(lab, |server, client| {
                client.fill(LONG_LIVED, 0..scale.of(keys), 1)?;
                server.settle()?;
                server.cpu_percent(IDLE_WINDOW).map(Figure::from)
            });
            idle.row(label, figures, Target::Value(1.0));
        }
    }
    prompt.finish().and(idle.finish())
}

/// Loads the keys, and gives the time by which those that expire should be gone.
fn load_keys(client: &mut Client, scale: Scale) -> Result<SystemTime> {
    client.fill(LONG_LIVED, 0..scale.of(ITEMS), 1)?;
    let command = |unix_ms| format!("PEXPIREAT key:<k10> {unix_ms} => :1");
    Ok(expire_together(client, 0..scale.of(EXPIRING), 1, command)? + GRACE)
}

fn keys_freed(_: &Server, client: &mut Client, scale: Scale) -> Result<usize> {
    sleep_until(load_keys(client, scale)?);
    client.info(&["expired_keys"])
}

fn fields_freed(_: &Server, client: &mut Client, scale: Scale) -> Result<usize> {
    const FIELDS: usize = 10;
    let long_lived = "HSETEX key:<k10> EX 3600 FIELDS <n> (10 f<m5> <v12> ) => :1";
    client.fill(long_lived, 0..scale.of(ITEMS / FIELDS), FIELDS)?;
    let command = |unix_ms| format!("HPEXPIREAT key:<k10> {unix_ms} FIELDS 1 f00005 => *1 :1");
    sleep_until(expire_together(client, 0..scale.of(EXPIRING), 1, command)? + GRACE);
    client.info(&["expired_fields", "expired_subkeys"])
}

fn events_sent(server: &Server, client: &mut Client, scale: Scale) -> Result<usize> {
    const CHANNEL: &str = "__keyevent@0__:expired";
    client.run("CONFIG SET notify-keyspace-events Ex => +OK")?;
    let subscribe = format!("SUBSCRIBE {CHANNEL} => *3 $subscribe ${CHANNEL} :1");
    let message = format!("=> *3 $message ${CHANNEL} bulk");
    let mut subscriber = Subscriber::new(server.connect()?, &subscribe, &message)?;
    let cutoff = load_keys(client, scale)?;
    let mut heard = 0;
    while let Ok(left) = cutoff.duration_since(SystemTime::now()) {
        let socket = PollFd::new(&subscriber.client.stream, PollFlags::IN);
        if poll(&mut [socket], Some(&left.try_into()?))? > 0 {
            heard += subscriber.hear()?;
        }
    }
    Ok(heard)
}

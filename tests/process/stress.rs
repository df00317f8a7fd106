//! Commands, transactions, scripts and blocking moves that span shards, on four cores at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use redis::{Connection, cmd, pipe};

use crate::harness::{Node, PATIENCE};

const DURATION: Duration = Duration::from_secs(2);

/// Every write gives them all one value.
const REGISTERS: [&str; 6] = ["r0", "r1", "r2", "r3", "r4", "r5"];

/// The jobs go round these, and are too few to keep all the movers from blocking.
const QUEUES: [&str; 4] = ["q0", "q1", "q2", "q3"];
const JOBS: [u32; 3] = [0, 1, 2];

/// Takes a connection and the number of the round.
type Step = fn(&mut Connection, usize);

fn set_by_command(node: &mut Connection, round: usize) {
    cmd("MSET").arg(&REGISTERS.map(|key| (key, round))).exec(node).unwrap();
}

fn set_by_transaction(node: &mut Connection, round: usize) {
    let mut transaction = pipe();
    REGISTERS.iter().rev().for_each(|key| _ = transaction.set(key, round));
    transaction.atomic().exec(node).unwrap();
}

fn set_by_script(node: &mut Connection, _: usize) {
    let script = "for _, key in ipairs(ARGV) do redis.call('INCR', key) end";
    cmd("EVAL").arg(script).arg(0).arg(&REGISTERS).exec(node).unwrap();
}

/// It would tear the registers if a write got past its watch.
fn set_under_watch(node: &mut Connection, _: usize) {
    cmd("WATCH").arg(REGISTERS[0]).exec(node).unwrap();
    let seen: u64 = cmd("GET").arg(REGISTERS[0]).query(node).unwrap();
    pipe().atomic().set(REGISTERS[1], seen).exec(node).unwrap();
}

fn move_blocking(node: &mut Connection, from: usize) {
    let [from, to] = [from, from + 1].map(|place| QUEUES[place % QUEUES.len()]);
    cmd("BLMOVE").arg(&[from, to, "LEFT", "RIGHT", "0.005"]).exec(node).unwrap();
}

fn move_by_script(node: &mut Connection, round: usize) {
    let script = "local job = redis.call('LPOP', KEYS[1]) \
                  if job then redis.call('RPUSH', KEYS[2], job) end";
    let keys = [round, round + 2].map(|place| QUEUES[place % QUEUES.len()]);
    cmd("EVAL").arg(script).arg(2).arg(&keys).exec(node).unwrap();
}

fn check_registers(node: &mut Connection, _: usize) {
    let values: Vec<u64> = cmd("MGET").arg(&REGISTERS).query(node).unwrap();
    assert!(values.iter().all(|value| *value == values[0]), "torn: {values:?}");
}

fn check_jobs(node: &mut Connection, _: usize) {
    let mut transaction = pipe();
    QUEUES.iter().for_each(|queue| _ = transaction.lrange(queue, 0, -1));
    let mut jobs = transaction.atomic().query::<Vec<Vec<u32>>>(node).unwrap().concat();
    jobs.sort_unstable();
    assert_eq!(jobs, JOBS);
}

#[test]
fn nothing_deadlocks_tears_or_gets_lost() {
    let node = Node::start("--threads 4");
    let connect = || {
        let client = redis::Client::open(("127.0.0.1", node.ports.plain)).unwrap();
        let connection = client.get_connection().unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        connection
    };
    set_by_command(&mut connect(), 0);
    cmd("RPUSH").arg(QUEUES[0]).arg(&JOBS).exec(&mut connect()).unwrap();
    let steps: [Step; 12] = [
        set_by_command,
        set_by_transaction,
        set_by_script,
        set_under_watch,
        |node, _| move_blocking(node, 0),
        |node, _| move_blocking(node, 1),
        |node, _| move_blocking(node, 2),
        |node, _| move_blocking(node, 3),
        move_blocking,
        move_by_script,
        check_registers,
        check_jobs,
    ];
    let (rounds, start) = (AtomicUsize::new(0), Instant::now());
    std::thread::scope(|scope| {
        for step in steps {
            let (mut connection, rounds) = (connect(), &rounds);
            scope.spawn(move || {
                while start.elapsed() < DURATION {
                    step(&mut connection, rounds.fetch_add(1, Ordering::Relaxed));
                }
            });
        }
    });
    check_registers(&mut connect(), 0);
    check_jobs(&mut connect(), 0);
}

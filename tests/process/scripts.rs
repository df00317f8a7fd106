//! Scripts that run for long, and what other clients can do meanwhile.

use rustix::process::Signal;

use crate::harness::{Client, Node, wait_until};

const ONE_THREAD: &str = "--threads 1 --busy-reply-threshold 20";
const SPIN: &str = "while true do pcall(function() while true do end end) end";
const WRITE_AND_SPIN: &str = "redis.call('SET', 'k', 1) while true do end";

/// Sends a command, and does not wait for its reply.
fn start(client: &mut Client, args: &[&str]) {
    client.send(&redis::Cmd::new().arg(args).get_packed_command());
}

#[track_caller]
fn expect(client: &mut Client, start: &str) {
    let reply = String::from_utf8(client.receive()).unwrap();
    assert!(reply.starts_with(start), "{reply}");
}

#[track_caller]
fn wait_for_reply(client: &mut Client, command: &str, start: &str) {
    wait_until(start, || client.call(command).starts_with(start));
}

/// Loads the function `spin`, which never ends.
fn load_spin(client: &mut Client) {
    let library = format!("#!lua name=lib\nredis.register_function('spin', function() {SPIN} end)");
    start(client, &["FUNCTION", "LOAD", &library]);
    expect(client, "$3\r\nlib");
}

#[test]
fn a_busy_script_can_be_killed() {
    for flags in [ONE_THREAD, "--busy-reply-threshold 20"] {
        let node = Node::start(flags);
        let (mut runner, mut other) = (node.plain_client(), node.plain_client());
        start(&mut runner, &["EVAL", SPIN, "0"]);
        wait_for_reply(&mut other, "GET k", "-BUSY");
        assert!(node.cluster_client().call("PING").contains("You can only call SCRIPT KILL"));
        assert!(other.call("FUNCTION KILL").starts_with("-BUSY"));
        other.check("SCRIPT KILL", "+OK");
        expect(&mut runner, "-ERR Script killed by user with SCRIPT KILL.");
        other.check("GET k", "$-1");
        runner.check("EVAL return(1) 0", ":1");
    }
}

#[test]
fn a_busy_function_can_be_seen_and_killed() {
    let node = Node::start(ONE_THREAD);
    let (mut runner, mut other) = (node.plain_client(), node.plain_client());
    load_spin(&mut runner);
    start(&mut runner, &["FCALL", "spin", "0"]);
    wait_for_reply(&mut other, "PING", "-BUSY");
    assert!(other.call("FUNCTION STATS").contains("name\r\n$4\r\nspin"));
    other.check("FUNCTION KILL", "+OK");
    expect(&mut runner, "-ERR Script killed by user with FUNCTION KILL.");
    other.check("PING", "+PONG");
}

#[test]
fn a_script_that_has_written_ends_only_with_its_node() {
    let stops: [fn(&Node, &mut Client); 2] = [
        |_, client| start(client, &["SHUTDOWN", "NOSAVE"]),
        |node, _| node.process.signal(Signal::TERM),
    ];
    for stop in stops {
        let mut node = Node::start(ONE_THREAD);
        let (mut runner, mut other) = (node.plain_client(), node.plain_client());
        start(&mut runner, &["EVAL", WRITE_AND_SPIN, "0"]);
        wait_for_reply(&mut other, "PING", "-BUSY");
        assert!(other.call("SCRIPT KILL").starts_with("-UNKILLABLE"));
        stop(&node, &mut other);
        assert_eq!(node.process.wait().code, Some(0));
    }
}

#[test]
fn a_paused_script_stays_atomic() {
    let node = Node::start("--threads 1 --busy-reply-threshold 0");
    let (mut runner, mut other) = (node.plain_client(), node.plain_client());
    let script = "redis.call('SET', 'k', 'torn')
        local finish = os.clock() + 0.1 while os.clock() < finish do end
        redis.call('SET', 'k', 'whole')";
    start(&mut runner, &["EVAL", script, "0"]);
    wait_until("the script's result", || {
        let reply = other.call("GET k");
        assert!(!reply.contains("torn"));
        reply.contains("whole")
    });
}

#[test]
fn scripts_of_other_shards_run_while_one_is_paused() {
    let node = Node::start("--busy-reply-threshold 0");
    let mut runner = node.cluster_client();
    load_spin(&mut runner);
    start(&mut runner, &["FCALL", "spin", "1", "foo"]);
    // Connections are dealt out in turn, so one of these shares the runner's core.
    for mut other in [node.cluster_client(), node.cluster_client()] {
        wait_until("the function to start", || other.call("FUNCTION STATS").contains("spin"));
        other.check("EVAL return(redis.call('SET',KEYS[1],1)) 1 bar", "+OK");
    }
    node.cluster_client().check("FUNCTION KILL", "+OK");
    expect(&mut runner, "-ERR Script killed");
}

#[test]
fn the_deepest_script_fits_a_fiber() {
    let node = Node::start("");
    let mut client = node.plain_client();
    let script = "local t = {} t.a = t
        local function f() pcall(cjson.encode, t) pcall(string.gsub, 'a', 'a', f) end f() return 1";
    start(&mut client, &["EVAL", script, "0"]);
    expect(&mut client, ":1");
}

#[test]
fn a_script_in_a_transaction_can_be_killed() {
    let node = Node::start(ONE_THREAD);
    let (mut runner, mut other) = (node.plain_client(), node.plain_client());
    runner.check("MULTI", "+OK");
    start(&mut runner, &["EVAL", SPIN, "0"]);
    expect(&mut runner, "+QUEUED");
    start(&mut runner, &["EXEC"]);
    wait_for_reply(&mut other, "PING", "-BUSY");
    other.check("SCRIPT KILL", "+OK");
    expect(&mut runner, "*1\r\n-ERR Script killed");
}

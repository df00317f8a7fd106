//! Heavy work lets other clients in, and still gives one consistent answer.

use std::cell::{Cell, RefCell};

use crate::testing::{Node, TestClient};

const MEMBERS: usize = 20_000;

/// A node whose key `big` was made by `command`, in which `#` stands for some of the members.
fn node_with(command: &str, member: fn(usize) -> String) -> Node {
    let node = Node::new(&[]);
    let mut client = node.client();
    for first in (0..MEMBERS).step_by(500) {
        let members: Vec<_> = (first..first + 500).map(member).collect();
        assert!(!client.run(&command.replace('#', &members.join(" "))).starts_with('-'));
    }
    node
}

fn name(number: usize) -> String {
    format!("member-{number:024}")
}

fn pair(number: usize) -> String {
    format!("{number} {}", name(number))
}

/// Sends a request, and checks another client's transcript when it first lets that one in.
#[track_caller]
fn interrupt(node: &Node, client: &mut TestClient, request: &str, transcript: &str) -> Vec<u8> {
    let other = RefCell::new(Some(node.client()));
    let others = || other.take().into_iter().for_each(|mut other| other.check(transcript));
    let reply = client.send_among(format!("{request}\r\n").as_bytes(), &others);
    assert!(other.take().is_none(), "{request} let nobody in");
    reply
}

#[test]
fn a_long_reply_shows_the_key_as_it_was_at_its_start() {
    let check = |fill, member, read: &str, write: &str| {
        let node = node_with(fill, member);
        let mut client = node.client();
        let at_once = client.send(format!("MULTI\r\n{read}\r\nEXEC\r\n").as_bytes());
        let expected = at_once.strip_prefix(b"+OK\r\n+QUEUED\r\n*1\r\n").unwrap();
        let in_turns = interrupt(&node, &mut client, &format!("{read}\r\nPING"), write);
        assert!(in_turns == [expected, b"+PONG\r\n"].concat(), "{read}");
        assert!(client.send(format!("{read}\r\n").as_bytes()) != expected, "{write}");
    };
    check("HSET big #", pair, "HGETALL big", "SET big small => OK");
    check("SADD big #", name, "SMEMBERS big", "FLUSHALL => OK");
    check("RPUSH big #", name, "LRANGE big 1 -1", "ADVANCE 2000\nLSET big -1 new => OK");
    check(
        "ZADD big #",
        pair,
        "ZREVRANGE big 0 -1",
        "EVAL \"redis.call('ZPOPMIN', 'big')\" 0 => nil",
    );
}

#[test]
fn a_writer_waits_for_a_long_reply_and_a_reader_does_not() {
    let node = node_with("SADD big #", name);
    let (writer, waits) = (RefCell::new(Some(node.client())), Cell::new(0));
    let wait = || {
        node.client().check("SCARD big => 20000");
        node.advance(500);
        waits.set(waits.get() + 1);
    };
    let write = |mut writer: TestClient| writer.send_among(b"SADD big new\r\n", &wait);
    node.client().send_among(b"SMEMBERS big\r\n", &|| drop(writer.take().map(write)));
    assert!(waits.get() >= 4);
    node.client().check("SCARD big => 20001");
}

#[test]
fn a_long_reply_keeps_to_the_output_limit() {
    let node = node_with("SADD big #", name);
    let mut client = node.client();
    client.check("CONFIG SET client-output-buffer-limit \"normal 1000 0 0\" => OK");
    assert!(client.run("SMEMBERS big").starts_with("-ERR"));
    client.check("SCARD big => 20000");
}

#[test]
fn many_expired_fields_are_removed_in_steps() {
    let node = node_with("HSETEX big PX 10 FIELDS 500 #", pair);
    let mut client = node.client();
    client.check("HSET big stays 1 => 1\nADVANCE 11");
    assert_eq!(interrupt(&node, &mut client, "HLEN big", "GET other => nil"), b":1\r\n");
}

#[test]
fn a_large_copy_is_whole_and_apart_from_its_source() {
    let node = node_with("HSET big #", |number| format!("{} {}", name(number), name(number)));
    node.client().check(
        "COPY big copy => 1
         HSET big new 1 => 1
         HLEN copy => 20000
         COPY big copy => 0
         COPY big copy REPLACE => 1
         HLEN copy => 20001",
    );
}

#[test]
fn a_heavy_pipeline_takes_turns() {
    let node = node_with("RPUSH big #", name);
    let (pipeline, turns) =
        (b"*3\r\n$4\r\nLPOS\r\n$3\r\nbig\r\n$1\r\n?\r\n".repeat(200), Cell::new(0));
    let replies = node.client().send_among(&pipeline, &|| turns.set(turns.get() + 1));
    assert!(turns.get() > 0);
    assert_eq!(replies, b"$-1\r\n".repeat(200));
}

//! What a socket can do to a node: pipelines, pieces, slow readers, large values and nonsense.

use redis::cmd;

use crate::harness::{Client, Node, wait_until};

const MB: usize = 1024 * 1024;

/// A value in which a lost, repeated or moved piece shows.
fn numbered(bytes: usize) -> String {
    (0..bytes / 8).map(|number| format!("{number:08}")).collect()
}

fn set(key: &str, value: &str) -> Vec<u8> {
    cmd("SET").arg(key).arg(value).get_packed_command()
}

fn bulk(value: &str) -> String {
    format!("${}\r\n{value}\r\n", value.len())
}

/// Unlike `assert_eq!`, it does not print megabytes.
#[track_caller]
fn expect(client: &mut Client, expected: &str) {
    let reply = client.receive();
    let start = reply[..reply.len().min(80)].escape_ascii();
    assert!(reply == expected.as_bytes(), "expected {expected:.80}, got {start}");
}

/// A number from the line of CLIENT LIST for the client with this `id`.
fn figure(observer: &mut Client, id: &str, name: &str) -> usize {
    let line = observer.call(&format!("CLIENT LIST ID {}", id[1..].trim_end()));
    let value = line.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
    value.unwrap().parse().unwrap()
}

#[test]
fn a_pipeline_is_answered_in_order_and_to_its_end() {
    let node = Node::start("");
    let mut client = node.plain_client();
    // The second is inline, and the third runs on a fiber.
    let round = "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\nGET n\r\n*2\r\n$4\r\nKEYS\r\n$1\r\n*\r\n";
    client.send(round.repeat(5000).as_bytes());
    client.finish_sending();
    for count in 1..=5000 {
        expect(&mut client, &format!(":{count}\r\n"));
        expect(&mut client, &bulk(&count.to_string()));
        expect(&mut client, "*1\r\n$1\r\nn\r\n");
    }
    expect(&mut client, "");
}

#[test]
fn a_request_may_arrive_a_byte_at_a_time() {
    let node = Node::start("--threads 1");
    let (mut client, mut bystander) = (node.plain_client(), node.plain_client());
    for byte in set("k", "one\r\ntwo") {
        bystander.check("EXISTS k", ":0");
        client.send(&[byte]);
    }
    expect(&mut client, "+OK\r\n");
    bystander.check("GET k", "$8\r\none\r\ntwo");
}

#[test]
fn a_slow_reader_is_held_back_and_loses_nothing() {
    const READS: usize = 8000;
    let node = Node::start("--threads 1");
    let (mut client, mut bystander) = (node.plain_client(), node.plain_client());
    let (id, value) = (client.call("CLIENT ID"), numbered(8000));
    client.check(&format!("SET k {value}"), "+OK");
    client.send(("GET k\r\n".repeat(READS) + "SET done 1\r\n").as_bytes());
    wait_until("the output to back up", || figure(&mut bystander, &id, "omem") > 0);
    assert!(figure(&mut bystander, &id, "omem") < MB);
    bystander.check("EXISTS done", ":0");
    (0..READS).for_each(|_| expect(&mut client, &bulk(&value)));
    expect(&mut client, "+OK\r\n");
}

#[test]
fn slow_readers_keep_only_so_many_old_values_alive() {
    let node = Node::start("--threads 1 --maxmemory-clients 40mb");
    let (mut writer, request) = (node.plain_client(), set("k", &"x".repeat(16 * MB)));
    writer.check("CLIENT NO-EVICT ON", "+OK");
    let mut readers = Vec::new();
    for round in 1..=8 {
        writer.send(&request);
        expect(&mut writer, "+OK\r\n");
        readers.push(node.plain_client());
        readers[round - 1].send(b"GET k\r\n");
        let hits = format!("keyspace_hits:{round}\r\n");
        wait_until("the read", || writer.call("INFO stats").contains(&hits));
    }
    wait_until("readers to be closed", || {
        writer.call("CLIENT LIST").matches("cmd=get").count() < 6
    });
}

#[test]
fn a_client_that_only_writes_is_closed_at_the_limit() {
    let node = Node::start("--client-query-buffer-limit 1mb");
    let (mut client, mut bystander) = (node.plain_client(), node.plain_client());
    client.check("PING", "+PONG");
    client.send(("BLPOP q 0\r\n".to_owned() + &"\n".repeat(MB + 1)).as_bytes());
    expect(&mut client, "");
    bystander.check("RPUSH q job", ":1");
    bystander.check("LLEN q", ":1");
}

#[test]
fn large_values_come_back_as_they_were_when_asked_for() {
    let node = Node::start("--requirepass secret");
    let (mut client, value) = (node.plain_client(), numbered(20 * MB));
    let (reads, copy) = (b"GET a\r\nSETRANGE a 0 x\r\nMGET b none b\r\n", set("b", &value));
    client.send(&[b"AUTH secret\r\n".as_slice(), &set("a", &value), &copy, reads, &copy].concat());
    (0..3).for_each(|_| expect(&mut client, "+OK\r\n"));
    expect(&mut client, &bulk(&value));
    expect(&mut client, &format!(":{}\r\n", value.len()));
    expect(&mut client, &format!("*3\r\n{0}$-1\r\n{0}", bulk(&value)));
    expect(&mut client, "+OK\r\n");
}

#[test]
fn a_protocol_error_closes_that_connection_alone() {
    let node = Node::start("--threads 1 --requirepass secret");
    let mut bystander = node.plain_client();
    bystander.check("AUTH secret", "+OK");
    for (input, error) in [
        ("*x\r\n", "invalid multibulk length"),
        ("*1\r\n+PING\r\n", "expected '$', got '+'"),
        ("*1\r\n$-5\r\n", "invalid bulk length"),
        ("GET \"k\r\n", "unbalanced quotes in request"),
        ("*11\r\n", "unauthenticated multibulk length"),
        ("*1\r\n$20000\r\n", "unauthenticated bulk length"),
    ] {
        let (mut client, is_stranger) = (node.plain_client(), error.starts_with("unauth"));
        if !is_stranger {
            client.check("AUTH secret", "+OK");
        }
        client.send(format!("{input}SET k v\r\n").as_bytes());
        expect(&mut client, &format!("-ERR Protocol error: {error}\r\n"));
        expect(&mut client, "");
        bystander.check("EXISTS k", ":0");
    }
}

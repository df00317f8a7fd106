//! Clients that wait: blocked ones, subscribers, and those that fall behind.

use std::time::{Duration, Instant};

use crate::harness::{Client, Cluster, Node, wait_until};

#[track_caller]
fn wait_for_info(client: &mut Client, line: &str) {
    wait_until(line, || client.call("INFO clients").contains(&format!("{line}\r\n")));
}

fn message(channel: &str, text: &str) -> Vec<u8> {
    redis::cmd("message").arg(channel).arg(text).get_packed_command()
}

#[test]
fn waiters_on_different_cores_are_served_in_order() {
    let node = Node::start("--threads 4");
    let mut pusher = node.plain_client();
    let waiters = (1..=6).map(|count| {
        let mut waiter = node.plain_client();
        waiter.send(b"PING\r\nBRPOPLPUSH queue taken 0\r\n");
        assert_eq!(waiter.receive(), b"+PONG\r\n");
        wait_for_info(&mut pusher, &format!("blocked_clients:{count}"));
        waiter
    });
    let waiters: Vec<_> = waiters.collect();
    pusher.check("LPUSH queue 0 1 2 3 4 5", ":6");
    for (place, mut waiter) in waiters.into_iter().enumerate() {
        assert_eq!(waiter.receive(), format!("$1\r\n{place}\r\n").as_bytes());
    }
}

#[test]
fn a_client_that_has_gone_swallows_nothing() {
    let node = Node::start("");
    let mut pusher = node.plain_client();
    for _ in 0..100 {
        let mut waiter = node.plain_client();
        waiter.send(b"PING\r\nBLPOP queue 0\r\n");
        waiter.receive();
        wait_for_info(&mut pusher, "blocked_clients:1");
        // Dropping it is not enough while another test's fork holds a copy of the socket.
        waiter.finish_sending();
        pusher.check("RPUSH queue job", ":1");
        pusher.check("LPOP queue", "$3\r\njob");
        wait_for_info(&mut pusher, "blocked_clients:0");
    }
}

#[test]
fn blocks_and_pauses_end_by_themselves_and_not_early() {
    let node = Node::start("");
    let (mut client, start) = (node.plain_client(), Instant::now());
    client.check("BLPOP queue 0.05", "*-1");
    assert!(start.elapsed() >= Duration::from_millis(50));
    client.check("CLIENT PAUSE 51", "+OK");
    client.check("PING", "+PONG");
    assert!(start.elapsed() >= Duration::from_millis(100));
}

#[test]
fn a_subscriber_that_does_not_read_is_closed_at_any_limit() {
    let publish = format!("PUBLISH news {}", "m".repeat(1 << 20));
    for (name, value) in [
        ("client-output-buffer-limit", "pubsub 4mb 0 0"),
        ("client-output-buffer-limit", "pubsub 0 4mb 1"),
        ("maxmemory-clients", "4mb"),
    ] {
        let node = Node::start("");
        let (mut subscriber, mut publisher) = (node.plain_client(), node.plain_client());
        publisher.send(format!("CONFIG SET {name} '{value}'\r\n").as_bytes());
        assert_eq!(publisher.receive(), b"+OK\r\n");
        subscriber.call("SUBSCRIBE news");
        (0..24).for_each(|_| _ = publisher.call(&publish));
        wait_for_info(&mut publisher, "connected_clients:1");
    }
}

#[test]
fn an_ordinary_client_is_closed_after_the_soft_limit() {
    let node = Node::start("");
    let (mut reader, mut other) = (node.plain_client(), node.plain_client());
    other.send(b"CONFIG SET client-output-buffer-limit 'normal 0 1mb 1'\r\n");
    assert_eq!(other.receive(), b"+OK\r\n");
    reader.check("SETRANGE large 30000000 v", ":30000001");
    reader.send(b"GET large\r\n");
    wait_for_info(&mut other, "connected_clients:1");
}

#[test]
fn messages_reach_the_whole_cluster_in_order_even_with_a_node_dead() {
    let mut cluster = Cluster::start(3, "--requirepass secret");
    let mut clients = [0, 1].map(|index| cluster.nodes[index].plain_client());
    clients.iter_mut().for_each(|client| client.check("AUTH secret", "+OK"));
    let [publisher, subscriber] = &mut clients;
    subscriber.call("SUBSCRIBE news");
    for kills in [false, true] {
        cluster.nodes.truncate(if kills { 2 } else { 3 });
        (0..500).for_each(|number| publisher.check(&format!("PUBLISH news {number}"), ":0"));
        for number in 0..500 {
            assert_eq!(subscriber.receive(), message("news", &number.to_string()));
        }
    }
}

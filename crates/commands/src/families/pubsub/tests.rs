use crate::testing::Node;

fn check(transcript: &str) {
    Node::new(&[]).check(transcript);
}

#[test]
fn a_message_reaches_channels_and_patterns_but_not_shard_channels() {
    check(
        "a: SUBSCRIBE news news => ['subscribe', 'news', 1] | ['subscribe', 'news', 1]
         a: PSUBSCRIBE n*       => ['psubscribe', 'n*', 2]
         b: SSUBSCRIBE news     => ['ssubscribe', 'news', 1]
         c: PUBLISH news one    => 2
         c: SPUBLISH news two   => 1
         a:                     => ['message', 'news', 'one'] | ['pmessage', 'n*', 'news', 'one']
         b:                     => ['smessage', 'news', 'two']
         c: PUBSUB CHANNELS n*  => ['news']
         c: PUBSUB CHANNELS x*  => []
         c: PUBSUB NUMSUB news x => ['news', 1, 'x', 0]
         c: PUBSUB NUMPAT       => 1
         a: HANG UP
         c: PUBLISH news three  => 0
         c: PUBSUB CHANNELS     => []
         c: PUBSUB SHARDCHANNELS => ['news']",
    );
}

#[test]
fn a_subscribed_resp2_client_can_do_little_else() {
    check(
        "a: UNSUBSCRIBE => ['unsubscribe', nil, 0]
         a: SUBSCRIBE x => ['subscribe', 'x', 1]
         a: PING        => ['pong', '']
         a: GET k       => -ERR Can't execute 'get': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context
         b: PUBLISH x m => 1
         a: UNSUBSCRIBE => ['message', 'x', 'm'] | ['unsubscribe', 'x', 0]
         a: PING        => PONG",
    );
}

#[test]
fn a_push_comes_between_replies_and_never_inside_one() {
    let mut client = Node::new(&[]).client();
    client.run("HELLO 3");
    client.check("SUBSCRIBE x => >['subscribe', 'x', 1]");
    assert_eq!(
        client.run("MULTI\r\nPUBLISH x m\r\nPING\r\nEXEC\r\nGET k"),
        "OK | QUEUED | QUEUED | [1, PONG] | >['message', 'x', 'm'] | null"
    );
}

#[test]
fn keyspace_events_follow_the_setting() {
    Node::new(&[("notify-keyspace-events", "KE$x")]).check(
        "a: SUBSCRIBE __keyspace@0__:k __keyevent@0__:expired => ['subscribe', '__keyspace@0__:k', 1] | ['subscribe', '__keyevent@0__:expired', 2]
         b: SET k v PX 10 => OK
         a: => ['message', '__keyspace@0__:k', 'set']
         b: ADVANCE 1000
         b: UPKEEP
         a: => ['message', '__keyspace@0__:k', 'expired'] | ['message', '__keyevent@0__:expired', 'k']
         b: CONFIG SET notify-keyspace-events Km => OK
         b: SETNX k v => 1
         b: GETDEL k  => 'v'
         b: GET k     => nil
         a: => ['message', '__keyspace@0__:k', 'keymiss']",
    );
}

#[test]
fn a_renamed_key_is_new_even_where_it_replaces_one() {
    Node::new(&[("notify-keyspace-events", "Kgn")]).check(
        "b: MSET k 1 l 2 => OK
         a: PSUBSCRIBE * => ['psubscribe', '*', 1]
         b: PUBLISH '' m => 0
         b: RENAME k l   => OK
         a: => ['pmessage', '*', '__keyspace@0__:l', 'new'] | ['pmessage', '*', '__keyspace@0__:k', 'rename_from'] | ['pmessage', '*', '__keyspace@0__:l', 'rename_to']",
    );
}

#[test]
fn a_subscriber_that_falls_behind_is_closed() {
    let node = Node::new(&[("client-output-buffer-limit", "pubsub 1kb 0 0")]);
    let (mut subscriber, mut publisher) = (node.client(), node.client());
    subscriber.run("SUBSCRIBE x");
    let publish = format!("PUBLISH x {} => 1", "m".repeat(600));
    publisher.check(&publish);
    assert!(!subscriber.is_killed());
    publisher.check(&publish);
    assert!(subscriber.is_killed());
}

#[test]
fn listening_is_not_idling() {
    let node = Node::new(&[("timeout", "1")]);
    let clients = ["SUBSCRIBE x", "BLPOP k 0", "MONITOR", "PING"].map(|request| {
        let mut client = node.client();
        client.run(request);
        client
    });
    node.advance(2000);
    node.server().keep_house();
    assert_eq!(clients.map(|client| client.is_killed()), [false, false, false, true]);
}

#[test]
fn a_deadline_in_the_past_is_heard_as_an_expiry() {
    Node::new(&[("notify-keyspace-events", "Ex")]).check(
        "a: SUBSCRIBE __keyevent@0__:expired => ['subscribe', '__keyevent@0__:expired', 1]
         b: MSET j 1 k 2                     => OK
         b: EXPIRE j 0                       => 1
         a:                                  => ['message', '__keyevent@0__:expired', 'j']
         b: SET k 3 PXAT 1                   => OK
         a:                                  => ['message', '__keyevent@0__:expired', 'k']",
    );
}

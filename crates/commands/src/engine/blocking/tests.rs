use hotslot_store::{Key, Keyspace};

use crate::testing::{Node, START_MS};

fn check(transcript: &str) {
    let node = Node::new(&[]);
    node.check(transcript);
    assert_eq!(node.server().observers.blocked.keys(), 0);
    assert!(!node.server().observers.interest.is_held());
}

#[test]
fn waiters_are_served_in_order_before_anybody_else() {
    check(
        "a: BLPOP x q 0   =>
         b: BRPOP q q 0   =>
         c: BLPOP q 0     =>
         d: RPUSH q 1 2   => 2
         d: LPOP q        => nil
         c:               =>
         b:               => ['q', '2']
         a:               => ['q', '1']
         a: BLPOP q 0     =>
         d: RPUSH q 3     => 1
         a:               =>
         c:               => ['q', '3']",
    );
}

#[test]
fn a_pipeline_stops_at_a_block_and_goes_on_after_it() {
    let node = Node::new(&[]);
    let mut client = node.client();
    assert_eq!(client.run("PING\r\nBLPOP q 0\r\nLLEN q"), "PONG");
    node.client().check("RPUSH q 1 2 => 2");
    client.check("=> ['q', '1'] | 1");
}

#[test]
fn waiters_see_only_what_a_transaction_or_script_leaves() {
    check(
        "a: BLPOP q 0 =>
         b: MULTI     => OK
         b: RPUSH q 1 => QUEUED
         b: DEL q     => QUEUED
         b: EXEC      => [1, 1]
         b: SET q v   => OK
         a:           =>
         b: EVAL \"redis.call('DEL', 'q') redis.call('RPUSH', 'q', 1, 2) return redis.call('LPOP', 'q')\" 0 => '1'
         a:           => ['q', '2']",
    );
}

#[test]
fn a_blocked_move_wakes_the_next_waiter() {
    check(
        "a: BLMOVE p q LEFT LEFT 0 =>
         b: BRPOPLPUSH q r 0 =>
         c: BLPOP r 0        =>
         d: RPUSH p job      => 1
         d: DBSIZE           => 0
         c:                  => ['r', 'job']
         b:                  => 'job'
         a:                  => 'job'",
    );
}

#[test]
fn a_newcomer_waits_its_turn_when_the_waiter_needs_a_busy_shard() {
    let node = Node::new(&[]);
    let (mut waiter, mut other) = (node.client(), node.client());
    waiter.check("BLMOVE p q LEFT LEFT 0 =>");
    let store = node.server().store();
    let mut busy = Keyspace::new(store, START_MS, 0);
    assert!(busy.acquire(store.shard_of(&Key::new(b"q"))));
    other.check("RPUSH p job => 1");
    drop(busy);
    node.client().check("LPOP p => nil \n LLEN q => 1");
    waiter.check("=> 'job'");
}

#[test]
fn a_wait_ends_with_its_time_its_client_or_an_operator() {
    check(
        "a: BLPOP q 0.05 =>
         b: BLPOP q 0    =>
         c: BLPOP q 0    =>
         a: ADVANCE 50
         a:              =>
         a: ADVANCE 1
         a:              => nil[]
         b: HANG UP
         a: CLIENT UNBLOCK 3 ERROR => 1
         a: CLIENT UNBLOCK 3 => 0
         a: RPUSH q 1    => 1
         a: LLEN q       => 1
         c:              => -UNBLOCKED client unblocked via CLIENT UNBLOCK",
    );
}

#[test]
fn a_list_may_arrive_in_any_way() {
    for arrival in [
        "RPUSH l 1 => 1 \n b: RENAME l q => OK",
        "SELECT 1 => OK \n b: RPUSH q 1 => 1 \n a: => \n b: SWAPDB 0 1 => OK",
        "SELECT 1 => OK \n b: RPUSH q 1 => 1 \n b: MOVE q 0 => 1",
    ] {
        check(&format!("a: BLPOP q 0 => \n b: {arrival} \n a: => ['q', '1']"));
    }
}

#[test]
fn an_entry_wakes_every_reader_but_one_consumer_of_a_group() {
    check(
        "d: XGROUP CREATE s g $ MKSTREAM => OK
         a: XREADGROUP GROUP g a BLOCK 0 STREAMS s > =>
         b: XREADGROUP GROUP g b BLOCK 0 STREAMS s > =>
         c: XREAD BLOCK 0 STREAMS s $ =>
         d: XADD s 1-1 f v => '1-1'
         a: => [['s', [['1-1', ['f', 'v']]]]]
         b: =>
         c: => [['s', [['1-1', ['f', 'v']]]]]",
    );
}

#[test]
fn a_consumer_is_told_when_its_stream_goes() {
    for loss in
        ["DEL s => 1", "FLUSHALL => OK", "XGROUP DESTROY s g => 1", "ADVANCE 9000 \n b: UPKEEP"]
    {
        check(&format!(
            "b: XGROUP CREATE s g $ MKSTREAM => OK
             b: EXPIRE s 1 => 1
             a: XREADGROUP GROUP g a BLOCK 0 STREAMS s > =>
             b: {loss}
             a: => -NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option"
        ));
    }
}

use crate::engine::{Port, Topology};
use crate::testing::{Node, check, peer};

#[test]
fn commands_run_together_and_a_failing_one_stops_nothing() {
    check(
        "MULTI                => OK
         MSET a 1 b word      => QUEUED
         INCR b               => QUEUED
         BLPOP none 0         => QUEUED
         EVAL 'return 7' 0    => QUEUED
         SELECT 1             => QUEUED
         GET a                => QUEUED
         EXEC                 => [OK, -ERR value is not an integer or out of range, nil[], 7, OK, nil]
         EXEC                 => -ERR EXEC without MULTI
         MULTI                => OK
         SET a 2              => QUEUED
         DISCARD              => OK
         DISCARD              => -ERR DISCARD without MULTI
         GET a                => nil",
    );
}

#[test]
fn a_refused_command_aborts() {
    for (request, error) in [
        ("GET", "wrong number of arguments for 'get' command"),
        ("NOPE", "unknown command 'NOPE', with args beginning with:"),
        ("MULTI", "Command 'multi' not allowed inside a transaction"),
        ("WATCH k", "Command 'watch' not allowed inside a transaction"),
    ] {
        check(&format!(
            "MULTI     => OK
             SET a 1   => QUEUED
             {request} => -ERR {error}
             SET b 1   => QUEUED
             EXEC      => -EXECABORT Transaction discarded because of previous errors.
             DBSIZE    => 0"
        ));
    }
}

#[test]
fn a_watch_is_broken_by_a_change_and_by_nothing_else() {
    let cases = [
        ("SET k w => OK", true),
        ("DEL k => 1", true),
        ("SET absent w => OK", true),
        ("PERSIST k => 1", true),
        ("RENAME k other => OK", true),
        ("FLUSHALL => OK", true),
        ("SWAPDB 0 1 => OK", true),
        ("ADVANCE 101", true),
        ("CONFIG SET maxmemory 1 => OK \n b: UPKEEP", true),
        ("ADVANCE 100", false),
        ("MGET k absent => ['v', nil]", false),
        ("DEL absent => 0", false),
        ("SETNX k w => 0", false),
        ("SWAPDB 1 2 => OK", false),
        ("SELECT 1 => OK \n b: SET k w => OK \n b: FLUSHDB => OK", false),
    ];
    for (between, is_broken) in cases {
        let reply = if is_broken { "nil[]" } else { "[]" };
        Node::new(&[]).check(&format!(
            "a: SET k v PX 100 => OK
             a: WATCH k absent k => OK
             b: {between}
             a: MULTI => OK
             a: EXEC  => {reply}"
        ));
    }
}

#[test]
fn watches_end_with_the_transaction_or_the_client() {
    let node = Node::new(&[]);
    node.check(
        "a: WATCH k => OK
         b: WATCH k l => OK
         a: UNWATCH => OK
         a: SET k v => OK
         a: MULTI   => OK
         a: EXEC    => []",
    );
    assert_eq!(node.server().observers.watches.keys(), 0);
    assert!(!node.server().observers.interest.is_held());
}

#[test]
fn only_a_transaction_that_grows_needs_room() {
    Node::new(&[("maxmemory-policy", "noeviction")]).check(
        "a: MULTI   => OK
         a: SET k v => QUEUED
         b: SET l v => OK
         b: CONFIG SET maxmemory 1 => OK
         a: EXEC    => -EXECABORT Transaction discarded because of: OOM command not allowed when used memory > 'maxmemory'.
         a: MULTI   => OK
         a: DEL l   => QUEUED
         a: EXEC    => [1]
         a: MULTI   => OK
         a: SET k v => -OOM command not allowed when used memory > 'maxmemory'.",
    );
}

#[test]
fn the_cluster_port_keeps_a_transaction_to_one_slot_of_this_node() {
    let node = Node::new(&[]);
    let mut client = node.client_of(Port::Cluster);
    client.check(
        "MULTI   => OK
         SET a 1 => QUEUED
         SET b 1 => QUEUED
         EXEC    => -CROSSSLOT Keys in request don't hash to the same slot
         MULTI   => OK
         SET a 1 => QUEUED",
    );
    node.server().set_topology(Topology::new("a".to_owned(), vec![peer("b", &[0..=16383])]));
    client.check("EXEC => -MOVED 15495 b:7379 \n PING => PONG");
}

#[test]
fn the_queue_counts_against_the_limits_of_its_client() {
    let set = format!("SET k {}", "v".repeat(60_000));
    let mut client = Node::new(&[("client-query-buffer-limit", "1mb")]).client();
    client.check("MULTI => OK");
    (0..17).for_each(|_| client.check(&format!("{set} => QUEUED")));
    client
        .check(&format!("{set} => -ERR the transaction is larger than client-query-buffer-limit"));

    let mut client = Node::new(&[("maxmemory-clients", "100kb")]).client();
    client.check(&format!("MULTI => OK \n {set} => QUEUED \n {set} => QUEUED"));
    assert!(client.is_killed());
}

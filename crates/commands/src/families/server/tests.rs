use crate::testing::{Node, check};

fn field(info: &str, name: &str) -> usize {
    let (_, rest) = info.split_once(&format!(r"\n{name}:")).expect(name);
    rest.split('\\').next().unwrap().parse().unwrap()
}

#[test]
fn config_set_changes_all_or_nothing() {
    check(
        "CONFIG SET maxmemory 3mb timeout 7 => OK
         CONFIG SET timeout 9 maxmemory x   => -ERR CONFIG SET failed (possibly related to argument 'maxmemory') - argument must be a memory value
         CONFIG SET timeout 9 TIMEOUT 9     => -ERR CONFIG SET failed (possibly related to argument 'TIMEOUT') - duplicate parameter
         CONFIG SET port 1                  => -ERR CONFIG SET failed (possibly related to argument 'port') - can't set immutable config
         CONFIG SET nope 1                  => -ERR Unknown option or number of arguments for CONFIG SET - 'nope'
         CONFIG GET TIMEO* maxmemory        => ['maxmemory', '3145728', 'timeout', '7']",
    );
}

#[test]
fn noeviction_refuses_writes_but_reads_and_deletes() {
    check(
        "SET a 1 => OK
         CONFIG SET maxmemory-policy noeviction maxmemory 1 => OK
         SET b 2 => -OOM command not allowed when used memory > 'maxmemory'.
         GET a   => '1'
         DEL a   => 1",
    );
}

#[test]
fn short_requests_that_add_a_lot_cannot_outrun_eviction() {
    let mut client = Node::new(&[("maxmemory", "4mb")]).client();
    (0..4000).for_each(|n| client.check(&format!("SETRANGE small{n} 999 x => 1000")));
    (0..20).for_each(|n| client.check(&format!("SETRANGE large{n} 999999 x => 1000000")));
    assert!(field(&client.run("INFO memory"), "used_memory_peak") < 5_400_000);
}

#[test]
fn command_tells_where_the_keys_are() {
    check(
        "COMMAND INFO rename nope => [['rename', 3, [write], 1, 2, 1, [@keyspace, @write, @slow], [], [['flags', [RW, access, delete], 'begin_search', ['type', 'index', 'spec', ['index', 1]], 'find_keys', ['type', 'range', 'spec', ['lastkey', 0, 'keystep', 1, 'limit', 0]]], ['flags', [OW, update], 'begin_search', ['type', 'index', 'spec', ['index', 2]], 'find_keys', ['type', 'range', 'spec', ['lastkey', 0, 'keystep', 1, 'limit', 0]]]], []], nil]
         COMMAND GETKEYS MSETEX 2 a 1 b 2 EX 5 => ['a', 'b']
         COMMAND GETKEYS MSETEX 9 a 1          => -ERR Invalid arguments specified for command
         COMMAND GETKEYS PING                  => -ERR The command has no key arguments
         COMMAND GETKEYSANDFLAGS GET a         => [['a', [RO, access]]]
         COMMAND LIST FILTERBY PATTERN getr*   => ['getrange']",
    );
}

#[test]
fn docs_are_read_off_the_syntax() {
    check(
        "COMMAND DOCS mset => ['mset', ['summary', 'Sets several strings at once.', 'group', 'string', 'arguments', [['name', 'key-value', 'type', 'block', 'flags', [multiple], 'arguments', [['name', 'key', 'type', 'key'], ['name', 'value', 'type', 'string']]]]]]
         COMMAND DOCS client|setinfo => ['client|setinfo', ['summary', 'Records the client library in use.', 'group', 'connection', 'arguments', [['name', 'libname-libver', 'type', 'oneof', 'arguments', [['name', 'libname', 'type', 'string', 'token', 'LIB-NAME'], ['name', 'libver', 'type', 'string', 'token', 'LIB-VER']]]]]]",
    );
    assert!(Node::new(&[]).client().run("COMMAND DOCS").contains("'config|get', ['summary'"));
}

#[test]
fn info_counts_what_happened() {
    let mut client = Node::new(&[]).client();
    client.check(
        "SET k v EX 9 => OK
         GET k        => 'v'
         GET none     => nil
         INCR k       => -ERR value is not an integer or out of range",
    );
    let info = client.run("INFO all");
    assert_eq!(["keyspace_hits", "keyspace_misses"].map(|name| field(&info, name)), [1, 1]);
    for line in [
        "db0:keys=1,expires=1,avg_ttl=9000",
        "cmdstat_get:calls=2,",
        "rejected_calls=0,failed_calls=1",
        "errorstat_ERR:count=1",
        "latency_percentiles_usec_set:p50=",
    ] {
        assert!(info.contains(line), "{line} is missing from {info}");
    }
    client.check("CONFIG RESETSTAT => OK \n FLUSHALL => OK");
    let info = client.run("INFO");
    let names = ["total_commands_processed", "keyspace_hits", "used_memory"];
    assert_eq!(names.map(|name| field(&info, name)), [2, 0, 0]);
}

#[test]
fn the_slow_log_keeps_no_password() {
    let mut client = Node::new(&[("slowlog-log-slower-than", "0")]).client();
    client.run("CONFIG SET requirepass secret");
    client.run("HELLO 2 AUTH default secret");
    client.run(&format!("ECHO {}", "x".repeat(130)));
    let log = client.run("SLOWLOG GET -1");
    assert!(log.contains("'requirepass', '(redacted)'") && !log.contains("secret"), "{log}");
    assert!(log.contains("x... (2 more bytes)"), "{log}");
    client.check("SLOWLOG RESET => OK \n SLOWLOG LEN => 1");
}

#[test]
fn latency_keeps_the_worst_of_each_second() {
    let node = Node::new(&[]);
    for (unix_s, latency_ms) in [(10, 5), (10, 9), (11, 3)] {
        node.server().slow.lock().spikes.entry("command").or_default().add(unix_s, latency_ms);
    }
    let mut client = node.client();
    assert_eq!(client.run("LATENCY GRAPH command").matches('#').count(), 50 + 17);
    client.check(
        "LATENCY LATEST          => [['command', 11, 3, 9]]
         LATENCY HISTORY command => [[10, 9], [11, 3]]
         LATENCY RESET           => 1
         LATENCY GRAPH command   => -ERR No samples available for event 'command'",
    );
    assert!(
        client.run("LATENCY HISTOGRAM latency|reset").contains("['calls', 1, 'histogram_usec'")
    );
}

#[test]
fn memory_is_told_exactly_and_purged() {
    let mut client = Node::new(&[]).client();
    client.check("SET fourteen-bytes 32-bytes-32-bytes-32-bytes-32-by => OK");
    client.check("MEMORY USAGE fourteen-bytes SAMPLES 0 => 56 \n MEMORY USAGE none => nil");
    (0..3000).for_each(|n| drop(client.run(&format!("SET k{n} v"))));
    (0..3000).step_by(2).for_each(|n| drop(client.run(&format!("DEL k{n}"))));
    assert!(field(&client.run("INFO memory"), "mem_holes") > 0);
    client.check("MEMORY PURGE => OK \n GET k2999 => 'v'");
    assert_eq!(field(&client.run("INFO memory"), "mem_holes"), 0);
    assert!(client.run("MEMORY STATS").contains("'keys.count', 1501"));
}

#[test]
fn tips_tell_cluster_clients_where_to_send() {
    check(
        "COMMAND INFO dbsize => [['dbsize', 1, [readonly, fast], 0, 0, 0, [@keyspace, @read, @fast], ['request_policy:all_shards', 'response_policy:agg_sum'], [], []]]",
    );
}

#[test]
fn waiting_for_a_replica_lasts_until_the_timeout() {
    check(
        "WAIT 0 0       => 0
         WAIT 1 10      =>
         ADVANCE 11
                        => 0
         WAITAOF 0 1 10 =>
         ADVANCE 11
                        => [0, 0]
         WAITAOF 1 0 0  => -ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.
         WAIT 1 -1      => -ERR timeout is negative
         MULTI          => OK
         WAIT 1 0       => QUEUED
         EXEC           => [0]",
    );
}

#[test]
fn there_is_one_user_and_no_module() {
    let mut client = Node::new(&[]).client();
    client.check(
        "ACL WHOAMI          => 'default'
         ACL USERS           => ['default']
         ACL CAT HyperLogLog => ['pfadd', 'pfcount', 'pfmerge']
         ACL CAT nope        => -ERR Unknown category 'nope'
         MODULE LIST         => []",
    );
    assert!(client.run("LOLWUT").contains("Redis ver. 7.4.0"));
    assert_eq!(client.run("ACL GENPASS 9").len(), "'abc'".len());
    assert_ne!(client.run("ACL GENPASS"), client.run("ACL GENPASS"));
}

#[test]
fn info_counts_scripts_and_the_errors_that_they_invent() {
    let mut client = Node::new(&[]).client();
    client.run(r#"EVAL "return redis.error_reply('\xffa:b oops')" 0"#);
    client.run(r##"FUNCTION LOAD "#!lua name=l\nredis.register_function('f', function() end)""##);
    let info = client.run("INFO");
    assert!(info.contains(r"errorstat_\xffa_b:count=1"), "{info}");
    for name in ["number_of_cached_scripts", "number_of_functions", "number_of_libraries"] {
        assert_eq!(field(&info, name), 1, "{name}");
    }
}

use super::cache::MAX_EVALUATED;
use crate::engine::{Port, Topology};
use crate::testing::{Node, check, peer};

const RETURN_1: &str = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";
const RELAY: &str = r#""return redis.pcall(unpack(ARGV))""#;
const LIBRARY: &str = r##""#!lua name=lib\nredis.register_function('Echo', function(keys, args) return {keys, args} end)""##;

#[test]
fn scripts_call_commands() {
    check(&format!(
        r#"EVAL "return {{KEYS, ARGV}}" 1 k a b => [['k'], ['a', 'b']]
           EVAL "return redis.call('INCRBY', KEYS[1], 12/4)" 1 k => 3
           EVAL {RELAY} 0 MSET a 1 b 2 => OK
           EVAL {RELAY} 0 MGET a b c   => ['1', '2', nil]
           EVAL {RELAY} 0 GET          => -ERR Wrong number of args calling command from script
           EVAL {RELAY} 0 NOSUCH       => -ERR Unknown command called from script
           EVAL {RELAY} 0 EVAL 1 0     => -ERR This Redis command is not allowed from script
           EVAL_RO {RELAY} 0 DEL a     => -ERR Write commands are not allowed from read-only scripts.
           EVAL "redis.call('INCRBY', 'a', 'x')" 0 => -ERR value is not an integer or out of range script: on @user_script:1.
           EVAL "redis.call('SELECT', 1) return redis.call('DBSIZE')" 0 => 0
           DBSIZE      => 3
           EVAL 1 -1   => -ERR Number of keys can't be negative
           EVAL 1 2 k  => -ERR Number of keys can't be greater than number of args"#
    ));
}

#[test]
fn the_cache_knows_scripts_by_digest() {
    let upper = RETURN_1.to_uppercase();
    check(&format!(
        r#"EVALSHA {RETURN_1} 0        => -NOSCRIPT No matching script.
           SCRIPT LOAD "return 1"      => '{RETURN_1}'
           EVALSHA_RO {upper} 0        => 1
           SCRIPT SHOW {RETURN_1}      => 'return 1'
           SCRIPT EXISTS {RETURN_1} no => [1, 0]
           SCRIPT FLUSH ASYNC          => OK
           EVALSHA {RETURN_1} 0        => -NOSCRIPT No matching script.
           EVAL "return 1" 0           => 1
           EVALSHA {RETURN_1} 0        => 1
           SCRIPT LOAD ( => -ERR Error compiling script (new function): user_script:1: unexpected symbol near '<eof>'
           SCRIPT KILL                 => -NOTBUSY No scripts in execution right now."#
    ));
}

#[test]
fn one_off_scripts_displace_neither_loaded_nor_busy_ones() {
    let mut client = Node::new(&[]).client();
    let digest =
        |text: &str| String::from_utf8_lossy(&hotslot_lua::sha1_hex(text.as_bytes())).into_owned();
    let (busy, idle) = (digest("return 'busy'"), digest("return 'idle'"));
    client.run(r#"SCRIPT LOAD "return 1""#);
    client.run(r#"EVAL "return 'busy'" 0"#);
    client.run(r#"EVAL "return 'idle'" 0"#);
    for number in 2..3 * MAX_EVALUATED {
        client
            .check(&format!("EVAL \"return {number}\" 0 => {number}\nEVALSHA {busy} 0 => 'busy'"));
    }
    client.check(&format!("SCRIPT EXISTS {RETURN_1} {busy} {idle} => [1, 1, 0]"));
}

#[test]
fn loaded_scripts_go_when_they_weigh_too_much() {
    let mut client = Node::new(&[]).client();
    let mut load = |name: char, mebibytes: usize| {
        let text = format!("--{name}{}", " ".repeat(mebibytes << 20));
        let request = format!("*3\r\n$6\r\nSCRIPT\r\n$4\r\nLOAD\r\n${}\r\n{text}\r\n", text.len());
        String::from_utf8(client.send(request.as_bytes()))
            .unwrap()
            .lines()
            .last()
            .unwrap()
            .to_owned()
    };
    assert_eq!(load('x', 16), "-ERR a script or library may have 16 MiB at most");
    let digests = ['a', 'b', 'c'].map(|name| load(name, 11)).join(" ");
    client.check(&format!("SCRIPT EXISTS {digests} => [0, 1, 1]"));
}

#[test]
fn undeclared_keys_stay_within_reach() {
    let node = Node::new(&[]);
    let peers = vec![peer("a", &[0..=8191]), peer("b", &[8192..=16383])];
    node.server().set_topology(Topology::new("a".to_owned(), peers));
    let foreign = "-ERR Script attempted to access a non local key in a cluster node";
    let other_slot = "-ERR Script attempted to access keys that do not hash to the same slot";
    let both = "return {redis.pcall('GET', 'bar'), redis.pcall('GET', 'b')}";
    node.client().check(&format!(
        "EVAL {RELAY} 1 bar MSET bar 1 b 2 => OK
         EVAL {RELAY} 1 bar GET foo        => {foreign}"
    ));
    node.client_of(Port::Cluster).check(&format!(
        r##"EVAL {RELAY} 1 bar SET {{bar}}x 1 => OK
            EVAL {RELAY} 1 bar GET b          => {other_slot}
            EVAL {RELAY} 1 bar GET foo        => {foreign}
            EVAL {RELAY} 1 foo GET foo        => -MOVED 12182 b:7379
            EVAL {RELAY} 1 bar DBSIZE         => -ERR a script with keys cannot use the whole node on the cluster port
            EVAL {RELAY} 0 DBSIZE             => 3
            EVAL "{both}" 0                   => ['1', '2']
            EVAL "#!lua\n{both}" 0            => ['1', {other_slot}]
            EVAL "#!lua flags=allow-cross-slot-keys\n{both}" 0 => ['1', '2']
            EVAL "#!lua flags=no-cluster\n" 0 => -ERR Can not run script on cluster, 'no-cluster' flag is set."##
    ));
}

#[test]
fn a_full_node_refuses_scripts_that_would_grow() {
    let oom = "-OOM command not allowed when used memory > 'maxmemory'.";
    Node::new(&[("maxmemory", "1mb"), ("maxmemory-policy", "noeviction")]).client().check(
        &format!(
            r##"EVAL "for i = 1, 2000 do redis.call('SET', i, ('x'):rep(1000)) end" 0 => nil
            EVAL {RELAY} 0 SET k v                   => {oom}
            EVAL {RELAY} 0 STRLEN 1                  => 1000
            EVAL "#!lua\nreturn 1" 0                 => {oom}
            EVAL "#!lua flags=no-writes\nreturn 1" 0 => 1
            EVAL "#!lua flags=allow-oom\nreturn redis.call('SET', 'k', 'v')" 0 => OK
            EVAL "redis.call('DEL', 'k') return redis.call('SET', 'k', 'v')" 0 => OK"##
        ),
    );
}

#[test]
fn a_script_in_a_transaction_needs_room_too() {
    let oom = "-OOM command not allowed when used memory > 'maxmemory'.";
    for (policy, reply) in [("noeviction", oom), ("volatile-lru", oom), ("allkeys-lru", "OK")] {
        Node::new(&[("maxmemory", "1mb"), ("maxmemory-policy", policy)]).client().check(&format!(
            r#"EVAL "for i = 1, 2000 do redis.call('SET', i, ('x'):rep(1000)) end" 0 => nil
               MULTI                  => OK
               EVAL {RELAY} 0 SET k v => QUEUED
               EXEC                   => [{reply}]"#
        ));
    }
}

#[test]
fn a_cache_evicts_for_scripts() {
    let node = Node::new(&[("maxmemory", "1mb")]);
    let mut client = node.client();
    for key in 0..3000 {
        client.check(&format!(
            r#"EVAL "return redis.call('SET', KEYS[1], ('x'):rep(1000))" 1 {key} => OK"#
        ));
    }
    assert!(node.server().store().used_bytes() <= 1 << 20);
}

#[test]
fn a_script_has_a_memory_limit() {
    Node::new(&[("script-max-memory", "1mb")]).client().check(
        r#"EVAL "return #('x'):rep(2^20)" 0 => -OOM the script needs more memory than script-max-memory allows
           EVAL "return #('x'):rep(2^18)" 0 => 262144"#,
    );
}

#[test]
fn libraries_are_loaded_replaced_and_deleted() {
    let clash = LIBRARY.replace("name=lib", "name=other");
    let second = r##""#!lua name=lib\nredis.register_function{function_name='two', flags={'no-writes'}, description='d', callback=function() return 2 end}""##;
    check(&format!(
        "FUNCTION LOAD {LIBRARY}        => 'lib'
         FCALL ECHO 1 k a               => [['k'], ['a']]
         FCALL_RO echo 0                => -ERR Can not execute a script with write flag using *_ro command.
         FUNCTION LOAD {LIBRARY}        => -ERR Library 'lib' already exists
         FUNCTION LOAD {clash}          => -ERR Function Echo already exists
         FUNCTION LOAD REPLACE {second} => 'lib'
         FCALL echo 0                   => -ERR Function not found
         FCALL_RO two 0                 => 2
         FUNCTION LIST LIBRARYNAME L*   => [['library_name', 'lib', 'engine', 'LUA', 'functions', [['name', 'two', 'description', 'd', 'flags', [no-writes]]]]]
         FUNCTION LIST LIBRARYNAME x    => []
         FUNCTION STATS                 => ['running_script', nil, 'engines', ['LUA', ['libraries_count', 1, 'functions_count', 1]]]
         FUNCTION DELETE lib            => OK
         FUNCTION DELETE lib            => -ERR Library not found
         FCALL two 0                    => -ERR Function not found"
    ));
}

#[test]
fn a_dump_restores_all_libraries_or_none() {
    let mut client = Node::new(&[]).client();
    client.run(&format!("FUNCTION LOAD {LIBRARY}"));
    let dump = format!(
        "\"{}\"",
        client.run("FUNCTION DUMP").strip_prefix('\'').unwrap().strip_suffix('\'').unwrap()
    );
    let clash = LIBRARY.replace("name=lib", "name=other").replace("{keys, args}", "0");
    client.check(&format!(
        "FUNCTION RESTORE {dump}         => -ERR Library 'lib' already exists
         FUNCTION RESTORE {dump} REPLACE => OK
         FUNCTION FLUSH                  => OK
         FUNCTION LOAD {clash}           => 'other'
         FUNCTION RESTORE {dump} REPLACE => -ERR Function Echo already exists
         FCALL echo 0                    => 0
         FUNCTION RESTORE {dump} FLUSH   => OK
         FCALL echo 0                    => [[], []]
         FUNCTION RESTORE junk           => -ERR DUMP payload version or checksum are wrong"
    ));
}

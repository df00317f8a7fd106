use crate::testing::{Node, check};

#[test]
fn a_deadline_follows_its_key() {
    check(
        "SET a 1 EX 100        => OK
         RENAME a b            => OK
         COPY b c DB 1         => 1
         RENAMENX b b          => 0
         RENAME a b            => -ERR no such key
         MOVE b 1 REPLACE      => -ERR wrong number of arguments for 'move' command
         MOVE b 1              => 1
         EXISTS a b c          => 0
         SELECT 1              => OK
         TTL b                 => 100
         TTL c                 => 100
         COPY b c              => 0
         TYPE c                => string
         TOUCH b b x           => 2
         DEL b b c             => 2",
    );
}

#[test]
fn expire_obeys_its_conditions() {
    check(
        "SET k v                    => OK
         EXPIRE k 50 GT             => 0
         EXPIRE k 50 LT             => 1
         EXPIRE k 60 NX             => 0
         EXPIRE k 60 XX GT          => 1
         PTTL k                     => 60000
         PEXPIREAT k 9223372036854775807 => 1
         PEXPIRETIME k              => 9223372036854775807
         EXPIRE k 9223372036854775807 => -ERR invalid expire time in 'expire' command
         PERSIST k                  => 1
         PERSIST k                  => 0
         EXPIRE k -1                => 1
         TTL k                      => -2",
    );
}

#[test]
fn listings_leave_out_what_has_expired() {
    check(
        "RANDOMKEY                  => nil
         SET gone v PX 5            => OK
         SET good v                 => OK
         ADVANCE 6
         KEYS g*                    => ['good']
         SCAN 0 MATCH *d TYPE string => ['0', ['good']]
         SCAN 0 TYPE list           => ['0', []]
         SCAN x                     => -ERR invalid cursor
         RANDOMKEY                  => 'good'",
    );
}

#[test]
fn databases_are_apart() {
    check(
        "SET k zero      => OK
         SWAPDB 0 15     => OK
         DBSIZE          => 0
         FLUSHDB         => OK
         SELECT 16       => -ERR DB index is out of range
         SELECT 15       => OK
         GET k           => 'zero'
         FLUSHALL ASYNC  => OK
         DBSIZE          => 0",
    );
}

#[test]
fn a_long_listing_has_each_key_once() {
    let mut client = Node::new(&[]).client();
    for n in 0..10_000 {
        client.run(&format!("SET {{{}}}{n} v", n % 7));
    }
    let listing = client.run("KEYS *");
    let distinct: std::collections::HashSet<_> =
        listing.trim_matches(['[', ']']).split(", ").collect();
    assert_eq!((listing.split(", ").count(), distinct.len()), (10_000, 10_000));
}

#[test]
fn restore_takes_what_redis_dumped() {
    let payload = r#""\x00\x05hello\x0e\x00\x11)\x07\t6\x074{""#;
    check(&format!(
        "RESTORE k 5000 {payload}                   => OK
         GET k                                      => 'hello'
         PTTL k                                     => 5000
         RESTORE k 0 {payload}                      => -BUSYKEY Target key name already exists.
         RESTORE k 0 junk REPLACE                   => -ERR DUMP payload version or checksum are wrong
         RESTORE k 0 {payload} FREQ 1 IDLETIME 1    => -ERR syntax error
         RESTORE k 0 {payload} REPLACE FREQ 255     => OK
         RESTORE k 1 {payload} REPLACE ABSTTL       => OK
         DUMP k                                     => nil"
    ));
}

#[test]
fn restore_takes_what_we_dumped() {
    let mut client = Node::new(&[]).client();
    client.run("XADD s 1 n a");
    let payload = client.run("DUMP s");
    client.check(&format!(
        "RESTORE copy 0 \"{}\" => OK
         XRANGE copy - +       => [['1-0', ['n', 'a']]]",
        payload.trim_matches('\'')
    ));
}

#[test]
fn object_tells_form_and_use() {
    let mut client = Node::new(&[]).client();
    client.check(
        "MSET n 12 s text     => OK
         OBJECT ENCODING n    => 'int'
         OBJECT ENCODING s    => 'embstr'
         OBJECT FREQ none     => nil
         OBJECT IDLETIME s    => 0",
    );
    (0..6).for_each(|_| client.check("ADVANCE 1000 \n UPKEEP"));
    assert!((4..=6).contains(&client.run("OBJECT IDLETIME s").parse().unwrap()));
    client.check("GET s => 'text' \n OBJECT IDLETIME s => 0 \n OBJECT FREQ s => 1");
}

#[test]
fn sort_orders_by_other_keys() {
    check(
        "RPUSH l 2 10 1                      => 3
         SORT l                              => ['1', '2', '10']
         SORT l ALPHA DESC LIMIT 1 5         => ['10', '1']
         MSET w1 3 w2 1                      => OK
         HSET h2 f two                       => 1
         SORT l BY w* GET # GET h*->f        => ['10', nil, '2', 'two', '1', nil]
         SORT l BY nosort DESC STORE out     => 3
         LRANGE out 0 -1                     => ['1', '10', '2']
         SORT_RO l STORE out                 => -ERR syntax error
         RPUSH l x                           => 4
         SORT l                              => -ERR One or more scores can't be converted into double",
    );
}

#[test]
fn sort_copies_only_so_much_of_other_keys() {
    let refusal = "-ERR Insufficient memory, transient memory for SORT exceeds proto-max-bulk-len";
    Node::new(&[("proto-max-bulk-len", "1mb")]).client().check(&format!(
        "SETRANGE w1 399999 x            => 400000
         RPUSH l 1 1                     => 2
         SORT l BY w* ALPHA GET w* STORE d => 2
         RPUSH l 1                       => 3
         SORT l BY w* ALPHA              => {refusal}
         SORT l GET w* STORE d           => {refusal}
         LLEN d                          => 2"
    ));
}

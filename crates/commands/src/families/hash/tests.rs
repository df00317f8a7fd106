use crate::testing::{Node, START_MS, check};

#[test]
fn fields_are_set_read_and_deleted() {
    check(
        "HSET h b 1 a 2 b 333          => 2
         HSET h a 1 b                  => -ERR wrong number of arguments for 'hset' command
         HMSET h c 4                   => OK
         HSETNX h c 5                  => 0
         HGETALL h                     => ['b', '333', 'a', '2', 'c', '4']
         HKEYS h                       => ['b', 'a', 'c']
         HVALS h                       => ['333', '2', '4']
         HMGET h a x                   => ['2', nil]
         HSTRLEN h b                   => 3
         HEXISTS h x                   => 0
         HDEL h b b x                  => 1
         HLEN h                        => 2
         HGETDEL h FIELDS 3 a a c      => ['2', nil, '4']
         EXISTS h                      => 0
         HGETDEL h FIELDS 1 a          => [nil]
         SET s x                       => OK
         HGET s a                      => -WRONGTYPE Operation against a key holding the wrong kind of value",
    );
}

#[test]
fn counters_keep_their_deadline_and_a_failure_changes_nothing() {
    check(
        "HINCRBY h n 9                   => 9
         HEXPIRE h 5 FIELDS 1 n          => [1]
         HINCRBY h n 9223372036854775807 => -ERR increment or decrement would overflow
         HINCRBYFLOAT h n 0.1            => '9.1'
         HINCRBY h n 1                   => -ERR hash value is not an integer
         HTTL h FIELDS 1 n               => [5]
         HINCRBYFLOAT none n inf         => -ERR value is NaN or Infinity
         EXISTS none                     => 0
         HSET h n x                      => 0
         HINCRBYFLOAT h n 1              => -ERR hash value is not a float
         HTTL h FIELDS 1 n               => [-1]",
    );
}

#[test]
fn deadlines_obey_their_conditions() {
    check(&format!(
        "HSET h a 1 b 2 c 3                => 3
         HEXPIRE h 10 FIELDS 2 a x         => [1, -2]
         HEXPIRE h 20 GT FIELDS 2 a b      => [1, 0]
         HPEXPIRE h 30000 LT FIELDS 2 a b  => [0, 1]
         HPTTL h FIELDS 4 a b c x          => [20000, 30000, -1, -2]
         HPEXPIRETIME h FIELDS 1 a         => [{}]
         HPERSIST h FIELDS 3 b b x         => [1, -1, -2]
         HEXPIREAT h 1 NX FIELDS 2 a b     => [0, 2]
         HEXPIRE h -1 FIELDS 1 a           => -ERR invalid expire time in 'hexpire' command
         HEXPIRE h 1 FIELDS 2 a            => -ERR numfields should be greater than 0 and match the provided number of fields
         HEXPIRE none 1 FIELDS 1 a         => [-2]",
        START_MS + 20_000
    ));
}

#[test]
fn fields_expire_whether_or_not_they_are_read() {
    check(
        "HSETEX h PX 10 FIELDS 1 a 1   => 1
         HSETEX h PX 5000 FIELDS 1 b 2 => 1
         RENAME h g                    => OK
         ADVANCE 10
         HLEN g                        => 2
         ADVANCE 1
         HGETALL g                     => ['b', '2']
         ADVANCE 6000
         UPKEEP
         DBSIZE                        => 0",
    );
}

#[test]
fn hsetex_and_hgetex_manage_the_deadline() {
    check(
        "HSETEX h XX FIELDS 1 a 1              => 0
         HSETEX h FXX FIELDS 1 a 1             => 0
         HSETEX h NX FNX EX 9 FIELDS 1 a 1     => 1
         HSETEX h FNX FIELDS 2 b 1 a 1         => 0
         HSETEX h KEEPTTL FIELDS 2 a 2 b 3     => 1
         HTTL h FIELDS 2 a b                   => [9, -1]
         HSETEX h KEEPTTL EX 1 FIELDS 1 a 1    => -ERR syntax error
         HSETEX h FNX FXX FIELDS 1 a 1         => -ERR syntax error
         HGETEX h EX 7 FIELDS 2 b x            => ['3', nil]
         HGETEX h PERSIST FIELDS 1 a           => ['2']
         HGETEX h FIELDS 1 b                   => ['3']
         HTTL h FIELDS 2 a b                   => [-1, 7]
         HGETEX h PX 0 FIELDS 2 a a            => ['2', nil]
         HSETEX h EXAT 1 FIELDS 1 b 4          => 1
         EXISTS h                              => 0",
    );
}

#[test]
fn random_fields_and_scans_have_the_shape_of_their_protocol() {
    let mut client = Node::new(&[]).client();
    client.check(
        "HSET h a 1                    => 1
         HRANDFIELD h                  => 'a'
         HRANDFIELD h 5                => ['a']
         HRANDFIELD h -2 WITHVALUES    => ['a', '1', 'a', '1']
         HRANDFIELD none -2            => []
         HRANDFIELD h -10000001        => -ERR a negative count may ask for at most 10000000 members
         HSET h b 2                    => 1
         HSCAN h 0 COUNT 1             => ['0', ['a', '1', 'b', '2']]
         HSCAN h 0 MATCH b NOVALUES    => ['0', ['b']]
         HSCAN h 0 NOSCORES            => -ERR NOSCORES option can only be used in ZSCAN",
    );
    client.run("HELLO 3");
    client.check(
        "HRANDFIELD h 2 WITHVALUES     => [['a', '1'], ['b', '2']]
         HGETALL h                     => {'a': '1', 'b': '2'}",
    );
}

#[test]
fn a_pipeline_whose_members_are_prefetched_answers_as_any_other() {
    let mut client = Node::new(&[]).client();
    let each = |item: fn(usize) -> String| (0..1100).map(item).collect::<String>();
    client.run(&format!("HSET {{k}}h{} big {}", each(|n| format!(" f{n} {n}")), "x".repeat(2000)));
    client.run(&format!("ZADD {{k}}z{}", each(|n| format!(" {n} m{n}"))));
    let encode = |line: &str| {
        let words: Vec<_> =
            line.split(' ').map(|it| format!("${}\r\n{it}\r\n", it.len())).collect();
        format!("*{}\r\n{}", words.len(), words.concat())
    };
    let (requests, replies): (String, String) = [
        ("HGET {k}h f7", "$1\r\n7"),
        ("HSTRLEN {k}h big", ":2000"),
        ("HTTL {k}h FIELDS 1 none", "*1\r\n:-2"),
        ("ZRANK {k}z m9", ":9"),
        ("ZREM {k}z none", ":0"),
        ("GEOPOS {k}z", "*0"),
        ("HGET {k}h", "-ERR wrong number of arguments for 'hget' command"),
        ("DEL {k}h", ":1"),
        ("HEXISTS {k}h f7", ":0"),
    ]
    .into_iter()
    .map(|(request, reply)| (encode(request), format!("{reply}\r\n")))
    .unzip();
    assert_eq!(String::from_utf8_lossy(&client.send(requests.as_bytes())), replies);
}

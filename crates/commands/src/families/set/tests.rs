use crate::testing::{Node, check};

#[test]
fn members_are_added_read_and_removed() {
    check(
        "SADD s 3 -1 2 3       => 3
         SMEMBERS s            => ['-1', '2', '3']
         SADD s b a            => 2
         SISMEMBER s 2         => 1
         SMISMEMBER s a 02     => [1, 0]
         SREM s 2 2 x          => 1
         SCARD s               => 4
         SSCAN s 0 MATCH [ab]  => ['0', ['b', 'a']]
         SSCAN s 0 NOVALUES    => -ERR NOVALUES option can only be used in HSCAN
         SSCAN none 0 BAD      => ['0', []]
         SREM s -1 3 a b       => 4
         EXISTS s              => 0",
    );
}

#[test]
fn a_move_that_cannot_arrive_does_not_leave() {
    check(
        "SADD s a              => 1
         SET text x            => OK
         SMOVE s text a        => -WRONGTYPE Operation against a key holding the wrong kind of value
         SMOVE none text a     => 0
         SMOVE s s a           => 1
         SMOVE s t b           => 0
         SMOVE s t a           => 1
         EXISTS s              => 0
         SMEMBERS t            => ['a']",
    );
}

#[test]
fn random_members_are_read_and_popped() {
    let mut client = Node::new(&[]).client();
    client.check(
        "SADD s a              => 1
         SRANDMEMBER s         => 'a'
         SRANDMEMBER s -2      => ['a', 'a']
         SRANDMEMBER s 2       => ['a']
         SRANDMEMBER s -9223372036854775807 => -ERR a negative count may ask for at most 10000000 members
         SPOP s 0              => []
         SPOP s -1             => -ERR value is out of range, must be positive
         SPOP s                => 'a'
         SPOP s                => nil
         SADD s 1 2 3 4 5      => 5",
    );
    let popped = client.run("SPOP s 2") + &client.run("SPOP s 9");
    let mut digits: Vec<_> = popped.chars().filter(char::is_ascii_digit).collect();
    digits.sort();
    assert_eq!(String::from_iter(digits), "12345");
    client.check("EXISTS s => 0");
}

#[test]
fn sets_are_combined() {
    let mut client = Node::new(&[]).client();
    client.check(
        "SADD a x y z          => 3
         SADD b z y w          => 3
         SADD i 5 1            => 2
         SADD j 3 5            => 2
         SINTER a b            => ['y', 'z']
         SINTER a none         => []
         SUNION a none b       => ['x', 'y', 'z', 'w']
         SUNION a a a a a a a a b => ['x', 'y', 'z', 'w']
         SUNION i j            => ['1', '3', '5']
         SDIFF a b             => ['x']
         SDIFF a n n n n n n b => ['x']
         SINTERCARD 2 a b      => 2
         SINTERCARD 2 a b LIMIT 1 => 1
         SINTERCARD 3 a b      => -ERR Number of keys can't be greater than number of args",
    );
    client.run("HELLO 3");
    client.check("SINTER i j => ~['5']");
}

#[test]
fn a_stored_result_replaces_whatever_the_key_held() {
    check(
        "SADD a x y            => 2
         SADD b y z            => 2
         SET d text EX 5       => OK
         SINTER none d         => -WRONGTYPE Operation against a key holding the wrong kind of value
         SUNIONSTORE d a b     => 3
         TTL d                 => -1
         SINTERSTORE d d a     => 2
         SDIFFSTORE d d b      => 1
         SMEMBERS d            => ['x']
         SDIFFSTORE d d a      => 0
         EXISTS d              => 0",
    );
}

#[test]
fn a_set_that_is_too_large_for_a_reply_is_not_popped() {
    let mut client = Node::new(&[("maxmemory-clients", "100kb")]).client();
    (0..20).for_each(|n| client.check(&format!("SADD s {n}{} => 1", "x".repeat(50_000))));
    client.check(
        "SPOP s 20 => -ERR the reply is larger than the limit on a client's output buffer
         SCARD s   => 20",
    );
}

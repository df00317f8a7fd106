use crate::testing::{Node, check};

#[test]
fn zadd_obeys_its_conditions() {
    check(
        "ZADD z XX 1 a        => 0
         EXISTS z             => 0
         ZADD z 1 a 2 b 5 b   => 2
         ZADD z NX 9 a 3 c    => 1
         ZADD z GT CH 0 a 6 b => 1
         ZADD z LT INCR 1 a   => nil
         ZINCRBY z 0.5 a      => '1.5'
         ZADD z 7 a nan b     => -ERR value is not a valid float
         ZADD z 1e999 a       => -ERR value is not a valid float
         ZADD z NX GT 1 a     => -ERR GT, LT, and/or NX options at the same time are not compatible
         ZADD z INCR 1 a 1 b  => -ERR INCR option supports a single increment-element pair
         ZADD z inf c -0 d    => 1
         ZINCRBY z -inf c     => -ERR resulting score is not a number (NaN)
         ZMSCORE z a b c d e  => ['1.5', '6', 'inf', '0', nil]
         ZREM z a a e         => 1
         ZCARD z              => 3",
    );
}

#[test]
fn ranges_go_by_rank_score_or_name() {
    check(
        "ZADD z 1 a 2 b 3 c 4 d => 4
         ZREVRANK z a         => 3
         ZRANK z b WITHSCORE  => [1, '2']
         ZRANK z x WITHSCORE  => nil[]
         ZRANGE z -2 99 WITHSCORES => ['c', '3', 'd', '4']
         ZREVRANGE z 0 1      => ['d', 'c']
         ZRANGE z (4 -inf BYSCORE REV LIMIT 1 5 => ['b', 'a']
         ZRANGEBYSCORE z (1 3 => ['b', 'c']
         ZRANGEBYSCORE z 3 1  => []
         ZRANGEBYSCORE z 1 4 LIMIT -1 2 => []
         ZCOUNT z 2 x         => -ERR min or max is not a float
         ZRANGESTORE y z 0 1 REV => 2
         ZREMRANGEBYSCORE y 4 inf => 1
         ZREMRANGEBYRANK y 0 -1 => 1
         EXISTS y             => 0
         ZADD n 0 a 0 b 0 c   => 3
         ZREVRANGEBYLEX n + (a => ['c', 'b']
         ZLEXCOUNT n [a (c    => 2
         ZREMRANGEBYLEX n - b => -ERR min or max not valid string range item
         ZREMRANGEBYLEX n - [b => 2",
    );
}

#[test]
fn pops_have_their_own_shape_in_each_protocol() {
    let mut client = Node::new(&[]).client();
    client.check(
        "ZADD z 1 a 2 b 3 c 4 d 5 e 6 f 7 g 8 h => 8
         ZPOPMAX z 2          => ['h', '8', 'g', '7']
         ZMPOP 2 y z MAX      => ['z', [['f', '6']]]
         ZPOPMIN z 0          => []
         ZMPOP 1 y MIN        => nil[]",
    );
    client.run("HELLO 3");
    client.check(
        "ZPOPMIN z            => ['a', ,1]
         ZPOPMIN z 1          => [['b', ,2]]
         BZPOPMAX y z 0       => ['z', 'e', ,5]
         BZMPOP 0 1 z MIN COUNT 9 => ['z', [['c', ,3], ['d', ,4]]]
         ZPOPMIN z            => []",
    );
}

#[test]
fn sorted_sets_combine_with_each_other_and_with_sets() {
    check(
        "ZADD z 1 a 2 b inf 7 => 3
         SADD s 7 8           => 2
         ZUNION 3 z s none WEIGHTS 0 3 1 WITHSCORES => ['a', '0', 'b', '0', '7', '3', '8', '3']
         ZINTER 2 z s AGGREGATE MIN WITHSCORES => ['7', '1']
         ZINTERCARD 2 z z LIMIT 2 => 2
         ZDIFF 2 z s          => ['a', 'b']
         ZDIFF 1 z WEIGHTS 1  => -ERR syntax error
         ZUNION 0 z           => -ERR at least 1 input key is needed for 'zunion' command
         ZUNION 9223372036854775807 z => -ERR syntax error
         ZUNIONSTORE z 2 z z  => 3
         ZSCORE z b           => '4'
         ZDIFFSTORE s 2 z z   => 0
         EXISTS s             => 0
         ZADD w 1 a 2 b 3 c 4 d 5 e 6 f 7 g 8 h => 8
         SADD s h             => 1
         ZDIFF 3 w z s        => ['c', 'd', 'e', 'f', 'g']",
    );
}

#[test]
fn random_members_and_scans_stay_within_the_set() {
    check(
        "ZRANDMEMBER z        => nil
         ZRANDMEMBER z -5     => []
         ZADD z 0.1 a         => 1
         ZRANDMEMBER z -2 WITHSCORES => ['a', '0.1', 'a', '0.1']
         ZRANDMEMBER z 9223372036854775807 => ['a']
         ZRANDMEMBER z -9223372036854775807 => -ERR a negative count may ask for at most 10000000 members
         ZADD z 2 b           => 1
         ZSCAN z 0            => ['0', ['a', '0.1', 'b', '2']]
         ZSCAN z 0 MATCH b NOSCORES => ['0', ['b']]",
    );
}

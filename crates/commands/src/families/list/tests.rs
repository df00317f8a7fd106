use crate::testing::check;

#[test]
fn both_ends_push_and_pop() {
    check(
        "LPUSHX l a           => 0
         RPUSH l c d          => 2
         LPUSH l b a          => 4
         RPUSHX l e           => 5
         LPOP l               => 'a'
         RPOP l 2             => ['e', 'd']
         LPOP l 0             => []
         LPOP l -1            => -ERR value is out of range, must be positive
         LPOP l 1 2           => -ERR wrong number of arguments for 'lpop' command
         LPOP l 9223372036854775807 => ['b', 'c']
         EXISTS l             => 0
         RPOP l               => nil
         RPOP l 1             => nil[]",
    );
}

#[test]
fn indices_count_from_either_end() {
    check(
        "RPUSH l a b c d      => 4
         LLEN l               => 4
         LINDEX l -1          => 'd'
         LINDEX l -5          => nil
         LINDEX l 4           => nil
         LRANGE l -100 1      => ['a', 'b']
         LRANGE l 2 1         => []
         LRANGE l 0 -5        => []
         LRANGE l 3 9223372036854775807 => ['d']
         LSET l -2 x          => OK
         LSET l 4 x           => -ERR index out of range
         LSET none 0 x        => -ERR no such key
         LTRIM l 1 -2         => OK
         LRANGE l 0 -1        => ['b', 'x']
         LTRIM l 5 9          => OK
         EXISTS l             => 0",
    );
}

#[test]
fn elements_are_found_by_value() {
    check(
        "RPUSH l a b a c a    => 5
         LPOS l a RANK 2      => 2
         LPOS l a RANK -1 COUNT 2 => [4, 2]
         LPOS l a COUNT 0 MAXLEN 3 => [0, 2]
         LPOS l x             => nil
         LPOS none x COUNT 1  => []
         LPOS l a COUNT -1    => -ERR COUNT can't be negative
         LINSERT l AFTER a x  => 6
         LINSERT l BEFORE z x => -1
         LINSERT none BEFORE z x => 0
         LREM l -2 a          => 2
         LRANGE l 0 -1        => ['a', 'x', 'b', 'c']",
    );
}

#[test]
fn a_move_loses_nothing() {
    check(
        "RPUSH l a b          => 2
         SET s text           => OK
         LMOVE l s LEFT LEFT  => -WRONGTYPE Operation against a key holding the wrong kind of value
         RPOPLPUSH none s     => nil
         LMOVE l l LEFT RIGHT => 'a'
         RPOPLPUSH l m        => 'a'
         EXPIRE l 10          => 1
         RPOPLPUSH l l        => 'b'
         TTL l                => 10
         BLMOVE l m LEFT RIGHT 0 => 'b'
         EXISTS l             => 0
         LRANGE m 0 -1        => ['a', 'b']",
    );
}

#[test]
fn the_first_list_that_exists_is_popped() {
    check(
        "LMPOP 2 k l LEFT     => nil[]
         RPUSH l a b c d e    => 5
         LMPOP 2 k l RIGHT COUNT 2 => ['l', ['e', 'd']]
         LMPOP 3 k l LEFT     => -ERR syntax error
         LMPOP 0 k LEFT       => -ERR numkeys should be greater than 0
         LMPOP 1 l LEFT COUNT 0 => -ERR count should be greater than 0
         BLPOP k l 0          => ['l', 'a']
         BRPOP l -1           => -ERR timeout is negative
         BLMPOP 0.5 2 k l LEFT COUNT 9 => ['l', ['b', 'c']]",
    );
}

#[test]
fn a_trim_that_removes_nothing_breaks_no_watch() {
    check(
        "RPUSH l a    => 1
         WATCH l      => OK
         LTRIM l 0 -1 => OK
         MULTI        => OK
         EXEC         => []",
    );
}

use crate::testing::check;

#[test]
fn set_obeys_its_conditions() {
    check(
        "SET k a XX           => nil
         SET k a NX           => OK
         SET k b NX GET       => 'a'
         SET k b IFEQ x       => nil
         SET k b IFEQ a GET   => 'a'
         SET k c IFNE b       => nil
         SET k c NX XX        => -ERR syntax error
         SETNX k c            => 0
         GETSET k d           => 'b'
         DELIFEQ k x          => 0
         DELEX k IFNE x       => 1
         GETDEL k             => nil",
    );
}

#[test]
fn set_and_getex_manage_the_deadline() {
    check(
        "SET k a EX 10        => OK
         SET k b KEEPTTL      => OK
         PTTL k               => 10000
         SET k c              => OK
         TTL k                => -1
         GETEX k PX 50        => 'c'
         ADVANCE 50
         GET k                => 'c'
         ADVANCE 1
         GET k                => nil
         SET k a EX 0         => -ERR invalid expire time in 'set' command
         SET k a EX 1 PX 1    => -ERR syntax error
         SETEX k 5 a          => OK
         GETEX k PERSIST      => 'a'
         TTL k                => -1
         SET k a PXAT 1       => OK
         EXISTS k             => 0",
    );
}

#[test]
fn several_keys_are_set_together_or_not_at_all() {
    check(
        "MSET a 1 b 2 a 3          => OK
         MSET a 1 b                => -ERR wrong number of arguments for 'mset' command
         MSETNX c 1 b 9            => 0
         MGET a b c                => ['3', '2', nil]
         MSETEX 2 a 4 c 5 XX       => 0
         MSETEX 2 a 4 c 5 EX 7     => 1
         TTL c                     => 7",
    );
}

#[test]
fn parts_are_read_and_written() {
    check(
        r"APPEND k Hello        => 5
          SETRANGE k 6 you      => 9
          GET k                 => 'Hello\x00you'
          GETRANGE k -3 100     => 'you'
          GETRANGE k -1 -5      => ''
          SETRANGE none 5 ''    => 0
          SETRANGE k 20000 end  => 20003
          APPEND k !            => 20004
          GETRANGE k -4 -1      => 'end!'
          SETRANGE k 536870912 x => -ERR string exceeds maximum allowed size (proto-max-bulk-len)
          STRLEN k              => 20004",
    );
}

#[test]
fn counters_keep_their_deadline_and_never_overflow() {
    check(
        "SET n 9 EX 5                 => OK
         INCR n                       => 10
         DECRBY n 12                  => -2
         TTL n                        => 5
         INCRBY n -9223372036854775807 => -ERR increment or decrement would overflow
         INCRBYFLOAT n 2.1            => '0.1'
         INCR n                       => -ERR value is not an integer or out of range
         INCRBYFLOAT n inf            => -ERR increment would produce NaN or Infinity",
    );
}

#[test]
fn increx_stays_within_its_bounds() {
    check(
        "INCREX n EX 10 ENX                        => [1, 1]
         INCREX n BYINT 5 UBOUND 3                 => [1, 0]
         INCREX n BYINT 5 UBOUND 3 SATURATE EX 99 ENX => [3, 2]
         TTL n                                     => 10
         INCREX n BYFLOAT 0.5 PERSIST              => ['3.5', '0.5']
         TTL n                                     => -1
         INCREX n                                  => -ERR value is not an integer or out of range",
    );
}

#[test]
fn lcs_finds_the_runs_in_common() {
    check(
        "MSET a ohmytext b mynewtext => OK
         LCS a b                     => 'mytext'
         LCS a none LEN              => 0
         LCS a b IDX MINMATCHLEN 4 WITHMATCHLEN => ['matches', [[[4, 7], [5, 8], 4]], 'len', 6]",
    );
}

#[test]
fn a_digest_stands_for_the_value() {
    check(
        "SET k v IFDEQ short            => nil
         SET k v IFDNE short            => OK
         DIGEST k                       => 'f7042be43fb80714'
         DIGEST none                    => nil
         SET k w IFDEQ short GET        => -ERR must be exactly 16 hexadecimal characters
         SET k w IFDNE f7042be43fb80714 => nil
         SET k w IFDEQ F7042BE43FB80714 => OK
         DELEX k IFDEQ f7042be43fb80714 => 0
         DELEX k IFDNE f7042be43fb80714 => 1",
    );
}

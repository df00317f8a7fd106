use crate::testing::{Node, TestClient, check};

/// A client of a stream `s` with the records 1-0 to 3-0, of which `ann` in group `g` has read two.
fn with_group() -> TestClient {
    let mut client = Node::new(&[]).client();
    client.check(
        "XADD s 1 n a                                => '1-0'
         XADD s 2 n b                                => '2-0'
         XADD s 3 n c                                => '3-0'
         XGROUP CREATE s g 0                         => OK
         XREADGROUP GROUP g ann COUNT 2 STREAMS s >  => [['s', [['1-0', ['n', 'a']], ['2-0', ['n', 'b']]]]]",
    );
    client
}

#[test]
fn ids_only_grow() {
    check(
        "XADD s 0-0 a 1                => -ERR The ID specified in XADD must be greater than 0-0
         XADD s NOMKSTREAM * a 1       => nil
         XADD s 1-x a 1                => -ERR Invalid stream ID specified as stream command argument
         EXISTS s                      => 0
         XADD s 0-* a 1                => '0-1'
         XADD s * a 1                  => '1700000000000-0'
         XADD s * a 1                  => '1700000000000-1'
         XADD s 5-* a 1                => -ERR The ID specified in XADD is equal or smaller than the target stream top item
         XADD s * a 1 b                => -ERR wrong number of arguments for 'xadd' command
         XSETID s 5                    => -ERR The ID specified in XSETID is smaller than the target stream top item
         XSETID s 18446744073709551615-18446744073709551615 => OK
         XADD s * a 1                  => -ERR The stream has exhausted the last possible ID, unable to add more items
         XLEN s                        => 3",
    );
}

#[test]
fn ranges_go_both_ways() {
    with_group().check(
        "XRANGE s (1 + COUNT 1         => [['2-0', ['n', 'b']]]
         XREVRANGE s + 2               => [['3-0', ['n', 'c']], ['2-0', ['n', 'b']]]
         XRANGE s 3 1                  => []
         XRANGE s - + COUNT 0          => nil[]
         XRANGE s - (0-0               => -ERR invalid end ID for the interval
         XRANGE none - +               => []",
    );
}

#[test]
fn a_stream_outlives_its_records() {
    with_group().check(
        "XDEL s 2 2 x                  => -ERR Invalid stream ID specified as stream command argument
         XDEL s 2 2 9                  => 1
         XTRIM s MAXLEN ~ 1            => 0
         XTRIM s MINID 3 LIMIT 5       => -ERR syntax error, LIMIT cannot be used without the special ~ option
         XTRIM s MINID 3               => 1
         XADD s MAXLEN 0 4 n d         => '4-0'
         XLEN s                        => 0
         TYPE s                        => stream",
    );
}

#[test]
fn xread_answers_for_the_streams_that_have_news() {
    with_group().check(
        "XREAD COUNT 1 STREAMS none s 0 1   => [['s', [['2-0', ['n', 'b']]]]]
         XREAD STREAMS s +                  => [['s', [['3-0', ['n', 'c']]]]]
         XREAD STREAMS s $                  => nil[]
         XREAD BLOCK -1 STREAMS s $         => -ERR timeout is negative
         XREAD STREAMS s s 0                => -ERR Unbalanced 'xread' list of streams: for each stream key an ID or '$' must be specified.",
    );
}

#[test]
fn xread_answers_with_a_map_in_resp3() {
    let mut client = with_group();
    client.run("HELLO 3");
    client.check(
        "XREAD STREAMS s 2                  => {'s': [['3-0', ['n', 'c']]]}
         XREAD STREAMS s 3                  => null
         XINFO CONSUMERS s g                => [{'name': 'ann', 'pending': 2, 'idle': 0, 'inactive': 0}]",
    );
}

#[test]
fn records_stay_pending_until_they_are_acknowledged() {
    with_group().check(
        "XREADGROUP GROUP g streams NOACK STREAMS s >  => [['s', [['3-0', ['n', 'c']]]]]
         XREADGROUP GROUP g ann STREAMS s >            => nil[]
         XPENDING s g                                  => [2, '1-0', '2-0', [['ann', '2']]]
         XDEL s 1                                      => 1
         ADVANCE 50
         XREADGROUP GROUP g ann STREAMS s 0            => [['s', [['1-0', nil[]], ['2-0', ['n', 'b']]]]]
         XPENDING s g - + 9 ann                        => [['1-0', 'ann', 50, 1], ['2-0', 'ann', 0, 2]]
         XPENDING s g IDLE 50 - + 9                    => [['1-0', 'ann', 50, 1]]
         XACK s g 1 1 3                                => 1
         XGROUP DELCONSUMER s g ann                    => 1
         XPENDING s g                                  => [0, nil, nil, nil[]]",
    );
}

#[test]
fn idle_records_can_be_claimed() {
    with_group().check(
        "XCLAIM s g bob 10 1                           => []
         ADVANCE 10
         XCLAIM s g bob 10 1 3                         => [['1-0', ['n', 'a']]]
         XCLAIM s g bob 10 3 FORCE JUSTID IDLE 7       => ['3-0']
         XPENDING s g - + 9 bob                        => [['1-0', 'bob', 0, 2], ['3-0', 'bob', 7, 1]]
         XDEL s 2                                      => 1
         XAUTOCLAIM s g cy 5 0 COUNT 1                 => ['3-0', [], ['2-0']]
         XAUTOCLAIM s g cy 5 3 JUSTID                  => ['0-0', ['3-0'], []]
         XAUTOCLAIM s h cy 5 0                         => -NOGROUP No such key 's' or consumer group 'h'",
    );
}

#[test]
fn groups_are_managed_by_name() {
    with_group().check(
        "XGROUP CREATE s g $                 => -BUSYGROUP Consumer Group name already exists
         XGROUP CREATE t g x MKSTREAM        => -ERR Invalid stream ID specified as stream command argument
         EXISTS t                            => 0
         XGROUP SETID s h 0                  => -NOGROUP No such consumer group 'h' for key name 's'
         XGROUP SETID s g $ ENTRIESREAD 3    => OK
         XGROUP CREATECONSUMER s g ann       => 0
         XINFO GROUPS s                      => [['name', 'g', 'consumers', 1, 'pending', 2, 'last-delivered-id', '3-0', 'entries-read', 3, 'lag', 0]]
         XGROUP DESTROY s g                  => 1
         XINFO GROUPS s                      => []",
    );
}

#[test]
fn xinfo_full_limits_each_list() {
    let expected = "['length', 3, 'radix-tree-keys', 1, 'radix-tree-nodes', 1, \
        'last-generated-id', '3-0', 'max-deleted-entry-id', '0-0', 'entries-added', 3, \
        'recorded-first-entry-id', '1-0', 'entries', [['1-0', ['n', 'a']]], \
        'groups', [['name', 'g', 'last-delivered-id', '2-0', 'entries-read', 2, 'lag', 1, \
        'pel-count', 2, 'pending', [['1-0', 'ann', 1700000000000, 1]], \
        'consumers', [['name', 'ann', 'seen-time', 1700000000000, 'active-time', 1700000000000, \
        'pel-count', 2, 'pending', [['1-0', 1700000000000, 1]]]]]]]";
    assert_eq!(with_group().run("XINFO STREAM s FULL COUNT 1"), expected);
}

#[test]
fn groups_do_not_break_a_watch() {
    check(
        "XADD s 1 f v                       => '1-0'
         WATCH s                            => OK
         XGROUP CREATE s g 0                => OK
         XREADGROUP GROUP g ann STREAMS s > => [['s', [['1-0', ['f', 'v']]]]]
         XCLAIM s g bob 0 1 JUSTID          => ['1-0']
         XACK s g 1                         => 1
         MULTI                              => OK
         EXEC                               => []
         WATCH new                          => OK
         XGROUP CREATE new g 0 MKSTREAM     => OK
         MULTI                              => OK
         EXEC                               => nil[]",
    );
}

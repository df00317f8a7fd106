use crate::testing::{Node, check};

#[test]
fn bits_count_from_the_top_of_the_first_byte() {
    check(
        r"SETBIT k 9 1              => 0
          SETBIT k 9 1              => 1
          GET k                     => '\x00@'
          GETBIT k 9                => 1
          GETBIT k 4294967295       => 0
          SETBIT k 4294967296 1     => -ERR bit offset is not an integer or out of range
          SETBIT k 0 2              => -ERR bit is not an integer or out of range",
    );
}

#[test]
fn a_bitmap_larger_than_the_memory_is_refused() {
    Node::new(&[("maxmemory", "2mb")]).client().check(
        "SETBIT k 4000000000 1     => -OOM command not allowed when used memory > 'maxmemory'.
         EXISTS k                  => 0",
    );
}

#[test]
fn ranges_are_in_bytes_or_bits() {
    check(
        r#"SET k "\xff\xf0\xff"      => OK
           BITCOUNT k                => 20
           BITCOUNT k -2             => 12
           BITCOUNT k 6 13 BIT       => 6
           BITCOUNT k -8 -9          => 0
           BITPOS k 0                => 12
           BITPOS k 1 12 -1 BIT      => 16
           BITPOS k 0 2              => 24
           BITPOS k 0 2 2            => -1
           BITPOS none 0             => 0
           BITPOS none 1             => -1"#,
    );
}

#[test]
fn bitop_replaces_its_destination() {
    check(
        r"MSET a ab b c             => OK
          SET d x EX 10             => OK
          BITOP AND d a b           => 2
          GET d                     => 'a\x00'
          TTL d                     => -1
          BITOP NOT d d             => 2
          GET d                     => '\x9e\xff'
          BITOP NOT d a b           => -ERR BITOP NOT must be called with a single source key.
          BITOP OR d none           => 0
          EXISTS d                  => 0",
    );
}

#[test]
fn fields_overflow_as_they_are_told() {
    check(
        "BITFIELD k GET u8 0                                        => [0]
         EXISTS k                                                   => 0
         BITFIELD k SET u8 #1 250 INCRBY u8 8 10 GET i4 12          => [0, 4, 4]
         BITFIELD k OVERFLOW SAT INCRBY i8 8 200 SET u8 0 -1        => [127, 0]
         BITFIELD k OVERFLOW FAIL INCRBY u8 0 1                     => [nil]
         BITFIELD_RO k GET u16 0                                    => [65407]
         BITFIELD_RO k SET u8 0 1                                   => -ERR BITFIELD_RO only supports the GET subcommand
         BITFIELD k GET u8 #9223372036854775807                     => -ERR bit offset is not an integer or out of range",
    );
}

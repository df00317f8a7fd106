use crate::testing::{Node, check};

#[test]
fn distinct_elements_are_counted() {
    check(
        "PFADD a                   => 1
         PFADD a x y z             => 1
         PFADD a x                 => 0
         EXPIRE a 10               => 1
         PFADD b z w               => 1
         PFCOUNT a                 => 3
         PFCOUNT a b none          => 4
         PFMERGE a b               => OK
         PFCOUNT a                 => 4
         TTL a                     => 10",
    );
}

#[test]
fn a_dense_string_is_edited_where_it_lies() {
    let elements: String = (0..2000).map(|index| format!(" element:{index}")).collect();
    Node::new(&[]).client().check(&format!(
        "PFADD k {elements}        => 1
         STRLEN k                  => 12304
         PFCOUNT k                 => 2004
         PFADD k element:7         => 0
         PFADD k new               => 1
         PFCOUNT k                 => 2005"
    ));
}

#[test]
fn other_strings_are_left_alone() {
    check(
        "SET k text                => OK
         PFADD k x                 => -WRONGTYPE Key is not a valid HyperLogLog string value.
         PFMERGE new k             => -WRONGTYPE Key is not a valid HyperLogLog string value.
         EXISTS new                => 0
         PFADD h x                 => 1
         APPEND h junk             => 24
         PFCOUNT h                 => -INVALIDOBJ Corrupted HLL object detected",
    );
}

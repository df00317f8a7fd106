use fastrand::Rng;

use super::*;

fn of(elements: std::ops::Range<u32>) -> Vec<u8> {
    let mut bytes = EMPTY.to_vec();
    for element in elements {
        add(&mut bytes, format!("element:{element}").as_bytes()).unwrap();
    }
    bytes
}

#[test]
fn bytes_and_counts_equal_those_of_valkey() {
    let check = |elements, estimate, len, digest| {
        let bytes = of(0..elements);
        let found = bytes.iter().fold(0u32, |sum, &b| sum.wrapping_mul(31).wrapping_add(b.into()));
        assert_eq!((count(&bytes), bytes.len(), found), (Ok(estimate), len, digest));
    };
    check(1, 1, 21, 0xacc8_480c);
    check(3, 3, 27, 0xcdbd_0fff);
    check(100, 99, 285, 0x4a63_96a7);
    check(1000, 997, 1897, 0x8325_ea64);
    check(1600, 1604, 2886, 0x3e12_ac81);
    check(2000, 2004, 12_304, 0x2c15_6190);
    check(100_000, 100_039, 12_304, 0x9abc_01c8);
}

#[test]
fn a_union_equals_adding_every_element() {
    for (split, total) in [(0, 0), (10, 50), (1000, 2000), (10, 5000), (4000, 9000)] {
        let mut union = Union::default();
        union.merge(&of(0..split)).unwrap();
        union.merge(&of(split..total)).unwrap();
        let (merged, mut whole) = (union.to_bytes(EMPTY), of(0..total));
        mark_stale(&mut whole);
        assert_eq!(Ok(union.count()), count(&whole));
        assert!(merged == whole, "{split} of {total}");
    }
}

#[test]
fn only_a_change_makes_the_cached_count_stale() {
    for mut bytes in [of(0..10), of(0..3000)] {
        cache_count(&mut bytes, 7);
        assert_eq!(add(&mut bytes, b"element:1"), Ok(false));
        assert_eq!(cached_count(&bytes), Ok(Some(7)));
        assert_eq!(add(&mut bytes, b"new"), Ok(true));
        assert_eq!(cached_count(&bytes), Ok(None));
    }
}

#[test]
fn other_strings_are_refused() {
    let check = |bytes: &[u8], error| assert_eq!(count(bytes), Err(error));
    check(b"", Error::NotHyperLogLog);
    check(b"HYLL\0\0\0\0\0\0\0\0\0\0\0\0short", Error::NotHyperLogLog);
    check(b"HYLL\x02\0\0\0\0\0\0\0\0\0\0\0\x7f\xff", Error::NotHyperLogLog);
    check(&EMPTY[..17], Error::Corrupt);
    check(&[EMPTY, b"\x80"].concat(), Error::Corrupt);
}

#[test]
fn damaged_registers_never_panic() {
    let mut rng = Rng::with_seed(1);
    let originals = [of(0..5), of(0..400), of(0..3000)];
    let mut refused = 0;
    for round in 0..300 {
        let mut bytes = originals[if round < 5 { 2 } else { round % 2 }].clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(HEADER_BYTES..bytes.len());
            bytes[at] = rng.u8(..);
        }
        let counted = count(&bytes);
        assert_eq!(Union::default().merge(&bytes).err(), counted.err());
        for element in 0..20 {
            assert!(add(&mut bytes, &[element]).is_ok() || counted.is_err());
        }
        refused += usize::from(counted.is_err());
    }
    assert!(refused > 100);
}

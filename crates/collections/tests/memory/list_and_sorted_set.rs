use fastrand::Rng;
use hotslot_collections::list::{End, List};
use hotslot_collections::sorted_set::SortedSet;
use hotslot_collections::{Collection, Form, Large};

use crate::{bytes_per_member, digits, true_bytes};

/// Adds `grown` members with random scores, then keeps `len` of them.
fn sorted_set_bytes(grown: usize, len: usize, name_bytes: usize) -> f64 {
    let (mut set, mut rng) = (SortedSet::empty(), Rng::with_seed(1));
    (0..grown).for_each(|number| _ = set.insert(&digits(number, name_bytes), rng.f64()));
    (len..grown).for_each(|number| _ = set.remove(&digits(number, name_bytes)));
    bytes_per_member(set, len)
}

#[test]
fn a_sorted_set_has_no_cliff_and_shrinks() {
    for (grown, len, name_bytes, max) in [
        (128, 128, 8, 19.1),
        (129, 129, 8, 19.1),
        (200, 200, 8, 24.0),
        (500, 500, 8, 24.0),
        (1000, 1000, 8, 24.0),
        (1100, 1100, 8, 36.0),
        (30_000, 30_000, 10, 37.0),
        (10_000, 2000, 10, 45.0),
        (10_000, 400, 10, 28.0),
        (10_000, 100, 10, 21.1),
    ] {
        let bytes = sorted_set_bytes(grown, len, name_bytes);
        assert!(bytes <= max, "{len} of {grown} members: {bytes} bytes each");
    }
}

#[test]
fn a_list_has_no_cliff_and_shrinks() {
    for (grown, len, max) in
        [(50, 50, 12.1), (100, 100, 20.0), (20_000, 20_000, 12.5), (20_000, 1000, 16.0)]
    {
        let mut list = List::empty();
        (0..grown).for_each(|number| list.push(End::Front, &digits(number, 10)));
        list.discard(End::Back, grown - len);
        let bytes = bytes_per_member(list, len);
        assert!(bytes <= max, "{len} of {grown} elements: {bytes} bytes each");
    }
}

fn check_true_bytes<C: Collection>(collection: C) {
    let Form::Large(large) = collection.close() else { panic!("too big to be packed") };
    true_bytes(large.duplicate());
    true_bytes(large);
}

#[test]
fn heap_bytes_is_true_after_any_writes() {
    let mut rng = Rng::with_seed(1);
    for steps in [300, 1000, 3000, 20_000] {
        let (mut list, mut set) = (List::empty(), SortedSet::empty());
        for step in 0..steps {
            let number = rng.usize(..steps);
            let name = digits(
                number,
                if number.is_multiple_of(50) { 6 + number } else { 6 + number % 200 },
            );
            let end = if rng.bool() { End::Front } else { End::Back };
            let (choice, at) = (rng.u8(..if step < steps / 2 { 30 } else { 5 }), number / 4);
            match choice {
                0 => list.discard(end, 2),
                1 => _ = list.set(at, &name),
                2 if step % 16 == 0 => _ = list.remove_matches(&name, end, 1),
                3 => list.insert(at, &name),
                _ => list.push(end, &name),
            }
            match choice {
                0 => set.remove_range(at..at + 3),
                1 | 2 => _ = set.remove(&name),
                _ => _ = set.insert(&name, rng.f64()),
            }
        }
        check_true_bytes(list);
        check_true_bytes(set);
    }
}

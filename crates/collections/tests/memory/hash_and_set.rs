use fastrand::Rng;
use hotslot_collections::hash::Hash;
use hotslot_collections::set::Set;
use hotslot_collections::{Collection, Form, Large};

use crate::{bytes_per_member, digits, true_bytes};

/// Adds `grown` fields of 8 + 12 bytes, then keeps `len` of them.
fn hash_bytes(grown: usize, len: usize) -> f64 {
    let mut hash = Hash::empty();
    (0..grown).for_each(|number| _ = hash.insert(&digits(number, 8), &digits(number, 12)));
    (len..grown).for_each(|number| _ = hash.remove(&digits(number, 8)));
    bytes_per_member(hash, len)
}

/// Adds `len` members of 10 bytes.
fn set_bytes(len: usize) -> f64 {
    let mut set = Set::empty();
    (0..len).for_each(|number| _ = set.insert(&digits(number, 10)));
    bytes_per_member(set, len)
}

#[test]
fn members_cost_little_at_any_size() {
    for (len, hash_max, set_max) in [
        (10, 22.2, 11.2),
        (64, 22.2, 11.2),
        (65, 34.0, 22.0),
        (129, 32.0, 20.0),
        (513, 32.0, 20.0),
        (700, 33.0, 21.0),
        (1000, 32.0, 20.0),
        (30_000, 31.0, 19.0),
    ] {
        let (hash, set) = (hash_bytes(len, len), set_bytes(len));
        assert!(hash <= hash_max && set <= set_max, "{len} members: {hash} and {set} bytes each");
    }
}

#[test]
fn memory_goes_back_after_removals() {
    for len in [10, 100, 1000, 5000] {
        let bytes = hash_bytes(20_000, len);
        assert!(bytes <= 45.0, "{len} fields: {bytes} bytes each");
    }
}

#[test]
fn heap_bytes_is_true_after_any_writes() {
    let mut rng = Rng::with_seed(1);
    for steps in [10, 100, 1000, 3000, 10_000, 20_000] {
        let mut hash = Hash::empty();
        for step in 0..steps {
            let name = digits(rng.usize(..3000), 8);
            let value = vec![0; if rng.u8(..) < 8 { rng.usize(..50_000) } else { rng.usize(..99) }];
            match rng.u8(..if step < steps / 2 { 8 } else { 3 }) {
                0 => hash.set_deadline(&name, Some(rng.u64(..1000))),
                1 | 2 => _ = hash.remove(&name),
                _ => _ = hash.upsert(&name, |_| Some((&value, Some(rng.u64(..1000))))),
            }
        }
        let Form::Large(mut large) = hash.close() else { panic!("deadlines need the large form") };
        large.expire(rng.u64(..1000), usize::MAX);
        true_bytes(large.duplicate());
        true_bytes(large);
    }
}

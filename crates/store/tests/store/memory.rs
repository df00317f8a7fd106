use hotslot_store::{Class, Event};

use crate::Fixture;

#[test]
fn holes_are_compacted_after_mass_deletion() {
    let (fixture, mut rng) = (Fixture::new(1), fastrand::Rng::with_seed(1));
    (0..20_000).for_each(|n| assert!(fixture.set(&format!("key:{n}"), rng.usize(10..500), None)));
    for n in (0..20_000).filter(|n| n % 5 > 0) {
        fixture.keyspace().remove(format!("key:{n}").as_bytes(), Event::DEL);
    }
    fixture.upkeep();
    let memory = fixture.keyspace().memory();
    assert!(memory.holes < memory.used() / 25, "{memory:?}");
    assert!((0..20_000).step_by(5).all(|n| fixture.has(&format!("key:{n}"))));
}

#[test]
fn writers_compact_when_sizes_drift_and_upkeep_never_runs() {
    let (fixture, mut rng) = (Fixture::new(1), fastrand::Rng::with_seed(1));
    for round in 0..30_000 {
        fixture.set(&format!("key:{}", rng.u32(..5000)), 100 + round / 50, None);
    }
    let memory = fixture.keyspace().memory();
    assert!(memory.holes < memory.used() / 8, "{memory:?}");
}

#[test]
fn a_key_takes_little_table_however_few_there_are() {
    for cores in [1, 2] {
        let fixture = Fixture::new(cores);
        for n in 1..=20_000 {
            assert!(fixture.set(&format!("key:{n}"), 10, Some(1000)));
            if n % 1000 == 0 {
                assert!(fixture.keyspace().memory().tables <= 14 * n, "{n} keys");
            }
        }
    }
}

#[test]
fn a_flush_returns_the_count_to_zero() {
    let fixture = Fixture::new(2);
    (0..500).for_each(|n| assert!(fixture.set(&format!("key:{n}"), n * 50, Some(1000))));
    assert!(fixture.store.used_bytes() >= fixture.keyspace().memory().used());
    fixture.keyspace().flush(None);
    assert_eq!(fixture.store.used_bytes(), 0);
}

#[test]
fn nobody_hears_of_changes_without_interest() {
    let fixture = Fixture::new(1);
    fixture.set("unheard", 1, None);
    let listening = fixture.listen();
    fixture.set("k", 1, None);
    fixture.keyspace().take(b"k", Event::new(Class::Generic, "taken"));
    drop(listening);
    fixture.set("unheard", 2, None);
    let names: Vec<_> = fixture.events().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["new", "set", "taken"]);
}

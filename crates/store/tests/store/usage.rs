//! What OBJECT FREQ and OBJECT IDLETIME are told.

use hotslot_store::{Policy, Rank};

use crate::{Fixture, MB};

#[test]
fn frequency_tells_hot_from_warm_under_every_policy() {
    use Rank::{Adaptive, Deadline, Frequency, Modification, Never, Random, Recency};
    for rank in [Adaptive, Recency, Modification, Frequency, Random, Deadline, Never] {
        let mut fixture = Fixture::limited(1, MB, Policy { rank, volatile_only: false });
        assert!(["cold", "warm", "hot"].iter().all(|key| fixture.set(key, 1, None)));
        for _ in 0..6 {
            fixture.now_ms += 1000;
            fixture.upkeep();
            assert!(fixture.get("warm"));
        }
        assert!((0..10_000).all(|_| fixture.get("hot")));
        let frequency = |key: &str| fixture.keyspace().usage(key.as_bytes()).unwrap().0;
        assert_eq!((frequency("cold"), frequency("hot")), (0, 7), "{rank:?}");
        assert!(frequency("warm") <= 5, "{rank:?}");
    }
}

#[test]
fn idle_time_is_about_right() {
    let mut fixture = Fixture::new(1);
    (0..20).for_each(|n| assert!(fixture.set(&format!("k{n}"), 1, None)));
    for seconds in 1..=1200_u64 {
        fixture.now_ms += 1000;
        fixture.upkeep();
        let idle_seconds = fixture.keyspace().usage(b"k0").unwrap().1 / 1000;
        assert!(idle_seconds.abs_diff(seconds) <= 2 + seconds / 2, "{idle_seconds} for {seconds}");
    }
}

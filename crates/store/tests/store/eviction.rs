use hotslot_store::{Policy, Rank};

use crate::Fixture;

const MB: usize = 1024 * 1024;

fn all_keys(rank: Rank) -> Policy {
    Policy { rank, volatile_only: false }
}

fn volatile(rank: Rank) -> Policy {
    Policy { rank, volatile_only: true }
}

/// How many in 100 of the keys `prefix0`, `prefix1`, … are there.
fn kept_in_100(fixture: &Fixture, prefix: &str, numbers: std::ops::Range<usize>) -> usize {
    numbers.clone().filter(|n| fixture.has(&format!("{prefix}{n}"))).count() * 100 / numbers.len()
}

#[test]
fn three_megabytes_hold_eighteen_thousand_values() {
    for (cores, prefix) in [(1, "key:"), (2, "key:"), (2, "{tag}")] {
        let fixture = Fixture::limited(cores, 3 * MB, all_keys(Rank::Recency));
        for n in 0..40_000 {
            assert!(fixture.set(&format!("{prefix}{n}"), 100, None));
            assert!(fixture.store.used_bytes() <= 3 * MB);
        }
        assert!(fixture.keys() >= 18_000, "{} keys", fixture.keys());
        assert!(kept_in_100(&fixture, prefix, 35_000..40_000) >= 99);
    }
}

/// Floods a small cache with cold keys, while `use_hot` uses each of 200 hot ones now and then.
fn hot_keys_kept_in_100(policy: Policy, use_hot: fn(&Fixture, &str) -> bool) -> usize {
    let fixture = Fixture::limited(1, MB / 2, policy);
    (0..200).for_each(|n| assert!(fixture.set(&format!("hot{n}"), 100, Some(60_000))));
    for n in 0..10_000 {
        assert!(fixture.set(&format!("cold{n}"), 100, Some(60_000)));
        use_hot(&fixture, &format!("hot{}", n % 200));
    }
    kept_in_100(&fixture, "hot", 0..200)
}

#[test]
fn each_policy_keeps_what_its_name_says() {
    let read = |fixture: &Fixture, key: &str| fixture.get(key);
    let write =
        |fixture: &Fixture, key: &str| fixture.has(key) && fixture.set(key, 100, Some(60_000));
    for scope in [all_keys, volatile] {
        for rank in [Rank::Adaptive, Rank::Recency, Rank::Frequency] {
            assert!(hot_keys_kept_in_100(scope(rank), read) >= 95, "{:?}", scope(rank));
        }
        assert!(hot_keys_kept_in_100(scope(Rank::Modification), write) >= 95);
        assert!(hot_keys_kept_in_100(scope(Rank::Modification), read) <= 5);
        assert!(hot_keys_kept_in_100(scope(Rank::Random), read) <= 25);
    }
}

#[test]
fn frequency_outlasts_a_scan_and_recency_does_not() {
    let kept = |rank| {
        let fixture = Fixture::limited(1, MB / 2, all_keys(rank));
        (0..200).for_each(|n| assert!(fixture.set(&format!("hot{n}"), 100, None)));
        (0..10_000).for_each(|n| assert!(fixture.get(&format!("hot{}", n % 200))));
        (0..6000).for_each(|n| assert!(fixture.set(&format!("scan{n}"), 100, None)));
        kept_in_100(&fixture, "hot", 0..200)
    };
    assert!(kept(Rank::Frequency) >= 95 && kept(Rank::Recency) <= 5);
}

#[test]
fn volatile_policies_spare_keys_without_a_deadline() {
    for rank in [Rank::Recency, Rank::Frequency, Rank::Random, Rank::Deadline] {
        let fixture = Fixture::limited(2, MB / 2, volatile(rank));
        (0..500).for_each(|n| assert!(fixture.set(&format!("timed{n}"), 100, Some(60_000))));
        let written = (0..).take_while(|n| fixture.set(&format!("kept{n}"), 100, None)).count();
        assert_eq!(kept_in_100(&fixture, "kept", 0..written), 100);
        assert_eq!(fixture.keys(), written, "{rank:?} refused a write too soon");
    }
}

#[test]
fn volatile_ttl_takes_the_soonest_deadline() {
    let fixture = Fixture::limited(1, MB / 2, volatile(Rank::Deadline));
    (0..4000).for_each(|n| assert!(fixture.set(&format!("k{n}"), 100, Some(100_000 - n))));
    let kept = fixture.keys();
    assert!(kept < 4000 && kept_in_100(&fixture, "k", 0..kept - 50) == 100);
}

#[test]
fn a_value_larger_than_the_budget_evicts_nothing() {
    let fixture = Fixture::limited(1, MB, Policy::default());
    assert!(fixture.set("small", 10, None) && !fixture.set("huge", MB, None));
    assert!(fixture.has("small") && fixture.set("large", MB * 3 / 4, None) && fixture.has("large"));
}

use hotslot_collections::hash::Hash;
use hotslot_store::{Policy, Rank};

use crate::{Fixture, MB, SET};

fn all_keys(rank: Rank) -> Policy {
    Policy { rank, volatile_only: false }
}

fn volatile(rank: Rank) -> Policy {
    Policy { rank, volatile_only: true }
}

#[test]
fn three_megabytes_hold_twenty_thousand_values() {
    for (cores, prefix) in [(1, "key:"), (2, "key:"), (2, "{tag}")] {
        let fixture = Fixture::limited(cores, 3 * MB, all_keys(Rank::Recency));
        for n in 0..40_000 {
            assert!(fixture.set(&format!("{prefix}{n}"), 100, None));
            assert!(fixture.store.used_bytes() <= 3 * MB);
        }
        assert!(fixture.keys() >= 20_000, "{} keys", fixture.keys());
        assert!(fixture.kept_in_100(prefix, 35_000..40_000) >= 99);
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
    fixture.kept_in_100("hot", 0..200)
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
        // The cache turns over 1.4 times, which a key outlives by chance 24 ± 3 times in 100.
        assert!((6..=42).contains(&hot_keys_kept_in_100(scope(Rank::Random), read)));
    }
}

#[test]
fn frequency_outlasts_a_scan_and_recency_does_not() {
    let kept = |rank| {
        let fixture = Fixture::limited(1, MB / 2, all_keys(rank));
        (0..200).for_each(|n| assert!(fixture.set(&format!("hot{n}"), 100, None)));
        (0..10_000).for_each(|n| assert!(fixture.get(&format!("hot{}", n % 200))));
        (0..6000).for_each(|n| assert!(fixture.set(&format!("scan{n}"), 100, None)));
        fixture.kept_in_100("hot", 0..200)
    };
    assert!(kept(Rank::Frequency) >= 95 && kept(Rank::Recency) <= 5);
}

#[test]
fn volatile_policies_spare_keys_without_a_deadline() {
    for rank in [Rank::Recency, Rank::Frequency, Rank::Random, Rank::Deadline] {
        let fixture = Fixture::limited(2, MB / 2, volatile(rank));
        (0..500).for_each(|n| assert!(fixture.set(&format!("timed{n}"), 100, Some(60_000))));
        let written = (0..).take_while(|n| fixture.set(&format!("kept{n}"), 100, None)).count();
        assert_eq!(fixture.kept_in_100("kept", 0..written), 100);
        assert_eq!(fixture.keys(), written, "{rank:?} refused a write too soon");
    }
}

#[test]
fn volatile_policies_find_the_few_keys_with_a_deadline() {
    for rank in [Rank::Recency, Rank::Deadline] {
        let fixture = Fixture::new(1);
        for n in 0..3000 {
            let expire_a_field = |hash: &mut hotslot_store::Editor<Hash>| {
                hash.insert(b"field", b"value");
                hash.set_deadline(b"field", Some(fixture.now_ms + 1000));
            };
            let key = format!("hash{n}");
            fixture.keyspace().edit_or_create(key.as_bytes(), SET, expire_a_field).unwrap();
            assert!(fixture.set(&format!("once{n}"), 10, Some(60_000)));
            assert!(fixture.keyspace().set_deadline(format!("once{n}").as_bytes(), None));
        }
        fixture.store.configure(Some(fixture.store.used_bytes() + 10_000), volatile(rank));
        (0..1000).for_each(|n| assert!(fixture.set(&format!("timed{n}"), 1000, Some(60_000))));
        assert_eq!(fixture.kept_in_100("hash", 0..3000), 100);
        assert_eq!(fixture.kept_in_100("once", 0..3000), 100);
    }
}

#[test]
fn volatile_ttl_takes_near_deadlines() {
    for cores in [1, 2] {
        let fixture = Fixture::limited(cores, MB / 2, volatile(Rank::Deadline));
        // The keys are numbered by deadline, and written in another order.
        for n in (0..6000).map(|n| n * 1999 % 6000) {
            assert!(fixture.set(&format!("k{n}"), 100, Some(100_000 + n)));
        }
        assert!(fixture.kept_in_100("k", 0..1500) <= 10);
        assert_eq!(fixture.kept_in_100("k", 3000..6000), 100);
    }
}

#[test]
fn a_hot_database_or_hash_tag_is_spared() {
    for (cores, hot_db, hot) in [(1, 1, "hot"), (1, 0, "{tag}"), (2, 0, "{tag}")] {
        let mut fixture = Fixture::limited(cores, MB / 2, all_keys(Rank::Recency));
        fixture.db = hot_db;
        (0..1500).for_each(|n| assert!(fixture.set(&format!("{hot}{n}"), 100, None)));
        for n in 0..8000 {
            fixture.db = 0;
            assert!(fixture.set(&format!("cold{n}"), 100, None));
            fixture.db = hot_db;
            (0..4).for_each(|more| _ = fixture.get(&format!("{hot}{}", (4 * n + more) % 1500)));
        }
        let kept = fixture.kept_in_100(hot, 0..1500);
        assert!(kept >= 97, "{kept} of {hot} on {cores} cores");
    }
}

#[test]
fn a_lowered_limit_is_met_by_upkeep() {
    let fixture = Fixture::new(2);
    (0..20_000).for_each(|n| assert!(fixture.set(&format!("k{n}"), 100, None)));
    fixture.store.configure(Some(MB), Policy::default());
    assert!(fixture.set("new", 100, None) && fixture.store.used_bytes() > 2 * MB);
    fixture.upkeep();
    assert!((MB * 99 / 100..=MB).contains(&fixture.store.used_bytes()));
}

#[test]
fn a_value_larger_than_the_budget_evicts_nothing() {
    let fixture = Fixture::limited(1, MB, Policy::default());
    assert!(fixture.set("small", 10, None) && !fixture.set("huge", MB, None));
    assert!(fixture.has("small") && fixture.set("large", MB * 3 / 4, None) && fixture.has("large"));
}

#[test]
fn a_large_write_gets_in_although_others_take_the_room_that_it_makes() {
    let fixture = Fixture::limited(1, 4 * MB, Policy::default());
    let mut keys = (0..).map(|n| format!("k{n}"));
    let credit = &mut hotslot_store::Credit::default();
    let has_room = (0..16).any(|_| {
        while fixture.store.has_room(2000) {
            fixture.set(&keys.next().unwrap(), 1000, None);
        }
        fixture.store.make_room(MB, fixture.now_ms, credit) == hotslot_store::Room::Enough
    });
    assert!(has_room);
}

use hotslot_store::{Policy, Rank};

use crate::Fixture;

#[test]
fn upkeep_removes_exactly_what_has_expired() {
    let mut fixture = Fixture::new(2);
    for n in 0..5000 {
        let ttl_ms = [Some(100), Some(3_600_000), None][n % 3];
        fixture.set(&format!("{{{}}}{n}", n % 10), 10, ttl_ms);
    }
    let _listening = fixture.listen();
    fixture.now_ms += 100;
    fixture.upkeep();
    assert_eq!(fixture.keys(), 5000);
    fixture.now_ms += 1;
    fixture.upkeep();
    assert_eq!(fixture.keys(), 5000 - 1667);
    let events = fixture.events();
    assert!(events.len() == 1667 && events.iter().all(|(name, _)| *name == "expired"));
}

#[test]
fn a_deadline_that_was_put_off_is_kept() {
    let mut fixture = Fixture::new(1);
    fixture.set("session", 10, Some(10));
    fixture.keyspace().set_deadline(b"session", Some(fixture.now_ms + 5000));
    for (passed_ms, keys) in [(1000, 1), (4001, 0)] {
        fixture.now_ms += passed_ms;
        fixture.upkeep();
        assert_eq!(fixture.keys(), keys);
    }
}

#[test]
fn expired_keys_go_before_any_live_one() {
    for cores in [1, 2, 8] {
        let mut fixture = Fixture::new(cores);
        (0..2000).for_each(|n| assert!(fixture.set(&format!("live{n}"), 100, None)));
        (0..2000).for_each(|n| assert!(fixture.set(&format!("{{a}}brief{n}"), 100, Some(5))));
        let policy = Policy { rank: Rank::Recency, volatile_only: false };
        fixture.store.configure(Some(fixture.store.used_bytes()), policy);
        fixture.now_ms += 6;
        (0..1000).for_each(|n| assert!(fixture.set(&format!("new{n}"), 100, None)));
        let stats = fixture.keyspace().stats();
        assert_eq!(stats.evicted_keys, 0);
        assert!(stats.expired_keys > 800);
    }
}

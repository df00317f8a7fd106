//! The default policy, on workloads that defeat LRU or LFU.

use hotslot_store::{Policy, Rank};

use crate::{Fixture, MB};

/// The cache holds about 1,000 values of 100 bytes.
const LIMIT_BYTES: usize = MB / 8;

const REQUESTS: usize = 20_000;

/// The misses in 100 of a look-aside cache. `request` gives a key and the bytes of its value.
fn misses_in_100(
    rank: Rank,
    request: impl Fn(usize, &mut fastrand::Rng) -> (usize, usize),
) -> usize {
    let fixture = Fixture::limited(1, LIMIT_BYTES, Policy { rank, volatile_only: false });
    let mut rng = fastrand::Rng::with_seed(1);
    let is_miss = |&n: &usize| {
        let (key, bytes) = request(n, &mut rng);
        !fixture.get(&format!("k{key}")) && fixture.set(&format!("k{key}"), bytes, None)
    };
    (0..REQUESTS).filter(is_miss).count() * 100 / REQUESTS
}

#[test]
fn it_keeps_part_of_a_loop_that_does_not_fit() {
    let misses = |rank| misses_in_100(rank, |n, _| (n % 1400, 100));
    assert!(misses(Rank::Adaptive) <= 65 && misses(Rank::Recency) >= 90);
}

#[test]
fn it_follows_a_working_set_that_moves() {
    let misses = |rank| misses_in_100(rank, |n, rng| (n / 4000 * 700 + rng.usize(..700), 100));
    assert!(misses(Rank::Adaptive) <= 27 && misses(Rank::Frequency) >= 30);
}

#[test]
fn it_gives_up_large_values_for_many_small_ones() {
    let request = |_, rng: &mut fastrand::Rng| match rng.usize(..1000) {
        key @ ..100 => (key, 5000),
        key => (key, 50),
    };
    let misses = |rank| misses_in_100(rank, request);
    assert!(misses(Rank::Adaptive) <= 25 && misses(Rank::Recency) >= 60);
}

#[test]
fn it_resists_a_scan() {
    for cores in [1, 2] {
        let fixture = Fixture::limited(cores, MB / 2, Policy::default());
        (0..1500).for_each(|n| assert!(fixture.set(&format!("hot{n}"), 100, None)));
        for n in 0..6000 {
            assert!(fixture.set(&format!("cold{n}"), 100, None));
            fixture.get(&format!("hot{}", n % 1500));
        }
        (0..15_000).for_each(|n| assert!(fixture.set(&format!("scan{n}"), 100, None)));
        let kept = fixture.kept_in_100("hot", 0..1500);
        assert!(kept >= 90, "{kept} in 100 kept on {cores} cores");
    }
}

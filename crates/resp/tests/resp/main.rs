//! Tests of the protocol through its public interface.

use proptest::test_runner::{Config, RngSeed};

mod replies;
mod requests;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

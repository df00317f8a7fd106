//! A clustered cache that Redis clients use unchanged.

fn main() {}

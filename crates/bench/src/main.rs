//! The side-by-side benchmark of hotslot, Valkey and Redis.

fn main() {}

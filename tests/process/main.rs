//! Tests of the real binary: processes on loopback, spoken to as a user would.

mod cluster;
mod connections;
mod events;
mod harness;
mod local;
mod memory;
mod scripts;
mod serve;
mod stress;

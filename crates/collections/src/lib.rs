//! Compact hashes, lists, sets, sorted sets and streams.
//!
//! A collection has two forms. A small one is *packed*: plain bytes that the store keeps inside
//! the key's entry. A *large* one is a structure of its own, which the entry points to. Each type
//! moves between the two by itself, in both directions, and commands never see which is in use.

pub mod bitmap;
pub mod cache;
mod collection;
pub mod hash;
pub mod heap;
pub mod hyperloglog;
pub mod list;
mod packed;
pub mod set;
pub mod sorted_set;
pub mod stream;
pub mod table;
pub mod varint;

pub use collection::{Collection, Form, Kind, Large, PACKED_MAX_BYTES, PREFETCH_STEPS};

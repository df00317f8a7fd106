//! A stream's encoding.
//!
//! ```text
//! stream    | node ... | length | last ID | first ID | max deleted ID | added | group ... |
//! node      | base ID | listpack of: live, deleted, name count, name ..., 0, record ... |
//! record    | flags | ms - base | seq - base | value ..., or field count and field ... | items |
//! group     | name | last ID | read | pending ... | consumer ... |
//! pending   | ID | time | deliveries |
//! consumer  | name | seen time | active time | pending ID ... |
//! ```
//!
//! That is the third version, which we write. Each list outside a listpack starts with its length.

mod load;
mod save;

pub use load::load;
pub use save::save;

const DELETED: i64 = 1;
const SHARED_NAMES: i64 = 2;

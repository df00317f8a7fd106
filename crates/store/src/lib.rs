//! Slots, tables, entries, expiry and eviction.

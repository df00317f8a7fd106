//! Values in Redis's RDB encoding.

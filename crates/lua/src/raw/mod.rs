//! A safe interface to Lua's C API, and the only `unsafe` code of this crate.
//!
//! General bindings protect each push with a `lua_pcall` and keep each string and table in a
//! registry, which costs several times what a short script does. This interface needs neither,
//! because it sees to it that **Lua never raises an error through a Rust frame**:
//!
//! - The allocator refuses memory only while Lua's own code runs. While Rust runs it always
//!   succeeds, and [`Frame`] checks the limit itself, before it allocates.
//! - Scripts cannot make userdata, so the collector runs no finalizer.
//! - [`Frame`] uses raw table operations only, and checks their operands and the stack's room.
//! - Rust calls Lua through `lua_pcall`. A [`Native`] returns its error as a value, which the
//!   trampoline raises from a frame that owns nothing.

#![allow(unsafe_code)]

mod frame;
mod state;

pub(crate) use frame::{Frame, REGISTRY, Slot};
pub(crate) use state::{Native, Return, Shared, State};

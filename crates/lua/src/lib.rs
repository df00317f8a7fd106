//! A sandboxed Lua 5.1 with the libraries that Redis scripts expect.
//!
//! A [`Vm`] compiles and runs scripts and function libraries on one thread. It knows nothing of
//! the store: `redis.call` goes to a [`Host`], which answers in RESP.
//!
//! Nothing that a script does can crash the process or outlive the script, and it cannot catch a
//! kill. `sandbox.lua` and `libraries` see to that, on top of the safe interface in `raw`.

mod convert;
mod error;
mod header;
mod libraries;
mod library;
mod raw;
mod run;
mod value;
mod vm;

pub use header::{Flags, library_name, script_flags};
use hotslot_resp::Protocol;
pub use library::Registration;
use sha1::{Digest, Sha1};
pub use vm::{Function, Outcome, Vm};

/// The server, as a running script sees it.
pub trait Host {
    /// Runs the command `args`, which is not empty, and returns its whole reply in `protocol`.
    fn call(&mut self, args: &[&[u8]], protocol: Protocol) -> &[u8];

    /// Whether the script's user may run the command `args`. `None` if there is no such command.
    fn permits(&mut self, args: &[&[u8]]) -> Option<bool>;

    /// Is called every few microseconds while a script runs. An error stops the script, whatever
    /// it catches, and becomes its reply.
    fn tick(&mut self) -> Result<(), &'static str>;
}

/// The text of the error reply for a script or library that is not accepted, or that fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub Vec<u8>);

impl Failure {
    fn new(parts: &[&[u8]]) -> Self {
        Self([b"ERR ".as_slice(), &parts.concat()].concat())
    }
}

/// The SHA-1 digest of `text` in lowercase hexadecimal, by which a script is known.
pub fn sha1_hex(text: &[u8]) -> [u8; 40] {
    let mut digits = [0; 40];
    hex::encode_to_slice(Sha1::digest(text), &mut digits).expect("20 bytes make 40 digits");
    digits
}

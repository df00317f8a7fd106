//! RESP2 and RESP3 requests and replies, without I/O.
//!
//! Nearly every request arrives whole and well formed, and [`parse_whole`] cuts it into slices of
//! the read buffer. Anything else (a request split over reads, an inline command, a fault) goes to
//! the [`Assembler`], which keeps what it has seen so that no byte is parsed twice.

mod assembler;
mod inline;
mod number;
mod reply;
mod request;
mod token;

pub use assembler::{Assembler, ProtocolError};
pub use inline::{read_word, split as split_words};
pub use number::{DoubleText, parse_i64};
pub use reply::{Mark, Protocol, Reply};
pub use request::{Limits, OwnedRequest, parse_whole};
pub use token::{MalformedReply, Token};

/// A large value that a request, the store and replies hold together instead of copying it.
pub type Shared = std::sync::Arc<Vec<u8>>;

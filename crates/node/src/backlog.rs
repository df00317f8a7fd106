//! Input that has been read but cannot run yet.
//!
//! Many clients write a whole pipeline before they read a reply. To stop reading while their output
//! waits would deadlock them, so their input waits here, up to `client-query-buffer-limit`.

use std::collections::VecDeque;

use crate::cores::READ_BYTES;

/// In pieces of one turn each, so that a long backlog is never copied and shrinks as it runs.
#[derive(Default)]
pub(crate) struct Backlog {
    pieces: VecDeque<Vec<u8>>,
    /// How much of the first piece has run.
    consumed: usize,
    bytes: usize,
}

impl Backlog {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, input: &[u8]) {
        self.bytes += input.len();
        match self.pieces.back_mut() {
            _ if input.is_empty() => {}
            Some(last) if last.len() + input.len() <= READ_BYTES => last.extend_from_slice(input),
            _ => self.pieces.push_back(input.to_vec()),
        }
    }

    /// Lends the first piece to `run`, and drops what that takes from it.
    pub fn run<R>(&mut self, run: impl FnOnce(&mut &[u8]) -> R) -> R {
        let piece = self.pieces.front().map_or(&[][..], |piece| &piece[self.consumed..]);
        let mut rest = piece;
        let result = run(&mut rest);
        self.bytes -= piece.len() - rest.len();
        self.consumed += piece.len() - rest.len();
        if rest.is_empty() {
            self.pieces.pop_front();
            self.consumed = 0;
        }
        result
    }
}

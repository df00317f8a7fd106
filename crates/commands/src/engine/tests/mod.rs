//! What holds for every command.

mod accounting;
mod turns;

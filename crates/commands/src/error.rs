//! How a command fails. The texts are those that Redis clients know.

use std::borrow::Cow;

use hotslot_store::Refusal;

/// What a command returns. After an error, whatever it had written of its reply is taken back.
pub(crate) type Outcome<T = ()> = Result<T, Error>;

/// An error reply, its code first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Error(Cow<'static, [u8]>);

impl Error {
    pub const SYNTAX: Self = Self::new("ERR syntax error");
    pub const WRONG_TYPE: Self =
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const NO_SUCH_KEY: Self = Self::new("ERR no such key");
    pub const NOT_AN_INTEGER: Self = Self::new("ERR value is not an integer or out of range");
    pub const NOT_A_FLOAT: Self = Self::new("ERR value is not a valid float");
    pub const OVERFLOW: Self = Self::new("ERR increment or decrement would overflow");
    pub const NOT_FINITE: Self = Self::new("ERR increment would produce NaN or Infinity");
    pub const OUT_OF_MEMORY: Self =
        Self::new("OOM command not allowed when used memory > 'maxmemory'.");
    pub const REPLY_TOO_LARGE: Self =
        Self::new("ERR the reply is larger than the limit on a client's output buffer");

    pub const fn new(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    /// An error that quotes a user's bytes, which need not be UTF-8. Final line ends are dropped.
    pub fn quoting(before: &str, quoted: &[u8], after: &str) -> Self {
        let mut text = [before.as_bytes(), quoted, after.as_bytes()].concat();
        while text.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
        text.into()
    }

    pub fn arity(command_name: &str) -> Self {
        format!("ERR wrong number of arguments for '{command_name}' command").into()
    }

    /// For arguments that suit a subcommand's arity, but not its syntax.
    pub fn bad_subcommand(args: &[&[u8]]) -> Self {
        let advice = format!("'. Try {} HELP.", args[0].to_ascii_uppercase().escape_ascii());
        Self::quoting("ERR unknown subcommand or wrong number of arguments for '", args[1], &advice)
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<Vec<u8>> for Error {
    fn from(text: Vec<u8>) -> Self {
        Self(Cow::Owned(text))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::WrongType => Self::WRONG_TYPE,
            Refusal::OutOfMemory => Self::OUT_OF_MEMORY,
        }
    }
}

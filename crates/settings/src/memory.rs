//! Amounts of memory: sizes in Redis's units, and percentages.

use crate::machine_memory_bytes;
use crate::syntax::{Syntax, out_of_range};

pub(crate) const MB: i64 = 1 << 20;

/// The share of the machine that `maxmemory-clients auto` takes, out of the 25% that data leaves.
const AUTO_CLIENTS_PERCENT: u8 = 15;

const NOT_MEMORY: &str = "argument must be a memory value";

/// Reads digits with an optional unit.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let unit_bytes = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" => 1_000,
        "m" => 1_000_000,
        "g" => 1_000_000_000,
        "kb" => 1 << 10,
        "mb" => 1 << 20,
        "gb" => 1 << 30,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(unit_bytes)
}

/// Reads `N%`, or gives `None` for text of another form.
fn parse_percent(text: &str) -> Result<Option<u8>, String> {
    match text.strip_suffix('%').and_then(|digits| digits.parse::<u64>().ok()) {
        Some(101..) => Err("percentage argument must be less or equal to 100".into()),
        percent => Ok(percent.map(|percent| percent as u8)),
    }
}

fn percent_of(bytes: u64, percent: u8) -> u64 {
    (u128::from(bytes) * u128::from(percent) / 100) as u64
}

/// Reads a value of `maxmemory` (`3mb`, `2GB`, `50%`) as bytes, or says what is wrong with it.
pub fn parse_maxmemory(text: &str) -> Result<u64, String> {
    match parse_percent(text)? {
        Some(percent) => Ok(percent_of(machine_memory_bytes(), percent)),
        None => parse_size(text).ok_or_else(|| NOT_MEMORY.into()),
    }
}

/// What `maxmemory` is on this machine when nothing sets it.
pub fn default_maxmemory_bytes() -> u64 {
    crate::Settings::default().maxmemory_bytes
}

/// A size of at least this many bytes.
pub(crate) struct Memory(pub i64);

impl Syntax<usize> for Memory {
    const PLACEHOLDER: &'static str = "SIZE";

    fn parse(&self, text: &str) -> Result<usize, String> {
        match isize::try_from(parse_size(text).ok_or(NOT_MEMORY)?) {
            Ok(bytes) if bytes as i64 >= self.0 => Ok(bytes as usize),
            _ => Err(out_of_range(self.0, isize::MAX as i64)),
        }
    }

    fn show(&self, value: &usize) -> String {
        value.to_string()
    }
}

/// A size, or a percentage of the machine's memory.
pub(crate) struct DataMemory;

impl Syntax<u64> for DataMemory {
    const PLACEHOLDER: &'static str = "SIZE";

    fn parse(&self, text: &str) -> Result<u64, String> {
        parse_maxmemory(text)
    }

    fn show(&self, value: &u64) -> String {
        value.to_string()
    }
}

/// The value of `maxmemory-clients`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientBudget {
    /// A size.
    Bytes(u64),
    /// A share of `maxmemory`, which follows it when it changes.
    Percent(u8),
}

impl ClientBudget {
    pub(crate) fn bytes(self, maxmemory_bytes: u64) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => percent_of(maxmemory_bytes, percent),
        }
    }
}

pub(crate) struct ClientMemory;

impl Syntax<ClientBudget> for ClientMemory {
    const PLACEHOLDER: &'static str = "SIZE";

    fn parse(&self, text: &str) -> Result<ClientBudget, String> {
        if text.eq_ignore_ascii_case("auto") {
            let bytes = percent_of(machine_memory_bytes(), AUTO_CLIENTS_PERCENT);
            return Ok(ClientBudget::Bytes(bytes));
        }
        let percent = parse_percent(text)?.map(ClientBudget::Percent);
        let budget = percent.or_else(|| parse_size(text).map(ClientBudget::Bytes));
        budget.ok_or_else(|| "argument must be a memory or percent value".into())
    }

    fn show(&self, value: &ClientBudget) -> String {
        match value {
            ClientBudget::Bytes(bytes) => bytes.to_string(),
            ClientBudget::Percent(percent) => format!("{percent}%"),
        }
    }
}

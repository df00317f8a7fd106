//! The value of `client-output-buffer-limit`.

use std::fmt;

use crate::memory::parse_size;
use crate::syntax::Syntax;

/// How much unsent output one client may have. A limit of 0 is off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    /// The client is closed as soon as it reaches this.
    pub hard_bytes: u64,
    /// The client is closed if it stays over this for `soft_s`.
    pub soft_bytes: u64,
    /// How long the client may stay over `soft_bytes`.
    pub soft_s: u64,
}

/// The output limit of each class of client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimits {
    /// Ordinary clients.
    pub normal: OutputLimit,
    /// Replicas.
    pub replica: OutputLimit,
    /// Clients with a subscription.
    pub pubsub: OutputLimit,
}

impl OutputLimit {
    fn parse(hard: &str, soft: &str, seconds: &str) -> Option<Self> {
        Some(Self {
            hard_bytes: parse_size(hard)?,
            soft_bytes: parse_size(soft)?,
            soft_s: seconds.parse::<u32>().ok()?.into(),
        })
    }
}

impl fmt::Display for OutputLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.hard_bytes, self.soft_bytes, self.soft_s)
    }
}

impl OutputLimits {
    /// Replaces the limits of the classes that `text` names.
    fn with(mut self, text: &str) -> Result<Self, String> {
        let refuse = |what| format!("{what} in buffer limit configuration.");
        let words: Vec<_> = text.split_whitespace().collect();
        let (groups, []) = words.as_chunks::<4>() else {
            return Err(refuse("Wrong number of arguments"));
        };
        for [class, hard, soft, seconds] in groups {
            let limit = match class.to_ascii_lowercase().as_str() {
                "normal" => &mut self.normal,
                "replica" | "slave" => &mut self.replica,
                "pubsub" => &mut self.pubsub,
                _ => return Err(refuse("Invalid client class specified")),
            };
            *limit = OutputLimit::parse(hard, soft, seconds)
                .ok_or_else(|| refuse("Error in hard, soft or soft_seconds setting"))?;
        }
        Ok(self)
    }
}

pub(crate) struct LimitsByClass;

impl Syntax<OutputLimits> for LimitsByClass {
    const PLACEHOLDER: &'static str = "LIMITS";
    const IS_LIST: bool = true;

    fn parse(&self, text: &str) -> Result<OutputLimits, String> {
        OutputLimits::default().with(text)
    }

    fn show(&self, OutputLimits { normal, replica, pubsub }: &OutputLimits) -> String {
        format!("normal {normal} slave {replica} pubsub {pubsub}")
    }

    fn update(&self, value: &mut OutputLimits, text: &str) -> Result<(), String> {
        *value = value.with(text)?;
        Ok(())
    }
}

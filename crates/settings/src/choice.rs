//! Settings that take one of a few names.

use std::fmt;

use crate::syntax::Syntax;

/// Declares an enum whose variants each have a name in text.
macro_rules! choice {
    ($(#[$meta:meta])* $enum:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum {
            $($(#[$doc])* $variant,)*
        }

        impl $enum {
            pub(crate) const NAMES: &[(&str, Self)] = &[$(($name, Self::$variant)),*];

            /// The name that settings and `INFO` use.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize].0
            }
        }

        impl fmt::Display for $enum {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

choice! {
    /// What a node evicts when it reaches `maxmemory`.
    MaxmemoryPolicy {
        /// The least recently used key with a TTL.
        VolatileLru = "volatile-lru",
        /// The least frequently used key with a TTL.
        VolatileLfu = "volatile-lfu",
        /// Any key with a TTL.
        VolatileRandom = "volatile-random",
        /// The key that expires soonest.
        VolatileTtl = "volatile-ttl",
        /// The least recently modified key with a TTL.
        VolatileLrm = "volatile-lrm",
        /// The least recently used key.
        AllkeysLru = "allkeys-lru",
        /// The least frequently used key.
        AllkeysLfu = "allkeys-lfu",
        /// Any key.
        AllkeysRandom = "allkeys-random",
        /// The least recently modified key.
        AllkeysLrm = "allkeys-lrm",
        /// The key least likely to be used again, by age and frequency together.
        AllkeysAdaptive = "allkeys-adaptive",
        /// Nothing: a write that needs memory is refused.
        NoEviction = "noeviction",
    }
}

choice! {
    /// How much a node logs.
    LogLevel {
        /// Everything, for developers.
        Debug = "debug",
        /// Also routine events, such as connections.
        Verbose = "verbose",
        /// What an operator wants to know.
        Notice = "notice",
        /// Only trouble.
        Warning = "warning",
        /// No log at all.
        Nothing = "nothing",
    }
}

/// One of these names, in any letter case.
pub(crate) struct OneOf<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + fmt::Display> Syntax<T> for OneOf<T> {
    const PLACEHOLDER: &'static str = "NAME";

    fn parse(&self, text: &str) -> Result<T, String> {
        let found = self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = self.0.iter().map(|&(name, _)| name).collect();
            format!("argument(s) must be one of the following: {}", names.join(", "))
        })
    }

    fn show(&self, value: &T) -> String {
        value.to_string()
    }
}

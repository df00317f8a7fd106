//! The value of `notify-keyspace-events`.

use std::fmt::{self, Write};

use crate::syntax::Syntax;

bitflags::bitflags! {
    /// Which classes of keyspace event are published, and on which channels.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct KeyspaceEvents: u16 {
        /// `g`: commands for any type, such as DEL, EXPIRE and RENAME.
        const GENERIC = 1 << 0;
        /// `$`: string commands.
        const STRING = 1 << 1;
        /// `l`: list commands.
        const LIST = 1 << 2;
        /// `s`: set commands.
        const SET = 1 << 3;
        /// `h`: hash commands.
        const HASH = 1 << 4;
        /// `z`: sorted set commands.
        const ZSET = 1 << 5;
        /// `x`: a key expired.
        const EXPIRED = 1 << 6;
        /// `e`: a key was evicted.
        const EVICTED = 1 << 7;
        /// `t`: stream commands.
        const STREAM = 1 << 8;
        /// `d`: module types, of which hotslot has none.
        const MODULE = 1 << 9;
        /// `A`: all of the above.
        const ALL = (1 << 10) - 1;
        /// `n`: a key was created.
        const NEW = 1 << 10;
        /// `K`: publish on `__keyspace@DB__:KEY`.
        const KEYSPACE = 1 << 11;
        /// `E`: publish on `__keyevent@DB__:EVENT`.
        const KEYEVENT = 1 << 12;
        /// `m`: a read missed.
        const KEY_MISS = 1 << 13;
    }
}

/// In the order in which Valkey prints them.
const LETTERS: [(char, KeyspaceEvents); 15] = [
    ('A', KeyspaceEvents::ALL),
    ('g', KeyspaceEvents::GENERIC),
    ('$', KeyspaceEvents::STRING),
    ('l', KeyspaceEvents::LIST),
    ('s', KeyspaceEvents::SET),
    ('h', KeyspaceEvents::HASH),
    ('z', KeyspaceEvents::ZSET),
    ('x', KeyspaceEvents::EXPIRED),
    ('e', KeyspaceEvents::EVICTED),
    ('t', KeyspaceEvents::STREAM),
    ('d', KeyspaceEvents::MODULE),
    ('n', KeyspaceEvents::NEW),
    ('K', KeyspaceEvents::KEYSPACE),
    ('E', KeyspaceEvents::KEYEVENT),
    ('m', KeyspaceEvents::KEY_MISS),
];

impl KeyspaceEvents {
    /// Whether an event of `class` goes out on at least one channel.
    #[inline]
    pub fn publishes(self, class: Self) -> bool {
        self.intersects(class) && self.intersects(Self::KEYSPACE.union(Self::KEYEVENT))
    }
}

impl fmt::Display for KeyspaceEvents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = *self;
        // Valkey leaves `n` out beside `A`, although `A` does not include it.
        if left.contains(Self::ALL) {
            left.remove(Self::NEW);
        }
        for (letter, classes) in LETTERS {
            if left.contains(classes) {
                left.remove(classes);
                f.write_char(letter)?;
            }
        }
        Ok(())
    }
}

pub(crate) struct EventClasses;

impl Syntax<KeyspaceEvents> for EventClasses {
    const PLACEHOLDER: &'static str = "CLASSES";

    fn parse(&self, text: &str) -> Result<KeyspaceEvents, String> {
        let classes = |wanted| LETTERS.iter().find(|(letter, _)| *letter == wanted).map(|l| l.1);
        let events: Option<KeyspaceEvents> = text.chars().map(classes).collect();
        events.ok_or_else(|| "Invalid event class character. Use 'Ag$lshzxeKEtmdn'.".into())
    }

    fn show(&self, value: &KeyspaceEvents) -> String {
        value.to_string()
    }
}

//! The `#!lua` line at the start of a script or library.

use hotslot_resp::{OwnedRequest, split_words};

use crate::Failure;

bitflags::bitflags! {
    /// What a script or function declares about itself.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// It does not write.
        const NO_WRITES = 1;
        /// It may run, and write, when memory is full.
        const ALLOW_OOM = 1 << 1;
        /// It may run on a replica that has lost its primary.
        const ALLOW_STALE = 1 << 2;
        /// It must not run in cluster mode.
        const NO_CLUSTER = 1 << 3;
        /// It may use keys of several slots.
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

impl Flags {
    const NAMES: [(Self, &str); 5] = [
        (Self::NO_WRITES, "no-writes"),
        (Self::ALLOW_OOM, "allow-oom"),
        (Self::ALLOW_STALE, "allow-stale"),
        (Self::NO_CLUSTER, "no-cluster"),
        (Self::ALLOW_CROSS_SLOT_KEYS, "allow-cross-slot-keys"),
    ];

    /// The flags, as scripts spell them.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().filter(move |&(flag, _)| self.contains(flag)).map(|(_, name)| name)
    }

    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::NAMES.into_iter().find(|(_, known)| known.as_bytes() == name).map(|(flag, _)| flag)
    }
}

/// The code after a header. It starts with the header's line end, so line numbers stay right.
pub(crate) fn without_header(source: &[u8]) -> &[u8] {
    let end = if source.starts_with(b"#!") { memchr::memchr(b'\n', source) } else { None };
    &source[end.unwrap_or(0)..]
}

fn header_line(source: &[u8]) -> Option<&[u8]> {
    memchr::memchr(b'\n', source).map(|end| &source[..end])
}

/// The engine that the first word names, unless it is Lua.
fn foreign_engine(words: &OwnedRequest) -> Option<&[u8]> {
    words.args().next()?.strip_prefix(b"#!").filter(|engine| !engine.eq_ignore_ascii_case(b"lua"))
}

/// The flags that a script declares. `None` if it has no header, and so follows the older rules.
pub fn script_flags(source: &[u8]) -> Result<Option<Flags>, Failure> {
    if !source.starts_with(b"#!") {
        return Ok(None);
    }
    let line = header_line(source).ok_or_else(|| Failure::new(&[b"Invalid script shebang"]))?;
    let words =
        split_words(line).ok_or_else(|| Failure::new(&[b"Invalid engine in script shebang"]))?;
    let mut flags = Flags::empty();
    for option in words.args().skip(1) {
        let names = option.strip_prefix(b"flags=");
        let names =
            names.ok_or_else(|| Failure::new(&[b"Unknown lua shebang option: ", option]))?;
        for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
            let unexpected = || Failure::new(&[b"Unexpected flag in script shebang: ", name]);
            flags |= Flags::named(name).ok_or_else(unexpected)?;
        }
    }
    match foreign_engine(&words) {
        Some(engine) => Err(Failure::new(&[b"Could not find scripting engine '", engine, b"'"])),
        None => Ok(Some(flags)),
    }
}

/// The name that a library's header gives it.
pub fn library_name(source: &[u8]) -> Result<String, Failure> {
    if !source.starts_with(b"#!") {
        return Err(Failure::new(&[b"Missing library metadata"]));
    }
    let words = header_line(source).and_then(split_words);
    let words = words.ok_or_else(|| Failure::new(&[b"Invalid library metadata"]))?;
    let mut name = None;
    for option in words.args().skip(1) {
        let given =
            option.split_at_checked(5).filter(|(key, _)| key.eq_ignore_ascii_case(b"name="));
        let (_, given) =
            given.ok_or_else(|| Failure::new(&[b"Invalid metadata value given: ", option]))?;
        if name.replace(given).is_some() {
            return Err(Failure::new(&[
                b"Invalid metadata value, name argument was given multiple times",
            ]));
        }
    }
    let name = name.ok_or_else(|| Failure::new(&[b"Library name was not given"]))?;
    let name = checked_name("Library", name)?;
    match foreign_engine(&words) {
        Some(engine) => Err(Failure::new(&[b"Engine '", engine, b"' not found"])),
        None => Ok(name),
    }
}

/// `name`, if a library or function may have it.
pub(crate) fn checked_name(kind: &str, name: &[u8]) -> Result<String, Failure> {
    const RULE: &[u8] = b" names can only contain letters, numbers, or underscores(_) \
        and must be at least one character long";
    if name.is_empty() || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(Failure::new(&[kind.as_bytes(), RULE]));
    }
    Ok(String::from_utf8_lossy(name).into_owned())
}

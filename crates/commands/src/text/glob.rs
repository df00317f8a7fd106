//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`.
//!
//! A mismatch goes back only to the last `*`, so no pattern takes exponential time or any stack.

pub(crate) fn matches(pattern: &[u8], text: &[u8]) -> bool {
    matches_folded(pattern, text, |byte| byte)
}

/// For channels, where not even `*` matches the empty name.
pub(crate) fn matches_channel(pattern: &[u8], channel: &[u8]) -> bool {
    pattern.is_empty() == channel.is_empty() && matches(pattern, channel)
}

pub(crate) fn matches_any_case(pattern: &[u8], text: &[u8]) -> bool {
    matches_folded(pattern, text, |byte| byte.to_ascii_lowercase())
}

#[inline]
fn matches_folded(mut pattern: &[u8], mut text: &[u8], fold: impl Fn(u8) -> u8 + Copy) -> bool {
    let mut after_star: Option<(&[u8], &[u8])> = None;
    while let Some((&byte, text_rest)) = text.split_first() {
        if let [b'*', rest @ ..] = pattern {
            if rest.is_empty() {
                return true;
            }
            after_star = Some((rest, text_rest));
            pattern = rest;
        } else if let Some(rest) = match_one(pattern, fold(byte), fold) {
            (pattern, text) = (rest, text_rest);
        } else if let Some(retry) = after_star {
            (pattern, text) = retry;
            after_star = text.get(1..).map(|shorter| (pattern, shorter));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The rest of `pattern`, if its first element matches `byte`.
#[inline]
fn match_one(pattern: &[u8], byte: u8, fold: impl Fn(u8) -> u8) -> Option<&[u8]> {
    let (is_match, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (is_in, rest) = match_class(class, byte, fold);
            (!is_in, rest)
        }
        [b'[', class @ ..] => match_class(class, byte, fold),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (fold(*literal) == byte, rest),
    };
    is_match.then_some(rest)
}

/// Whether `byte` is in the class, and what follows it. An open class runs to the pattern's end.
fn match_class(mut class: &[u8], byte: u8, fold: impl Fn(u8) -> u8) -> (bool, &[u8]) {
    let mut is_in = false;
    loop {
        let (from, to, rest) = match class {
            [] => return (is_in, class),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [b']', rest @ ..] => return (is_in, rest),
            [from, b'-', to, rest @ ..] => (from.min(to), from.max(to), rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        is_in |= (fold(*from)..=fold(*to)).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_redis() {
        for (pattern, yes, no) in [
            ("h?llo", "hello", "hllo"),
            ("h*llo", "hllo", "hell"),
            ("*a*b", "xaabab", "xaaba"),
            ("h[ae]llo", "hallo", "hillo"),
            ("h[^e]llo", "hallo", "hello"),
            ("h[c-a]", "hb", "hd"),
            ("a\\*", "a*", "ab"),
            ("[\\]]", "]", "\\"),
            ("a[bc", "ac", "a[bc"),
            ("a\\", "a\\", "a"),
        ] {
            assert!(matches(pattern.as_bytes(), yes.as_bytes()), "{pattern} {yes}");
            assert!(!matches(pattern.as_bytes(), no.as_bytes()), "{pattern} {no}");
        }
        assert!(matches_any_case(b"MAX*", b"maxmemory"));
        assert!(!matches(&b"a*".repeat(200), &[b'a'; 199]));
    }
}

//! A small language for commands and their replies: `HGET user:<k> f<m5> => $<v12>`.
//!
//! Left of `=>` are a command's words, and right of it the patterns of [`Tape::expect`]. ` ; `
//! separates commands, double quotes keep spaces, and `(50 ... )` repeats its words for up to 50
//! [`Point`]s. A number after a placeholder's letter is its width in bytes.
//!
//! | placeholder | stands for |
//! |---|---|
//! | `<k>`, `<j>` | the number of a key, and of another key |
//! | `<m>`, `<s>` | the number of a member, and its place in a fixed shuffle of the members |
//! | `<u>` | a number that no other point on the tape has |
//! | `<v>` | random bytes, always the same for one key and member |
//! | `<n>` | how many times the group was repeated |
//! | `<c>` | bytes captured from the server, such as a script's SHA |

use crate::tape::Tape;

/// The values of the placeholders.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub key: usize,
    pub other_key: usize,
    pub member: usize,
    pub shuffled: usize,
    pub unique: usize,
    /// The width of a `<v>` that states none.
    pub value_bytes: usize,
}

impl Point {
    pub fn key(key: usize) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn member(key: usize, member: usize, members: usize) -> Self {
        const PRIME: usize = 7919;
        Self { member, shuffled: member * PRIME % members, ..Self::key(key) }
    }
}

enum Piece {
    Text(Vec<u8>),
    Placeholder { letter: u8, width: Option<usize> },
}

struct Word(Vec<Piece>);

impl Word {
    fn parse(text: &str, captured: &[u8]) -> Self {
        let mut parts = text.split('<');
        let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default().into())];
        for part in parts {
            let (name, after) = part.split_once('>').expect("a closed placeholder");
            pieces.push(match name.as_bytes()[0] {
                b'c' => Piece::Text(captured.into()),
                letter => Piece::Placeholder { letter, width: name[1..].parse().ok() },
            });
            pieces.push(Piece::Text(after.into()));
        }
        Self(pieces)
    }

    fn render(&self, point: &Point, repeats: usize, out: &mut Vec<u8>) {
        out.clear();
        for piece in &self.0 {
            match *piece {
                Piece::Text(ref text) => out.extend_from_slice(text),
                Piece::Placeholder { letter: b'v', width } => {
                    value(point, width.unwrap_or(point.value_bytes), out);
                }
                Piece::Placeholder { letter, width } => {
                    let mut digits = itoa::Buffer::new();
                    let digits = digits.format(number(letter, point, repeats)).as_bytes();
                    out.resize(out.len() + width.unwrap_or(0).saturating_sub(digits.len()), b'0');
                    out.extend_from_slice(digits);
                }
            }
        }
    }
}

/// Appends what `<v>` stands for.
pub fn value(point: &Point, width: usize, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + width, 0);
    let seed = ((point.key as u64) << 32) | point.member as u64;
    fastrand::Rng::with_seed(seed).fill(&mut out[start..]);
}

fn number(letter: u8, point: &Point, repeats: usize) -> usize {
    match letter {
        b'k' => point.key,
        b'j' => point.other_key,
        b'm' => point.member,
        b's' => point.shuffled,
        b'u' => point.unique,
        b'n' => repeats,
        _ => panic!("unknown placeholder <{}>", letter.escape_ascii()),
    }
}

/// One side of a `=>`.
#[derive(Default)]
struct Phrase {
    before: Vec<Word>,
    group: Vec<Word>,
    after: Vec<Word>,
    max_repeats: usize,
}

impl Phrase {
    fn parse(text: &str, captured: &[u8]) -> Self {
        let mut phrase = Self::default();
        let mut words = &mut phrase.before;
        for (index, part) in text.split('"').enumerate() {
            if index % 2 == 1 {
                words.push(Word::parse(part, captured));
                continue;
            }
            for word in part.split_whitespace() {
                if let Some(count) = word.strip_prefix('(') {
                    phrase.max_repeats = count.parse().expect("a count of repeats");
                    words = &mut phrase.group;
                } else if word == ")" {
                    words = &mut phrase.after;
                } else {
                    words.push(Word::parse(word, captured));
                }
            }
        }
        phrase
    }

    fn len(&self, repeats: usize) -> usize {
        self.before.len() + self.group.len() * repeats + self.after.len()
    }

    fn render(&self, points: &[Point], scratch: &mut Vec<u8>, mut emit: impl FnMut(&[u8])) {
        let first = &points[..1];
        for (words, over) in [(&self.before, first), (&self.group, points), (&self.after, first)] {
            for point in over {
                for word in words {
                    word.render(point, points.len(), scratch);
                    emit(scratch);
                }
            }
        }
    }
}

/// One or more commands, each with its reply.
pub struct Template {
    commands: Vec<(Phrase, Phrase)>,
    scratch: Vec<u8>,
}

impl Template {
    pub fn new(text: &str) -> Self {
        Self::with_captured(text, &[])
    }

    pub fn with_captured(text: &str, captured: &[u8]) -> Self {
        let parse = |command: &str| {
            let (request, reply) = command.split_once("=>").expect("a command with its reply");
            (Phrase::parse(request, captured), Phrase::parse(reply, captured))
        };
        Self { commands: text.split(" ; ").map(parse).collect(), scratch: Vec::new() }
    }

    /// How many points one expansion takes at most.
    pub fn max_points(&self) -> usize {
        self.commands.iter().map(|(request, _)| request.max_repeats).fold(1, usize::max)
    }

    /// Expands the commands onto the tape's open batch. Outside a group, the first point counts.
    pub fn append(&mut self, tape: &mut Tape, points: &[Point]) {
        for (request, reply) in &self.commands {
            tape.command(request.len(points.len()));
            request.render(points, &mut self.scratch, |word| tape.word(word));
            reply.render(points, &mut self.scratch, |pattern| tape.expect(pattern));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str, points: &[Point]) -> Tape {
        let mut tape = Tape::default();
        Template::with_captured(text, b"sha").append(&mut tape, points);
        tape.end_batch();
        tape
    }

    #[test]
    fn expands_placeholders_groups_and_quotes() {
        let points = [Point::member(7, 1, 10), Point::member(7, 2, 10)];
        let tape = expand("A k<k3>! (9 <m>:<s> ) > => :<n> ; <c> \"(a b)\" => (9 $<m> )", &points);
        let text = |bytes| String::from_utf8_lossy(bytes).replace("\r\n", "|");
        assert_eq!(
            text(tape.request(&tape.batches[0])),
            "*5|$1|A|$5|k007!|$3|1:9|$3|2:8|$1|>|*2|$3|sha|$5|(a b)|"
        );
        assert_eq!(text(&tape.replies), ":2|$1|1|$1|2|");
        assert_eq!((tape.batches[0].commands, tape.checks.len()), (2, 1));
    }

    #[test]
    fn a_value_depends_on_its_key_and_member_alone() {
        let value = |point| expand("=> $<v8>", &[point]).replies;
        assert_eq!(value(Point::key(1)), value(Point { unique: 5, ..Point::key(1) }));
        assert_ne!(value(Point::key(1)), value(Point::key(2)));
        assert_ne!(value(Point::key(1)), value(Point::member(1, 1, 2)));
    }
}

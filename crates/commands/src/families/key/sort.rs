//! SORT, which can order by other keys and answer with them.

use std::cmp::Ordering;
use std::ops::Range;

use hotslot_collections::Collection;
use hotslot_collections::hash::Hash;
use hotslot_collections::list::{End, List};
use hotslot_collections::set::Set;
use hotslot_collections::sorted_set::SortedSet;
use hotslot_store::slot_of;
use smallvec::SmallVec;

use crate::engine::Port;
use crate::prelude::*;

const SORTSTORE: Event = Event::new(Class::List, "sortstore");
const TYPES: Acl = Acl::SET.union(Acl::SORTEDSET).union(Acl::LIST).union(Acl::DANGEROUS);

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sort", -2, sort)
        .grows(&[Keys::at(1, KeyUse::READ), Keys::found(find_destination, KeyUse::REPLACE)])
        .scope(Scope::Open)
        .acl(TYPES)
        .doc(
            "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA] [STORE destination]",
            "Sorts a list, set or sorted set.",
        ),
    Command::new("sort_ro", -2, sort).reads(Keys::READ).scope(Scope::Open).acl(TYPES).doc(
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]",
        "SORT without STORE.",
    ),
];

/// The last STORE counts.
fn find_destination(args: &[&[u8]]) -> Range<usize> {
    let (mut position, mut found) = (2, 0..0);
    while let Some(word) = args.get(position) {
        let keyword = upper(word);
        if *keyword == *b"STORE" {
            found = position + 1..position + 2;
        }
        position += match &*keyword {
            b"LIMIT" => 3,
            b"BY" | b"GET" | b"STORE" => 2,
            _ => 1,
        };
    }
    found
}

#[derive(Default)]
struct Options<'a> {
    by: Option<Pattern<'a>>,
    keeps_order: bool,
    limit: Option<(i64, i64)>,
    gets: Vec<Pattern<'a>>,
    descending: bool,
    alpha: bool,
    destination: Option<&'a [u8]>,
}

impl<'a> Options<'a> {
    fn parse(cx: &Context<'_>, args: Args<'a>) -> Outcome<Self> {
        let (mut it, mut words) = (Self::default(), Words(&args[2..]));
        while let Some(keyword) = words.keyword() {
            match (&*keyword, words.0.len()) {
                (b"ASC" | b"DESC", _) => it.descending = *keyword == *b"DESC",
                (b"ALPHA", _) => it.alpha = true,
                (b"LIMIT", 2..) => {
                    it.limit = Some((text::int(words.value()?)?, text::int(words.value()?)?));
                }
                (b"STORE", _) if cx.command.flags.contains(Flags::WRITE) => {
                    it.destination = Some(words.value()?);
                }
                (b"BY", _) => match words.value()? {
                    pattern if pattern.contains(&b'*') => {
                        it.by = Some(in_slot(cx, "BY", pattern, args[1])?)
                    }
                    _ => it.keeps_order = true,
                },
                (b"GET", _) => it.gets.push(in_slot(cx, "GET", words.value()?, args[1])?),
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(it)
    }

    fn window(&self, len: usize) -> Range<usize> {
        let (offset, count) = self.limit.unwrap_or((0, -1));
        let start = len.min(offset.max(0) as usize);
        start..usize::try_from(count).map_or(len, |count| len.min(start.saturating_add(count)))
    }
}

/// On the cluster port, a pattern needs the hash tag of `key` before its star.
fn in_slot<'a>(
    cx: &Context<'_>,
    option: &str,
    pattern: &'a [u8],
    key: &[u8],
) -> Outcome<Pattern<'a>> {
    let fixed = pattern.split(|&byte| byte == b'*').next().unwrap_or_default();
    let is_tagged = slot_of(fixed) == slot_of(key) && fixed.contains(&b'}');
    if cx.session.client.port == Port::Plain || pattern == b"#" || is_tagged {
        return Ok(Pattern::new(pattern));
    }
    Err(Error::from(format!(
        "ERR {option} option of SORT denied in Cluster mode when keys formed by the pattern may be \
         in different slots."
    )))
}

/// The argument of BY or GET.
#[derive(Clone, Copy)]
enum Pattern<'a> {
    /// `#`.
    Element,
    /// `before*after` for a string, or `before*after->field` for a hash's field.
    Key { before: &'a [u8], after: &'a [u8], field: Option<&'a [u8]> },
    /// Any other text.
    Nothing,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a [u8]) -> Self {
        let Some(star) = memchr::memchr(b'*', text) else {
            return if text == b"#" { Self::Element } else { Self::Nothing };
        };
        let (before, rest) = (&text[..star], &text[star + 1..]);
        let arrow = memchr::memmem::find(rest, b"->").filter(|arrow| arrow + 2 < rest.len());
        let field = arrow.map(|arrow| &rest[arrow + 2..]);
        Self::Key { before, after: &rest[..arrow.unwrap_or(rest.len())], field }
    }

    /// What it stands for with `element` in place of its star.
    fn look_up<'c>(self, cx: &'c mut Context<'_>, element: &'c [u8]) -> Outcome<Option<&'c [u8]>> {
        let Self::Key { before, after, field } = self else {
            return Ok(matches!(self, Self::Element).then_some(element));
        };
        let mut key = SmallVec::<[u8; 128]>::new();
        [before, element, after].iter().for_each(|part| key.extend_from_slice(part));
        cx.check_undeclared(&key, &mut None).map_err(|_| {
            Error::quoting("ERR SORT cannot read '", &key, "', which is on another node")
        })?;
        Ok(cx.keyspace.get(&key).and_then(|entry| match field {
            Some(field) => entry.view::<Hash>().ok()?.value(field),
            None => Some(entry.string().ok()?.bytes()),
        }))
    }
}

/// An element with what it is ordered by, both as ranges of one buffer.
struct Item {
    element: Range<usize>,
    text: Option<Range<usize>>,
    number: f64,
}

/// How many more bytes a sort may copy. A pattern can name one large value any number of times.
struct Allowance(usize);

impl Allowance {
    fn admit<'a>(&mut self, bytes: &'a [u8]) -> Outcome<&'a [u8]> {
        const SPENT: Error = Error::new(
            "ERR Insufficient memory, transient memory for SORT exceeds proto-max-bulk-len",
        );
        self.0 = self.0.checked_sub(bytes.len() + 1).ok_or(SPENT)?;
        Ok(bytes)
    }
}

#[derive(Default)]
struct Items {
    bytes: Vec<u8>,
    items: Vec<Item>,
}

impl Items {
    fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }

    fn push(&mut self, element: &[u8]) {
        let element = self.keep(element);
        self.items.push(Item { text: Some(element.clone()), element, number: 0.0 });
    }

    /// Reads the elements of `key`, and tells its type.
    fn read(&mut self, cx: &mut Context<'_>, key: &[u8]) -> Outcome<Kind> {
        let Some(entry) = cx.keyspace.get(key) else { return Ok(Kind::List) };
        match entry.kind() {
            Kind::Set => entry.view::<Set>()?.iter().for_each(|member| self.push(member.as_ref())),
            Kind::SortedSet => entry.view::<SortedSet>()?.iter().for_each(|(it, _)| self.push(it)),
            _ => entry.view::<List>()?.iter().for_each(|element| self.push(element)),
        }
        Ok(entry.kind())
    }

    /// Enough for a copy of the elements, and for as much again as the longest string.
    fn allowance(&self, cx: &Context<'_>) -> Allowance {
        Allowance(self.bytes.len() + self.items.len() + cx.settings.proto_max_bulk_len)
    }

    fn weigh(&mut self, cx: &mut Context<'_>, options: &Options<'_>) -> Outcome {
        const NOT_A_NUMBER: Error =
            Error::new("ERR One or more scores can't be converted into double");
        let (mut weights, mut allowance) = (Self::default(), self.allowance(cx));
        for item in &mut self.items {
            let element = &self.bytes[item.element.clone()];
            let weight = options.by.unwrap_or(Pattern::Element).look_up(cx, element)?;
            if !options.alpha {
                let weight = weight.unwrap_or(b"0");
                item.number = text::float(weight.trim_ascii_start()).map_err(|_| NOT_A_NUMBER)?;
            } else if options.by.is_some() {
                let weight = weight.map(|weight| allowance.admit(weight)).transpose()?;
                let kept = weight.map(|weight| weights.keep(weight));
                item.text = kept.map(|it| it.start + self.bytes.len()..it.end + self.bytes.len());
            }
        }
        self.bytes.append(&mut weights.bytes);
        Ok(())
    }

    /// Sorts no more than the first `count` items need.
    fn sort(&mut self, options: &Options<'_>, count: usize) {
        let text = |range: &Range<usize>| &self.bytes[range.clone()];
        let compare = |a: &Item, b: &Item| {
            let by_weight = match options.alpha {
                true => a.text.as_ref().map(text).cmp(&b.text.as_ref().map(text)),
                false => a.number.partial_cmp(&b.number).unwrap_or(Ordering::Equal),
            };
            let order = by_weight.then_with(|| text(&a.element).cmp(text(&b.element)));
            if options.descending { order.reverse() } else { order }
        };
        if count < self.items.len() {
            self.items.select_nth_unstable_by(count, compare);
        }
        self.items[..count].sort_unstable_by(compare);
    }
}

fn sort(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let (mut options, mut all) = (Options::parse(cx, args)?, Items::default());
    let kind = all.read(cx, args[1])?;
    // A set has no order of its own, and what is stored should not depend on the hash seed.
    if options.keeps_order && kind == Kind::Set && options.destination.is_some() {
        options = Options { keeps_order: false, alpha: true, by: None, ..options };
    }
    let window = options.window(all.items.len());
    if !options.keeps_order {
        all.weigh(cx, &options)?;
        all.sort(&options, window.end);
    } else if options.descending && kind != Kind::Set {
        all.items.reverse();
    }
    let gets = if options.gets.is_empty() { &[Pattern::Element][..] } else { &options.gets };
    let elements = all.items[window].iter().map(|item| &all.bytes[item.element.clone()]);
    let count = elements.len() * gets.len();
    let lookups = elements.flat_map(|element| gets.iter().map(move |pattern| (pattern, element)));
    match options.destination {
        Some(destination) => {
            let (mut list, mut allowance) = (List::empty(), all.allowance(cx));
            for (pattern, element) in lookups {
                let value = pattern.look_up(cx, element)?.unwrap_or_default();
                list.push(End::Back, allowance.admit(value)?);
            }
            cx.keyspace.store(destination, list, SORTSTORE);
            cx.out.count(count);
        }
        None => {
            cx.out.array(count);
            let mut value = Vec::new();
            for (pattern, element) in lookups {
                if cx.out.overflowed() {
                    break;
                }
                value.clear();
                let found = pattern.look_up(cx, element)?.map(|found| value.extend(found));
                cx.out.bulk_or_null(found.map(|()| &value));
            }
        }
    }
    Ok(())
}

use std::fmt::Write;

use hotslot_collections::stream::Id;

use super::*;

/// What real servers dumped, a line each: the server, the case and the payload in hex.
const PAYLOADS: &str = include_str!("payloads.txt");
const LIMIT_BYTES: usize = 1 << 20;

fn payloads() -> impl Iterator<Item = (&'static str, &'static str, Vec<u8>)> {
    PAYLOADS.lines().map(|line| {
        let [server, case, hex] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        (server, case, (0..hex.len()).step_by(2).map(byte).collect())
    })
}

/// The value of each case. `x*70` is 70 times `x`.
fn expected(server: &str, case: &str) -> &'static str {
    const NUMBERS: &str = "0 12 13 -1 127 128 -4096 4096 -32769 8388608 -2147483649 007";
    match case {
        "text" => "hello",
        "byte" => "-128",
        "integer" => "2147483647",
        "compressed" => "x*300",
        "numbers" => NUMBERS,
        "long-list" => "a x*70 x*300 b x*16378 c",
        "intset" => "-5 1 2",
        "wide-intset" => "1 5000000000",
        "small-set" => "7 a",
        "large-set" => "7 x*70",
        "small-zset" => "d=-inf a=1 b=2.5 c=inf",
        "large-zset" => "a=1 x*70=2.5",
        "small-hash" => "a=1 b=two",
        "large-hash" => "a=1 b=x*70",
        "small-expiring" => "a=1@4102444800123 b=two",
        "large-expiring" => "a=1@4102444800123 b=x*70 c=3@4102444800999",
        // Redis 6 did not count the records that were ever added.
        "empty-stream" if server == "redis-6.2" => "last 5-5 added 0",
        "empty-stream" => "last 5-5 added 1",
        "stream" if server == "redis-6.2" => {
            "1-5:a=1,b=x*70 3-0:c=-7 9-1:a=2,b=y last 9-1 added 3 \
             g 3-0 None 1-5/ann/1000/4 3-0/bob/2000/1"
        }
        "stream" => {
            "1-5:a=1,b=x*70 3-0:c=-7 9-1:a=2,b=y last 9-1 added 4 \
             g 3-0 None 1-5/ann/1000/4 3-0/bob/2000/1"
        }
        "full-size" => "1-0:a=x*16378 last 1-0 added 1",
        "released" => "1-1:a=1 last 1-1 added 1 g 1-1 Some(1) 1-1//0/1",
        _ => panic!("no case {case}"),
    }
}

fn text(bytes: &[u8]) -> String {
    match bytes {
        [b'x', b'x', ..] if bytes.iter().all(|&byte| byte == b'x') => format!("x*{}", bytes.len()),
        _ => bytes.escape_ascii().to_string(),
    }
}

fn borrow<'a>(value: &'a Value<'_>) -> ValueRef<'a> {
    match value {
        Value::String(bytes) => ValueRef::String(bytes),
        Value::List(list) => ValueRef::List(list.read()),
        Value::Set(set) => ValueRef::Set(set.read()),
        Value::SortedSet(set) => ValueRef::SortedSet(set.read()),
        Value::Hash(hash) => ValueRef::Hash(hash.read()),
        Value::Stream(stream) => ValueRef::Stream(stream),
    }
}

fn describe(value: &Value<'_>) -> String {
    let sorted = |mut words: Vec<String>| {
        words.sort();
        words
    };
    let words = match borrow(value) {
        ValueRef::String(bytes) => vec![text(bytes)],
        ValueRef::List(list) => list.iter().map(text).collect(),
        ValueRef::Set(set) => sorted(set.iter().map(|member| text(&member)).collect()),
        ValueRef::SortedSet(set) => {
            set.iter().map(|(name, score)| format!("{}={score}", text(name))).collect()
        }
        ValueRef::Hash(hash) => {
            let words = hash.iter().map(|field| {
                let deadline = field.deadline_ms.map(|ms| format!("@{ms}")).unwrap_or_default();
                format!("{}={}{deadline}", text(field.name), text(field.value))
            });
            sorted(words.collect())
        }
        ValueRef::Stream(stream) => vec![describe_stream(stream).unwrap()],
    };
    words.join(" ")
}

fn describe_stream(stream: &LargeStream) -> Result<String, std::fmt::Error> {
    let show = |id: Id| format!("{}-{}", id.ms, id.seq);
    let mut out = String::new();
    for record in stream.log().iter() {
        let fields = record.fields.map(|(name, value)| format!("{}={}", text(name), text(value)));
        write!(out, "{}:{} ", show(record.id), fields.collect::<Vec<_>>().join(","))?;
    }
    let history = stream.log().history();
    write!(out, "last {} added {}", show(history.last_id), history.added)?;
    for group in stream.groups() {
        let position = group.position();
        write!(out, " {} {} {:?}", text(group.name()), show(position.last_id), position.read)?;
        for (id, it) in group.pending_from(Id::MIN) {
            let owner = text(group.consumer(it.consumer).name());
            write!(out, " {}/{owner}/{}/{}", show(id), it.delivered_ms, it.deliveries)?;
        }
    }
    Ok(out)
}

fn sealed(body: &[u8], version: u16) -> Vec<u8> {
    let covered = [body, &version.to_le_bytes()].concat();
    [&covered[..], &checksum(&covered)].concat()
}

#[test]
fn what_other_servers_dump_is_read_and_survives_our_own_dump() {
    for (server, case, payload) in payloads() {
        let value =
            restore(&payload, LIMIT_BYTES).unwrap_or_else(|e| panic!("{server} {case}: {e}"));
        assert_eq!(describe(&value), expected(server, case), "{server} {case}");
        let ours = dump(borrow(&value));
        assert_eq!(describe(&restore(&ours, LIMIT_BYTES).unwrap()), expected(server, case));
        let version = if case.ends_with("expiring") { 80 } else { 11 };
        assert_eq!(open(&ours).unwrap().1, Version(version));
    }
}

#[test]
fn a_stream_of_many_nodes_survives_a_dump() {
    use hotslot_collections::Collection;

    let mut stream = Stream::empty();
    for index in 0..640 {
        let id =
            Id::new(1 + (1 << (index / 10)) + index / 2, index % 2 * (u64::MAX >> (index % 64)));
        let (name, value) = ([index as u8 % 7 / 6], vec![b'x'; index as usize % 5 * 30]);
        assert!(stream.append(id, [(&name[..], &value[..])].into_iter()));
    }
    let payload = dump(ValueRef::Stream(&stream));
    let restored = restore(&payload, LIMIT_BYTES).unwrap();
    assert_eq!(describe(&restored), describe(&Value::Stream(stream)));
}

#[test]
fn bad_payloads_get_their_error() {
    let check = |payload: &[u8], error| assert_eq!(restore(payload, 1000).err(), Some(error));
    check(b"", Error::VersionOrChecksum);
    check(b"\0\x01a\x0b\0checksum", Error::VersionOrChecksum);
    check(&sealed(b"\0\x01a", 15), Error::VersionOrChecksum);
    check(&sealed(b"\x07", 11), Error::UnsupportedType(7));
    check(&sealed(b"\x16\x00", 12), Error::UnsupportedType(22));
    check(&sealed(b"\x02\x00", 11), Error::Damaged);
    check(&sealed(b"\x02\x02\x01a\x01a", 11), Error::Damaged);
    check(&sealed(b"\x05\x01\x01a\0\0\0\0\0\0\xf8\x7f", 11), Error::Damaged);
    check(&sealed(b"\x01\x81\xff\xff\xff\xff\xff\xff\xff\xff\x01a", 11), Error::Damaged);
    check(&sealed(b"\0\x80\xff\xff\xff\xffa", 11), Error::Damaged);
    check(&sealed(b"\0\xc3\x02\x43\x00\x00a", 11), Error::Damaged);
    check(&sealed(b"\0\xc3\x02\x80\xff\xff\xff\xff\x00a", 11), Error::TooLarge);
}

#[test]
fn damage_under_a_good_checksum_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (server, case, payload) in payloads() {
        let (body, version) = open(&payload).unwrap();
        for len in 0..body.len() {
            let cut = sealed(&body[..len], version.0);
            assert!(restore(&cut, LIMIT_BYTES).is_err(), "{server} {case} cut at {len}");
        }
        for _ in 0..300 {
            let mut damaged = body.to_vec();
            (0..rng.usize(1..4)).for_each(|_| damaged[rng.usize(..body.len())] = rng.u8(..));
            if let Ok(value) = restore(&sealed(&damaged, version.0), LIMIT_BYTES) {
                assert!(restore(&dump(borrow(&value)), LIMIT_BYTES).is_ok(), "{server} {case}");
            }
        }
    }
}

#[test]
fn libraries_come_back_from_their_payload() {
    let sources = [b"#!lua name=a\n".as_slice(), &[b'x'; 300]];
    assert_eq!(restore_libraries(&dump_libraries(sources), LIMIT_BYTES).unwrap(), sources);
    let value = dump(ValueRef::String(b"text"));
    assert_eq!(restore_libraries(&value, LIMIT_BYTES), Err(Error::UnsupportedType(0)));
}

#[test]
fn a_size_that_fills_its_bytes_is_written_without_a_leading_zero() {
    let (_, _, payload) = payloads().find(|it| it.1 == "full-size").unwrap();
    let ours = dump(borrow(&restore(&payload, LIMIT_BYTES).unwrap()));
    assert!(ours.windows(4).any(|bytes| bytes == b"x\x7f\xff\x04"));
}

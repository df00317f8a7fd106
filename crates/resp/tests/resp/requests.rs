use hotslot_resp::{Assembler, Limits, ProtocolError, parse_whole};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;

type Request = Vec<Vec<u8>>;
type Outcome = (Vec<Request>, Option<ProtocolError>);

const LIMITS: Limits = Limits::new(1 << 20, 1 << 21);

/// Reads as a connection does: by the fast way where it can, and else by the assembler.
fn read<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, limits: &Limits) -> Outcome {
    let mut assembler = Assembler::default();
    let mut requests = Vec::new();
    for mut input in pieces {
        while !input.is_empty() {
            let mut args = Vec::new();
            if assembler.is_idle()
                && let Some(rest) = parse_whole(input, limits, &mut args)
            {
                requests.push(args.into_iter().map(<[u8]>::to_vec).collect());
                input = rest;
                continue;
            }
            assert!(args.is_empty());
            match assembler.feed(&mut input, limits) {
                Ok(Some(request)) => requests.push(request.args().map(<[u8]>::to_vec).collect()),
                Ok(None) => {}
                Err(error) => return (requests, Some(error)),
            }
        }
    }
    (requests, None)
}

/// Reads `input` whole, cut at each position, and a byte at a time. All must agree.
fn read_every_split(input: &[u8]) -> Outcome {
    let whole = read([input], &LIMITS);
    for cut in 0..input.len() {
        assert_eq!(read([&input[..cut], &input[cut..]], &LIMITS), whole, "cut at {cut}");
    }
    assert_eq!(read(input.chunks(1), &LIMITS), whole);
    whole
}

fn encode(request: &Request) -> Vec<u8> {
    let mut bytes = format!("*{}\r\n", request.len()).into_bytes();
    for argument in request {
        bytes.extend(format!("${}\r\n", argument.len()).bytes());
        bytes.extend(argument.iter().chain(b"\r\n"));
    }
    bytes
}

fn requests() -> impl Strategy<Value = Vec<Request>> {
    let byte = prop::sample::select(b"\r\n*$-019 \"'\\xa\xff".as_slice());
    let argument = prop_oneof![8 => vec(byte.clone(), 0..12), 1 => vec(byte, 98..103)];
    vec(vec(argument, 0..4), 1..4)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_split_gives_the_requests_sent(requests in requests()) {
        let input: Vec<u8> = requests.iter().flat_map(encode).collect();
        prop_assert_eq!(read_every_split(&input), (requests, None));
    }

    #[test]
    fn every_split_of_damaged_input_ends_alike(
        requests in requests(),
        damage in vec((any::<prop::sample::Index>(), prop::sample::select(b"\r\n*$-09\"".as_slice())), 1..4),
    ) {
        let mut input: Vec<u8> = requests.iter().flat_map(encode).collect();
        for (position, byte) in damage {
            *position.get_mut(&mut input) = byte;
        }
        read_every_split(&input);
    }
}

#[test]
fn inline_commands_are_split_into_words() {
    for (line, words) in [
        ("PING\r\n", &["PING"][..]),
        ("  set  a\tb\n", &["set", "a", "b"]),
        ("\r\n", &[]),
        ("echo \"a b\\x41\\n\\\"\" ''\n", &["echo", "a bA\n\"", ""]),
        ("echo 'it\\'s\\n'\n", &["echo", "it's\\n"]),
        ("echo \"a\"b\n", &["echo", "ab"]),
    ] {
        let words = words.iter().map(|word| word.as_bytes().to_vec()).collect();
        assert_eq!(read_every_split(line.as_bytes()), (vec![words], None), "{line:?}");
    }
}

#[test]
fn faults_get_the_messages_of_redis() {
    let check = |input: &str, limits: &Limits, message: &str| {
        let (_, error) = read([input.as_bytes()], limits);
        assert_eq!(error.map(|error| error.to_string()).as_deref(), Some(message));
    };
    let endless = "1".repeat(70_000);
    check("*x\r\n", &LIMITS, "invalid multibulk length");
    check("*2147483648\r\n", &LIMITS, "invalid multibulk length");
    check("*1\r\n+PING\r\n", &LIMITS, "expected '$', got '+'");
    check("*1\r\n$-1\r\n", &LIMITS, "invalid bulk length");
    check("*1\r\n$1048577\r\n", &LIMITS, "invalid bulk length");
    check("*1\r\n$1\r\nabc", &LIMITS, "invalid CRLF in request");
    check("echo \"a\r\n", &LIMITS, "unbalanced quotes in request");
    check(&endless, &LIMITS, "too big inline request");
    check(&format!("*{endless}"), &LIMITS, "too big mbulk count string");
    check(&format!("*1\r\n${endless}"), &LIMITS, "too big bulk count string");
    check("*11\r\n", &Limits::UNAUTHENTICATED, "unauthenticated multibulk length");
    check("*1\r\n$16385\r\n", &Limits::UNAUTHENTICATED, "unauthenticated bulk length");
    let small = Limits::new(100, 50);
    check("*1\r\n$99\r\n", &small, "request is larger than client-query-buffer-limit");
}

#[test]
fn a_large_argument_is_read_in_place() {
    let mut assembler = Assembler::default();
    assert!(assembler.feed(&mut &b"*1\r\n$20000\r\nab"[..], &LIMITS).unwrap().is_none());
    let buffer = assembler.large_argument().unwrap();
    assert_eq!(buffer.capacity(), 20_002);
    buffer.resize(20_000, b'c');
    buffer.extend(b"\r\n");
    let address = buffer.as_ptr();
    let request = assembler.feed(&mut &b""[..], &LIMITS).unwrap().unwrap();
    assert_eq!((request.large()[0].as_ptr(), request.large()[0].len()), (address, 20_000));
}

#[test]
fn a_length_line_alone_gets_little_memory() {
    let mut assembler = Assembler::default();
    let limits = Limits::new(1 << 29, 1 << 30);
    assert!(assembler.feed(&mut &b"*1\r\n$536870912\r\na"[..], &limits).unwrap().is_none());
    assert!(assembler.heap_bytes() <= 2 << 20);
}

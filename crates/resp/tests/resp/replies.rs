use hotslot_resp::{Protocol, Reply, Shared, Token};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;

fn check(write: fn(&mut Reply), resp2: &str, resp3: &str, token: Token<'_>) {
    for (protocol, expected) in [(Protocol::Resp2, resp2), (Protocol::Resp3, resp3)] {
        let mut reply = Reply::new(protocol, 1 << 20);
        write(&mut reply);
        assert_eq!(String::from_utf8_lossy(reply.contiguous()), expected);
    }
    assert_eq!(Token::read(&mut resp3.as_bytes()), Ok(Some(token)));
    assert_eq!(Token::read(&mut &resp3.as_bytes()[..resp3.len() - 1]), Ok(None));
}

#[test]
fn each_type_is_written_and_read_back() {
    check(|out| out.int(-120), ":-120\r\n", ":-120\r\n", Token::Int(-120));
    check(|out| out.bulk("a\n"), "$2\r\na\n\r\n", "$2\r\na\n\r\n", Token::Bulk(b"a\n"));
    check(|out| out.null(), "$-1\r\n", "_\r\n", Token::Null);
    check(|out| out.null_array(), "*-1\r\n", "_\r\n", Token::Null);
    check(|out| out.bool(true), ":1\r\n", "#t\r\n", Token::Bool(true));
    check(|out| out.double(1.5), "$3\r\n1.5\r\n", ",1.5\r\n", Token::Double(b"1.5"));
    check(|out| out.map(50), "*100\r\n", "%50\r\n", Token::Map(50));
    check(|out| out.set(2), "*2\r\n", "~2\r\n", Token::Set(2));
    check(|out| out.push(3), "*3\r\n", ">3\r\n", Token::Push(3));
    let text = Token::Verbatim(b"txt", b"a");
    check(|out| out.verbatim(b"txt", "a"), "$1\r\na\r\n", "=5\r\ntxt:a\r\n", text);
    let error = "-ERR a  +OK\r\n";
    check(|out| out.error("ERR a\r\n+OK"), error, error, Token::Error(b"ERR a  +OK"));
}

#[test]
fn an_overflow_drops_writes_until_it_is_taken_back() {
    let mut reply = Reply::new(Protocol::Resp2, 16);
    reply.ok();
    let mark = reply.mark();
    reply.bulk("longer than the limit");
    reply.int(1);
    assert!(reply.overflowed());
    reply.truncate(mark);
    reply.int(2);
    assert_eq!(reply.contiguous(), b"+OK\r\n:2\r\n");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn shared_and_sealed_values_are_sent_like_copied_ones(
        values in vec((vec(any::<u8>(), 0..20), any::<bool>()), 0..8),
        step in 1..30_usize,
    ) {
        let mut copied = Reply::new(Protocol::Resp2, 1 << 20);
        copied.bulks(values.iter().map(|(value, _)| value));
        let mut reply = Reply::new(Protocol::Resp2, 1 << 20);
        let mark = reply.mark();
        for (value, share) in &values {
            if *share { reply.bulk_shared(&Shared::new(value.clone())) } else { reply.bulk(value) }
            reply.seal(mark, step);
        }
        reply.insert(mark, |out| out.array(values.len()));
        let mut sent = Vec::new();
        while !reply.is_empty() {
            let part: Vec<u8> = reply.chunks().flatten().copied().take(step).collect();
            reply.consume(part.len());
            sent.extend(part);
        }
        prop_assert_eq!(sent, copied.contiguous());
        prop_assert_eq!(reply.copied_bytes(), 0);
    }
}

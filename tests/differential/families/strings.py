"""Strings and counters."""

from tests.differential.family import Family
from tests.differential.values import NOT_INTEGERS, Draw, between, key_named, mostly


def text(draw: Draw) -> bytes:
    return bytes(draw.choices(b"abcd", k=draw.randint(0, 24)))


FAMILY = Family(
    rules={
        "offset": mostly(between(0, 70), (*NOT_INTEGERS, -1, 255, 8191, 16384, 2**29 + 1, 2**62)),
        # LCS takes quadratic time, so it has short strings of its own.
        "text_key": key_named("text"),
        "text": text,
    },
    commands="""
        3: SET string value
        4: SET string value {NX|XX|GET|IFEQ value|expiry|KEEPTTL}
        SET string (int|float)
        (SETNX|GETSET|APPEND) string value
        APPEND string value
        (SETEX string seconds|PSETEX string ms) value
        3: (GET|GETDEL|STRLEN) string
        GETEX string {expiry|PERSIST}
        2: (GETRANGE|SUBSTR) string index index
        SETRANGE string offset value
        (INCR|DECR) string
        2: (INCRBY|DECRBY) string int
        2: INCRBYFLOAT string float
        MGET string...
        (MSET|MSETNX) (string value)...
        MSETEX #(string value) {NX|XX|expiry|KEEPTTL}
        DELIFEQ string old
        SET string old ; (DELIFEQ string old|SET string value IFEQ old [GET])
        (TTL|PEXPIRETIME|DEL) string
        OBJECT ENCODING string
        MSET (text_key text)...
        LCS text_key text_key {LEN|IDX|MINMATCHLEN count|WITHMATCHLEN}
    """,
)

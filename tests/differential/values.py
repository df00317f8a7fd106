"""The keys, values and numbers that every family draws from.

Each kind of number has its own extremes, chosen so that none makes a server allocate gigabytes,
block for long or expire a key during a sequence.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

KEY_TYPES = ("string", "list", "set", "zset", "hash", "stream")
# Absolute deadlines lie in the day after this one, and so are known to owe nothing to the clock.
YEAR_2100_S = 4_102_444_800

# The peers change encodings at 128 or 512 elements and 64 bytes; hotslot at sizes in bytes.
COUNT_EDGES = (8, 16, 32, 64, 100, 128, 128, 256, 512, 1024)
LENGTH_EDGES = (12, 20, 32, 44, 64, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384)

NOT_INTEGERS = ("", "abc", "1.5", "+1", "01", "-0", " 1", "1 ", "1e3", "0x10", 2**63, -(2**63) - 1)
INTEGER_EDGES = (2**31 - 1, 2**31, -(2**31), 2**32, 2**53 + 1, 2**63 - 1, 1 - 2**63, -(2**63))
EXTREME_INTEGERS = (*NOT_INTEGERS, *INTEGER_EDGES, 2**64, 0, -1)
EXTREME_FLOATS = (
    *("inf", "-inf", "+inf", "Infinity", "nan", "-0", "0.0", "1e308", "-1e308", "1e400", "5e-324"),
    *("1e-400", "1e15", "1e17", "1e21", "1e-7", "9007199254740993", "0.30000000000000004", ".5"),
    *("5.", "+3", "007", "0x10", "", " 1", "1 ", "abc", "1e", "1,5"),
)
ODD_TEXTS = ("", " ", "\0", "a\r\nb", "é☃", "007", "-0", "+1", "1.0", "*", "(a", "[a")
INTEGER_WIDTHS = tuple(
    edge for n in (7, 12, 15, 23, 31, 63) for edge in (2**n - 1, 2**n, -(2**n), -(2**n) - 1)
)


class Draw(random.Random):
    """The random source of one sequence. It also fixes the look of that sequence's elements."""

    def begin(self, is_cluster: bool, dump: Callable[[list[bytes]], bytes]) -> None:
        self.dump = dump
        self.is_cluster = is_cluster
        self.elements_made = 0
        self.ids_made = 0
        self.integer_share = self.choice((0, 0, 2, 4))
        self.padding = self.choice((0, 0, 0, 0, 10, 28, 58, 120))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def few(self) -> int:
        return self.choice((1, 1, 1, 2, 2, 3, 4))

    def many(self) -> int:
        return self.choice(COUNT_EDGES) + self.randint(-3, 2)

    def element(self, number: int) -> bytes:
        if number % 4 < self.integer_share:
            return b"%d" % (number * 37 - 100)
        return b"e%d" % number + b"." * self.padding

    def key(self, name: str) -> bytes:
        """Keys spread over shards on the plain port, and mostly share a slot on the other."""
        is_tagged = self.is_cluster and not self.chance(0.01)
        return (f"{{t}}{name}" if is_tagged else name).encode()


Terminal = Callable[[Draw], bytes]


def one_of(*choices: object) -> Terminal:
    words = [str(choice).encode() for choice in choices]
    return lambda draw: draw.choice(words)


def mostly(usual: Terminal, rare: Sequence[object], rate: float = 0.08) -> Terminal:
    unusual = one_of(*rare)
    return lambda draw: unusual(draw) if draw.chance(rate) else usual(draw)


def between(low: int, high: int, unit: int = 1) -> Terminal:
    return lambda draw: b"%d" % (draw.randint(low, high) * unit)


def key_named(*stems: str) -> Terminal:
    return lambda draw: draw.key(f"{draw.choice(stems)}{draw.choice('00000112')}")


def key_exactly(name: str) -> Terminal:
    return lambda draw: draw.key(name)


any_key = key_named(*KEY_TYPES)


def key_of(stem: str) -> Terminal:
    """Mostly a key of one family, and otherwise one that is likely to hold another type."""
    own = key_named(stem)
    return lambda draw: any_key(draw) if draw.chance(0.07) else own(draw)


def long_text(draw: Draw) -> bytes:
    length = draw.choice(LENGTH_EDGES) + draw.choice((-9, -4, -2, -1, 0, 1))
    return (draw.choice((b"x", b"long-", b"\xff\x00\x01")) * length)[:length]


def new_element(draw: Draw) -> bytes:
    draw.elements_made += 1
    return draw.element(draw.elements_made)


def old_element(draw: Draw) -> bytes:
    return draw.element(draw.randint(0, draw.choice((2, 5, 5 + draw.elements_made))))


odd_text = one_of(*ODD_TEXTS, *INTEGER_WIDTHS)


def element(draw: Draw) -> bytes:
    return draw.choices((old_element, odd_text, long_text), (90, 6, 4))[0](draw)


def value(draw: Draw) -> bytes:
    return draw.choices((old_element, between(-3, 12), odd_text, long_text), (5, 3, 1, 1))[0](draw)


def position(draw: Draw) -> bytes:
    reach = draw.choice((3, 8, 8 + draw.elements_made))
    return b"%d" % draw.choice((0, -1, *[draw.randint(-reach, reach)] * 4))


def amount(draw: Draw) -> bytes:
    return b"%d" % (draw.many() if draw.chance(0.15) else draw.randint(0, 5))


def decimal(draw: Draw) -> bytes:
    return str(draw.randint(-5, 20) if draw.chance(0.6) else draw.randint(-99, 999) / 10).encode()


BAD_TIMES = (*NOT_INTEGERS, 0, -1, -(2**63), 2**63 - 1, 2**63 // 1000 + 1, -(2**63) // 1000 - 1)
GLOBS = ("*", "e*", "e?", "*1*", "[a-e]*[0-3]", "[^e]*", "e\\1*", "*[", "", "?*?", "*s*0", "{t}*")

COMMON_RULES: dict[str, str | Terminal] = {
    **{key_type: key_of(key_type) for key_type in KEY_TYPES},
    "key": any_key,
    "value": value,
    "element": element,
    "new": new_element,
    "old": old_element,
    "int": mostly(between(-10, 10), EXTREME_INTEGERS, 0.15),
    "index": mostly(position, EXTREME_INTEGERS),
    "count": mostly(amount, EXTREME_INTEGERS),
    # A negative count asks for that many picks, so the large ones are only those that are refused.
    "picks": mostly(position, (*NOT_INTEGERS, 2**31, 2**63 - 1, -(2**63))),
    "decimal": decimal,
    "float": mostly(decimal, EXTREME_FLOATS, 0.12),
    "glob": one_of(*GLOBS),
    "db": mostly(one_of(0, 1, 15), (16, -1, "abc", "", 2**31, 2**63), 0.15),
    # Relative times lie far apart, so that GT and LT do not depend on the clock.
    "seconds": mostly(between(10, 100_000, 100), (*BAD_TIMES, 2**32, 2**63 // 1000), 0.15),
    "ms": mostly(between(10, 100_000, 100_000), (*BAD_TIMES, 2**42), 0.15),
    "at_seconds": mostly(between(YEAR_2100_S, YEAR_2100_S + 3), (*BAD_TIMES, 1, 2**33), 0.15),
    "at_ms": mostly(
        between(YEAR_2100_S * 4, YEAR_2100_S * 4 + 12, 250), (*BAD_TIMES, 1, 2**45 + 1), 0.15
    ),
    "expiry": "EX seconds|PX ms|EXAT at_seconds|PXAT at_ms",
    "side": "LEFT|RIGHT",
    "fill_string": "SET string value",
    "fill_list": "RPUSH list (element...|element...|new*)",
    "fill_set": "SADD set (element...|element...|new*)",
    "fill_zset": "ZADD zset ((decimal element)...|(decimal element)...|(decimal new)*)",
    "fill_hash": "HSET hash ((element value)...|(element value)...|(new old)*)",
    "fill_stream": "XADD stream '5-*' (element value)...",
    "fill": "fill_string|fill_list|fill_set|fill_zset|fill_hash|fill_stream",
    # Commands whose replies need no normalising, to nest in transactions and scripts.
    "exact": """
        SET string value [NX|XX] [GET]
        (GET|INCR|GETDEL|STRLEN) string
        MSET (string value)...
        (MGET|DEL|EXISTS) key...
        PEXPIREAT key at_ms
        RENAME key key
        TYPE key
        (LPUSH|RPUSH) list element...
        LPOP list [count]
        LMOVE list list side side
        LRANGE list index index
        (SADD|SREM|SMISMEMBER) set element...
        HSET hash element value
        (HGET|HDEL) hash element
        ZADD zset [INCR] float element
        ZSCORE zset element
        ZRANGE zset index index [WITHSCORES]
        ZPOPMIN zset [count]
    """,
}

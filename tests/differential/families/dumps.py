"""DUMP and RESTORE across servers: each must read what the other wrote."""

from tests.differential.family import Family
from tests.differential.grammar import compile_lines
from tests.differential.values import COMMON_RULES, Draw, between, key_exactly, mostly

FILL = compile_lines("fill", COMMON_RULES)


def payload(draw: Draw) -> bytes:
    """The oracle's dump of a random value, now and then with a wrong checksum."""
    dumped = draw.dump(FILL(draw))
    if draw.chance(0.1):
        return draw.choice((b"", dumped[:9], dumped[:-1] + bytes([dumped[-1] ^ 1])))
    return dumped


FAMILY = Family(
    rules={
        "payload": payload,
        "feed": key_exactly("stream0"),
        # Valkey does not refuse a time to live that overflows.
        "ttl": mostly(between(10, 100_000, 100_000), (-1, "abc", "", 2**42, 2**63)),
    },
    commands="""
        4: fill
        5: DUMP key
        HPEXPIREAT hash at_ms FIELDS #old
        3: RESTORE key (0|ttl) payload REPLACE
        2: RESTORE key (0|ttl) payload {REPLACE|IDLETIME count|FREQ count}
        RESTORE key at_ms payload ABSTTL [REPLACE]
        XGROUP CREATE feed 'g' 0 MKSTREAM ; XREADGROUP GROUP 'g' 'ann' STREAMS feed '>' ; DUMP feed
        (DEL key|PEXPIRETIME key|XDEL stream 5-0|ZADD zset float element)
    """,
)

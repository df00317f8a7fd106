"""The SCAN family, each scan followed to its end."""

from tests.differential.family import Family
from tests.differential.values import NOT_INTEGERS, mostly, one_of

FAMILY = Family(
    rules={
        "cursor": mostly(one_of(0), ("abc", "1.5", 2**64)),
        "batch": mostly(one_of(1, 7, 10, 100, 100, 10000), (*NOT_INTEGERS, 0, -1)),
        "filter": "MATCH glob|COUNT batch",
        "type": one_of("string", "list", "set", "zset", "HASH", "stream", "junk"),
    },
    commands="""
        5: fill
        (fill_set|fill_hash|fill_zset)
        (DEL key|PEXPIREAT key at_ms|MSET (key old)...)
        3: SCAN cursor {MATCH glob|COUNT batch|TYPE type}
        2: SSCAN set cursor {filter|filter}
        2: HSCAN hash cursor {filter|filter|NOVALUES}
        2: ZSCAN zset cursor {filter|filter|NOSCORES}
    """,
)

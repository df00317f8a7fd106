"""Blocking commands that are served at once or time out at once."""

from tests.differential.family import Family
from tests.differential.values import mostly, one_of

FAMILY = Family(
    rules={
        "timeout": mostly(
            one_of(0.001, "2e-3"), (-1, "abc", "", "nan", "inf", "1e100", "1 "), 0.15
        ),
        "block": mostly(one_of(1), (-1, "abc", 0.5, 2**63 - 1), 0.15),
        "wait": """
            3: (BLPOP|BRPOP) list... timeout
            2: (BLMOVE list list side side|BRPOPLPUSH list list) timeout
            BLMPOP timeout #list side [COUNT count]
            2: (BZPOPMIN|BZPOPMAX) zset... timeout
            BZMPOP timeout #zset (MIN|MAX) [COUNT count]
            XREAD BLOCK block [COUNT count] STREAMS stream (0|5-0|'$'|+)
            XREADGROUP GROUP 'g' 'ann' BLOCK block STREAMS stream ('>'|0)
        """,
    },
    commands="""
        5: (fill_list|RPUSH list element|ZADD zset decimal element|fill_stream)
        XGROUP CREATE stream 'g' 0 MKSTREAM
        8: wait
        MULTI ; wait ; wait ; EXEC
    """,
)

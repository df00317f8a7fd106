"""Sorted sets."""

from tests.differential.family import Family
from tests.differential.values import EXTREME_FLOATS, Draw, decimal, key_named, mostly, old_element


def score_bound(draw: Draw) -> bytes:
    return draw.choice((b"", b"", b"(")) + mostly(decimal, EXTREME_FLOATS)(draw)


def lex_bound(draw: Draw) -> bytes:
    return draw.choice((b"[", b"(")) + old_element(draw)


FAMILY = Family(
    rules={
        "score_bound": mostly(score_bound, ("-inf", "+inf", "(-inf", "(+inf", "(", "[1"), 0.2),
        "lex_bound": mostly(lex_bound, ("-", "+", "-", "+", "[", "(", "", "e1", "+a"), 0.3),
        "scores": "score_bound score_bound|-inf score_bound|+inf score_bound",
        "names": "lex_bound lex_bound|- lex_bound|+ lex_bound",
        # Ranges by name are defined only where all scores are equal.
        "lex": key_named("lex"),
        "limit": "LIMIT index index",
        "source": "zset|zset|zset|set",
        "combine": "{WEIGHTS float...|AGGREGATE (SUM|MIN|MAX)}",
        "sources": "#source combine|2 source source WEIGHTS float float [AGGREGATE (MIN|MAX)]",
    },
    opening="fill ; fill ; fill_zset ; fill_zset ; fill_zset",
    commands="""
        5: fill_zset
        fill_set
        4: ZADD zset {NX|XX|GT|LT|CH|INCR} (float element)...
        ZADD zset (1 new)*
        2: ZINCRBY zset float element
        2: (ZREM|ZMSCORE) zset element...
        ZREM zset old*
        (ZCARD zset|ZSCORE zset element)
        2: (ZRANK|ZREVRANK) zset element [WITHSCORE]
        (ZCOUNT|ZREMRANGEBYSCORE) zset scores
        ZREMRANGEBYRANK zset index index
        2: ZRANGE zset index index {REV|WITHSCORES|WITHSCORES|limit}
        2: ZRANGE zset scores BYSCORE {REV|WITHSCORES|limit}
        ZREVRANGE zset index index [WITHSCORES]
        2: (ZRANGEBYSCORE|ZREVRANGEBYSCORE) zset scores {WITHSCORES|limit}
        ZRANGESTORE zset zset (index index [REV]|scores BYSCORE {REV|limit})
        2: (ZPOPMIN|ZPOPMAX) zset [count]
        ZMPOP #zset (MIN|MAX) [COUNT count]
        ZRANDMEMBER zset [picks [WITHSCORES]]
        2: (ZUNION|ZINTER) sources [WITHSCORES]
        2: (ZUNIONSTORE|ZINTERSTORE) zset sources
        (ZDIFF #source [WITHSCORES]|ZDIFFSTORE zset #source|ZINTERCARD #source [LIMIT count])
        2: ZADD lex ((0 element)...|(0 new)*) ;
        (ZLEXCOUNT|ZREMRANGEBYLEX) lex names
        (ZRANGEBYLEX|ZREVRANGEBYLEX) lex names [limit]
        (ZRANGE|ZRANGESTORE lex) lex names BYLEX {REV|limit|WITHSCORES}
        (COPY zset zset REPLACE|PEXPIREAT zset at_ms|OBJECT ENCODING zset)
    """,
)

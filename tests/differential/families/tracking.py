"""Client-side caching: what a tracking client is told, and when."""

from tests.differential.family import Family
from tests.differential.values import one_of

FAMILY = Family(
    rules={"prefix": one_of("s", "str", "list", "{t}s", "")},
    opening="fill ; fill ; @listener CLIENT TRACKING ON [BCAST] [NOLOOP]",
    # One key at a time, because several are invalidated in any order.
    commands="""
        6: @listener (GET string|LLEN list|HGET hash old|EXISTS key|MGET string...)
        6: [@listener] (SET string old|RPUSH list old|HSET hash old old|DEL key) ; @listener PING
        @listener CLIENT TRACKING (ON|ON|OFF) {BCAST|PREFIX prefix|OPTIN|OPTOUT|NOLOOP}
        @listener CLIENT (TRACKINGINFO|GETREDIR|CACHING (YES|NO)|TRACKING ON REDIRECT 999999999)
        (FLUSHALL|PEXPIREAT key at_ms) ; @listener PING
    """,
)

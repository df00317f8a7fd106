"""Publishing and subscribing."""

from tests.differential.family import Family
from tests.differential.values import one_of

FAMILY = Family(
    rules={
        "channel": one_of("news", "news.tech", "sport", "", "a\r\nb"),
        "shard": one_of("{s}a", "{s}a", "{s}b", "news"),
        "pattern": one_of("*", "news*", "n?ws", "[ns]*t*", "news"),
    },
    opening="()",
    commands="""
        3: @listener (SUBSCRIBE channel...|PSUBSCRIBE pattern...|SSUBSCRIBE shard...)
        2: @listener (UNSUBSCRIBE [channel...]|PUNSUBSCRIBE [pattern...]|SUNSUBSCRIBE [shard...])
        @listener (PING [value]|GET string|PING|RESET)
        4: (PUBLISH channel|PUBLISH channel|SPUBLISH shard) value
        PUBSUB ((CHANNELS|SHARDCHANNELS) [pattern]|NUMPAT)
        PUBSUB (NUMSUB [channel...]|SHARDNUMSUB [shard...])
        MULTI ; PUBLISH channel value ; PUBLISH channel old ; EXEC
    """,
)

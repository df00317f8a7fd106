"""Hashes, with and without field expiry."""

from tests.differential.family import Family

FAMILY = Family(
    rules={"fields": "FIELDS #element", "condition": "[NX|XX|GT|LT]"},
    opening="fill ; fill ; fill_hash ; fill_hash ; fill_hash",
    commands="""
        4: fill_hash
        (HSET|HMSET) hash (element (value|int|float))...
        HSETNX hash element value
        2: (HGET|HEXISTS|HSTRLEN) hash element
        2: (HMGET|HDEL) hash element...
        HDEL hash old*
        2: (HLEN|HKEYS|HVALS|HGETALL) hash
        HINCRBY hash element int
        HINCRBYFLOAT hash element float
        HRANDFIELD hash [picks [WITHVALUES]]
        2: (HEXPIRE hash seconds|HPEXPIRE hash ms) condition fields
        2: (HEXPIREAT hash at_seconds|HPEXPIREAT hash at_ms) condition fields
        3: (HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME|HPERSIST) hash fields
        HGETDEL hash fields
        2: HGETEX hash {expiry|PERSIST} fields
        2: HSETEX hash {NX|XX|FNX|FXX|expiry|KEEPTTL} FIELDS #(element value)
        (COPY hash hash REPLACE|RENAME hash hash|PEXPIREAT hash at_ms|OBJECT ENCODING hash)
    """,
)

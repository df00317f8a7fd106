"""Commands on keys of any type, expiry and databases."""

from tests.differential.family import Family

FAMILY = Family(
    opening="(fill ;)... (fill ;)... fill_string ; fill_list ; fill_set ; fill_zset ; fill_hash",
    commands="""
        6: fill
        2: (DEL|UNLINK|EXISTS|TOUCH) key...
        TYPE key
        2: (RENAME|RENAMENX) key key
        2: COPY key key {DB db|REPLACE}
        MOVE key db
        2: (EXPIRE key seconds|PEXPIRE key ms) {NX|XX|GT|LT}
        3: (EXPIREAT key at_seconds|PEXPIREAT key at_ms) [{NX|XX|GT|LT}]
        4: (TTL|PTTL|EXPIRETIME|PEXPIRETIME|PERSIST) key
        KEYS glob
        (RANDOMKEY|DBSIZE)
        OBJECT ENCODING key
        (SELECT db|SELECT 0|SWAPDB db db|(FLUSHDB|FLUSHALL) [SYNC|ASYNC])
    """,
)

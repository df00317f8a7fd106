"""Sets."""

from tests.differential.family import Family

FAMILY = Family(
    opening="fill ; fill ; fill_set ; fill_set ; fill_set",
    commands="""
        5: fill_set
        (SADD|SREM) set old*
        2: (SREM|SMISMEMBER) set element...
        SISMEMBER set element
        2: (SCARD|SMEMBERS) set
        SPOP set [count]
        SRANDMEMBER set [picks]
        2: SMOVE set set element
        3: (SINTER|SUNION|SDIFF) set...
        3: (SINTERSTORE|SUNIONSTORE|SDIFFSTORE) set set...
        SINTERCARD #set {LIMIT count}
        (COPY set set REPLACE|PEXPIREAT set at_ms|OBJECT ENCODING set)
    """,
)

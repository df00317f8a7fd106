"""Lists."""

from tests.differential.family import Family

FAMILY = Family(
    opening="fill ; fill ; fill_list ; fill_list ; fill_list",
    commands="""
        3: fill_list
        2: (LPUSH|LPUSHX|RPUSHX) list element...
        LPUSH list (new*|old*)
        3: (LPOP|RPOP) list [count]
        LLEN list
        2: LRANGE list index index
        LINDEX list index
        2: LSET list index element
        2: LINSERT list (BEFORE|AFTER) element element
        2: LREM list int element
        LTRIM list index index
        2: LPOS list element {RANK int|COUNT count|MAXLEN count}
        2: (LMOVE list list side side|RPOPLPUSH list list)
        LMPOP #list side [COUNT count]
        (COPY list list REPLACE|PEXPIREAT list at_ms|OBJECT ENCODING list)
    """,
)

"""The conditional writes and counters that Redis has and Valkey lacks."""

from tests.differential.family import Family

FAMILY = Family(
    oracle="redis",
    rules={"bounds": "{SATURATE|LBOUND int|UBOUND int|expiry|PERSIST|ENX}"},
    # No stream, because Redis describes one with more fields than Valkey.
    opening="(fill_list|fill_set|fill_hash) ; fill_string",
    commands="""
        2: SET string (old|int|decimal) ;
        3: SET string old IFNE old [GET] [EX 1000|PXAT 4102444800250|KEEPTTL] ;
        3: DELEX string [IFEQ (old|int)|IFNE (old|int)]
        4: INCREX string [BYINT int] bounds
        3: INCREX string BYFLOAT float {SATURATE|LBOUND float|UBOUND float|expiry|PERSIST|ENX}
        INCREX string {BYINT int|BYFLOAT decimal} bounds
        2: (GET|PEXPIRETIME) string
    """,
)

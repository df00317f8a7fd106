"""The conditional writes and counters that Redis has and Valkey lacks."""

from tests.differential.family import Family
from tests.differential.values import one_of

FAMILY = Family(
    oracle="redis",
    rules={
        "bounds": "{SATURATE|LBOUND int|UBOUND int|expiry|PERSIST|ENX}",
        # The first two are the digest of "v".
        "digest": one_of("f7042be43fb80714", "F7042BE43FB80714", "0" * 16, "z" * 16),
        # Not with GET, where Redis sends two replies.
        "malformed": one_of("f7", ""),
    },
    # No stream, because Redis describes one with more fields than Valkey.
    opening="(fill_list|fill_set|fill_hash) ; fill_string",
    commands="""
        2: SET string (old|int|decimal|'v') ;
        3: SET string old IFNE old [GET] [EX 1000|PXAT 4102444800250|KEEPTTL] ;
        2: SET string 'v' (IFDEQ|IFDNE) (digest [GET]|malformed) [EX 1000|KEEPTTL] ;
        3: DELEX string [IFEQ (old|int)|IFNE (old|int)|(IFDEQ|IFDNE) (digest|malformed)]
        4: INCREX string [BYINT int] bounds
        3: INCREX string BYFLOAT float {SATURATE|LBOUND float|UBOUND float|expiry|PERSIST|ENX}
        INCREX string {BYINT int|BYFLOAT decimal} bounds
        2: (GET|DIGEST|PEXPIRETIME) string
    """,
)

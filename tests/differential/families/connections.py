"""Commands about the connection, and COMMAND's view of keys."""

from tests.differential.family import Family
from tests.differential.values import one_of

FAMILY = Family(
    rules={
        "name": one_of("app", "worker-1", "", "two words", "é", "a\nb"),
        "version": one_of(2, 3, 2, 3, 1, 4, "abc"),
    },
    commands="""
        2: (PING [value]|ECHO value)
        2: SELECT db
        3: HELLO [version {SETNAME name|AUTH ('default'|'nobody') 'secret'}]
        AUTH ['default'|'nobody'] 'secret'
        3: CLIENT (SETNAME name|GETNAME)
        CLIENT SETINFO (LIB-NAME|LIB-VER|JUNK) name
        CLIENT (NO-EVICT|NO-TOUCH) (ON|OFF|MAYBE)
        CLIENT (UNBLOCK 999999999 [TIMEOUT|ERROR]|KILL ID (999999999|0|'abc')|UNPAUSE|NOSUCH)
        (RESET|READONLY|READWRITE)
        (WAIT (0|1|-1|'abc') (1|-1|'1.5')|WAITAOF (0|0|1|2) (0|1|-1) (1|-1|'abc')) ;
        ACL (WHOAMI|USERS|CAT ['nosuch']|GENPASS (0|4097|'abc')) ;
        NOSUCHCOMMAND [value...]
        3: COMMAND GETKEYS exact ;
        COMMAND GETKEYS (EVAL 'return 1' #key|ZUNIONSTORE key #key|SORT key STORE key|PING|NOSUCH) ;
        3: (SET string value|GET string|ZSCORE zset old)
    """,
)

"""MULTI, EXEC and WATCH, with a second client that writes in between."""

from tests.differential.family import Family

FAMILY = Family(
    rules={"body": "MULTI (; exact)..."},
    commands="""
        8: exact
        2: MULTI
        3: EXEC
        (DISCARD|UNWATCH)
        2: WATCH key...
        3: @other exact
        3: body ; EXEC
        4: WATCH key... ; [@other] exact ; body ; EXEC
        WATCH key... ; @other (FLUSHDB|FLUSHALL|SWAPDB 0 1|PERSIST key|MOVE key 1) ; body ; EXEC
        body ; (NOSUCHCOMMAND|GET|SELECT db|PING|BLPOP list 0.001|RESET) ; EXEC
    """,
)

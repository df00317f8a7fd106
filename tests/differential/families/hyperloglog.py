"""HyperLogLog, down to its bytes."""

from tests.differential.family import Family
from tests.differential.values import Draw, key_exactly, key_of


def damaged(draw: Draw) -> bytes:
    """A sparse header with a stale cached count, before a body that is cut short or invalid."""
    header = draw.choice((b"HYLL\x01", b"HYLL\x00", b"HYLL\x02", b"HYLX\x01")) + bytes(10) + b"\x80"
    return header + draw.choice((b"", b"\x7f\xff", b"\x7f\xfe", b"\x7f\xff\x80", b"\x7f\xfe\x84"))


FAMILY = Family(
    # No PFADD meets a damaged string, which Valkey would change in part.
    rules={"hll": key_of("hll"), "broken": key_exactly("broken"), "damaged": damaged},
    commands="""
        6: PFADD hll [element...]
        3: PFADD hll new*
        PFADD hll new* new* new* new*
        6: PFCOUNT hll...
        3: PFMERGE hll [hll...]
        2: (GET|STRLEN|TYPE) hll
        (PEXPIREAT hll at_ms|DEL hll|COPY hll hll REPLACE)
        SET broken damaged ; PFCOUNT broken [hll] ; PFMERGE hll broken ; DEL broken
    """,
)

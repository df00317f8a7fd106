"""Streams and consumer groups."""

from tests.differential.family import Family
from tests.differential.values import NOT_INTEGERS, Draw, between, key_exactly, mostly, one_of

MAX = 2**64 - 1
ODD_IDS = ("0-0", "0", "", "abc", "1-", "-1", "1-1-1", MAX, f"{MAX}-{MAX}", MAX + 1, f"3-{MAX}")


def next_id(draw: Draw) -> bytes:
    draw.ids_made += 1
    ms, number = divmod(12 + draw.ids_made, 2)
    return b"%d-%b" % (ms, b"*" if draw.chance(0.5) else b"%d" % number)


def old_id(draw: Draw) -> bytes:
    ms = draw.randint(5, 7 + draw.choice((draw.ids_made // 2, 2)))
    return b"%d" % ms + draw.choice((b"", b"-0", b"-0", b"-1"))


def bound(draw: Draw) -> bytes:
    return draw.choice((b"", b"", b"(")) + mostly(old_id, (*ODD_IDS, "-", "+"))(draw)


FAMILY = Family(
    rules={
        "feed": key_exactly("stream0"),
        "next_id": next_id,
        "id": mostly(old_id, ODD_IDS, 0.05),
        "bound": bound,
        "range": "- +|bound +|- bound|bound bound",
        "group": one_of(*"ggggggh"),
        "consumer": one_of("ann", "ann", "bob", ""),
        # Far from any time that passes during a sequence.
        "idle": mostly(one_of(0, 0, 0, 10**7), (-1, "abc")),
        "batch": mostly(between(1, 6), (*NOT_INTEGERS, 0, -1, 2**63 - 1)),
        # How much `~` leaves depends on the layout, so its thresholds trim nothing.
        "trim": """
            4: (MAXLEN ['='] count|MINID ['='] id)
            (MAXLEN ['~'] 100000|MINID '~' 1) [LIMIT count]
        """,
        "add": "XADD stream next_id (element value)...",
        "add_more": "; XADD feed next_id old old",
    },
    opening="""
        XGROUP CREATE feed 'g' 0 MKSTREAM ; fill ; fill add_more... add_more... ; \
            XREADGROUP GROUP 'g' 'ann' COUNT 4 STREAMS feed '>'
    """,
    commands="""
        8: add
        XLEN stream (add_more...|add_more...|add_more*)
        2: XADD stream {NOMKSTREAM|trim} (next_id|next_id|id) element value
        XADD 'clock' '*' element value ; DEL 'clock'
        3: (XRANGE stream range|XREVRANGE stream (+ -|bound bound)) [COUNT count]
        2: XDEL stream id...
        XTRIM stream trim
        XSETID stream (id|next_id) {ENTRIESADDED count|MAXDELETEDID id}
        2: XREAD [COUNT count] STREAMS (stream (id|'$'|+|'>')|stream stream id id)
        2: XGROUP CREATE stream group (id|0|'$') {MKSTREAM|ENTRIESREAD int}
        XGROUP (SETID stream group (id|0|'$') [ENTRIESREAD int]|DESTROY stream group)
        XGROUP (CREATECONSUMER|DELCONSUMER) stream group consumer
        5: XREADGROUP GROUP group consumer {COUNT count|NOACK} STREAMS stream ('>'|'>'|0|id)
        XREADGROUP GROUP group consumer STREAMS stream stream '>' ('>'|'$'|+|0)
        2: XACK stream group id...
        3: XPENDING stream group [[IDLE idle] range count [consumer]]
        2: XCLAIM stream group consumer idle id... \
            {IDLE 50000000|TIME 1000|RETRYCOUNT count|FORCE|JUSTID|LASTID id}
        2: XAUTOCLAIM stream group consumer idle (0|bound) {COUNT batch|JUSTID}
        2: XINFO STREAM stream [FULL [COUNT count]]
        2: XINFO (GROUPS stream|CONSUMERS stream group)
        (COPY stream stream REPLACE|PEXPIREAT stream at_ms|OBJECT ENCODING stream)
    """,
)

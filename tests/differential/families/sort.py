"""SORT, with its patterns."""

from tests.differential.family import Family
from tests.differential.values import Terminal, between, key_exactly, key_named


def numbered(stem: str) -> Terminal:
    return lambda draw: draw.key(f"{stem}{draw.randint(0, 9)}")


FAMILY = Family(
    rules={
        "source": key_named(*["list", "set", "zset"] * 4, "string", "hash"),
        "own_list": key_named("list"),
        "own_set": key_named("set"),
        "own_zset": key_named("zset"),
        "result": key_named("result"),
        "digit": between(0, 9),
        "weight": numbered("weight_"),
        "record": numbered("record_"),
        "weights": key_exactly("weight_*"),
        "records": key_exactly("record_*->f"),
        "absent_field": key_exactly("record_*->"),
        "get": "GET ('#'|weights|records|absent_field|'constant')",
        "shape": "{ASC|DESC|LIMIT index index|get|get}",
        "add": "RPUSH own_list digit...|SADD own_set digit...|ZADD own_zset (decimal digit)...",
    },
    opening="add ; add ; add ; add ; fill_string ; fill_hash",
    # BY with ALPHA leaves ties in any order, so the two meet only over equal elements.
    commands="""
        5: add
        (RPUSH own_list (decimal|old|digit*)|DEL source)
        2: MSET (weight decimal)...
        2: HSET record 'f' decimal
        4: (SORT|SORT_RO) source [ALPHA] shape
        4: (SORT|SORT_RO) source BY (weights|records|'nosort') shape
        3: SORT source [ALPHA|BY (weights|records|'nosort')] shape STORE result
        MSET '{t}name_1' 'b' '{t}name_2' 'c' '{t}name_3' 'a' ; RPUSH '{t}ids' 1 2 3 ; \
            SORT '{t}ids' BY '{t}name_*' ALPHA shape
    """,
)

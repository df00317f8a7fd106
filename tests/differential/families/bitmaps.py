"""Bitmaps and bitfields."""

from tests.differential.family import Family
from tests.differential.values import INTEGER_WIDTHS, NOT_INTEGERS, between, mostly, one_of

WIDTHS = ("u1", "i1", "u4", "i5", "u8", "i8", "u13", "i16", "u32", "i32", "u63", "i63", "i64")
NOT_LOWEST = tuple(number for number in INTEGER_WIDTHS if number != -(2**63))
FAR_OFFSETS = (*NOT_INTEGERS, -1, 2047, 65535, 131072, 2**32, 2**63 - 1)

FAMILY = Family(
    rules={
        "bit": mostly(one_of(0, 1), (2, -1, "", "01")),
        "offset": mostly(between(0, 200), FAR_OFFSETS),
        "width": mostly(one_of(*WIDTHS), ("u64", "i65", "i0", "u", "8", "I8", "i-1"), 0.04),
        "field_offset": mostly(one_of(0, 0, 1, 7, 8, 61, "#0", "#1", "#3"), (*FAR_OFFSETS, "#-1")),
        "number": mostly(one_of(0, 1, -1, 100, -100, *INTEGER_WIDTHS), NOT_INTEGERS, 0.03),
        # With OVERFLOW SAT, Valkey turns a number near the lowest into a field's highest value.
        "stored": mostly(one_of(0, 1, -1, 100, -100, *NOT_LOWEST), NOT_INTEGERS, 0.03),
        "write": "SET field stored|INCRBY field number",
        "field": "width field_offset",
    },
    commands="""
        2: fill_string
        4: SETBIT string offset bit
        2: GETBIT string offset
        3: BITCOUNT string [index [index [BYTE|BIT]]|index index BIT]
        3: BITPOS string bit [index [index [BYTE|BIT]]|index index BIT]
        2: BITOP (AND|OR|XOR|NOT) string string...
        5: BITFIELD string (GET field|write|OVERFLOW (WRAP|SAT|FAIL))...
        2: BITFIELD string OVERFLOW (WRAP|SAT|FAIL) write...
        BITFIELD_RO string (GET field|GET field|SET field number)...
        (GET string|PEXPIREAT string at_ms)
    """,
)

"""Geospatial indexes."""

from tests.differential.family import Family
from tests.differential.values import Draw, Terminal, between, key_named, mostly

NOT_DEGREES = ("abc", "", "nan", "inf", 181, -181)


def degrees(centre: float, reach: float) -> Terminal:
    """Has enough digits that no two places are equally far from a third."""
    return lambda draw: b"%.6f" % (centre + draw.uniform(-reach, reach))


def near_the_date_line(draw: Draw) -> bytes:
    return draw.choice((b"", b"-")) + degrees(179, 1)(draw)


FAMILY = Family(
    rules={
        "geo": key_named(*["geo"] * 20, "string", "list"),
        "result": key_named("result", "string"),
        "near_lon": degrees(13, 2),
        "near_lat": degrees(38, 2),
        "lon": mostly(degrees(0, 180), (*NOT_DEGREES, 180, -180)),
        "lat": mostly(degrees(0, 85), (*NOT_DEGREES, 85.05112878, -85.05112878, 85.06)),
        "date_line": near_the_date_line,
        "place": "near_lon near_lat|near_lon near_lat|lon lat|date_line near_lat",
        "length": mostly(between(1, 400), (0, -1, "abc", "", 0.5, 5000, 30000, "1e9"), 0.2),
        "unit": "KM|KM|KM|KM|MI|MI|M|FT",
        "centre": "FROMMEMBER old|FROMLONLAT place",
        "shape": "BYRADIUS length unit|BYBOX length length unit",
        # Valkey misses members of a polygon that spans much of the globe.
        "corner": "near_lon near_lat|near_lon near_lat|wide_lon wide_lat",
        "wide_lon": mostly(degrees(13, 30), NOT_DEGREES),
        "wide_lat": mostly(degrees(38, 20), NOT_DEGREES),
        "polygon": "BYPOLYGON (3 corner corner corner|4 corner corner corner corner|count corner)",
        # With ANY, a count below the number of matches would pick any of them.
        "order": "ASC|DESC|COUNT count|COUNT 100000 ANY",
        "details": "{WITHCOORD|WITHDIST|WITHHASH|order|order}",
    },
    opening="fill ; fill ; (GEOADD geo (near_lon near_lat old)... ;)... GEOADD geo (place new)*",
    commands="""
        5: GEOADD geo {NX|XX|CH} (place old)...
        2: GEOADD geo (near_lon near_lat new)*
        2: (GEOPOS|GEOHASH) geo [old...]
        2: GEODIST geo old old [unit]
        5: GEOSEARCH geo centre shape details
        2: GEOSEARCH geo polygon details
        GEOSEARCH geo {centre|shape|centre|shape|polygon} details
        2: GEOSEARCHSTORE result geo centre shape {order|STOREDIST}
        2: (GEORADIUS|GEORADIUS_RO) geo place length unit details
        2: (GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) geo old length unit details
        (GEORADIUS geo place|GEORADIUSBYMEMBER geo old) length unit (STORE|STOREDIST) result details
        (ZSCORE|ZREM) geo old
    """,
)

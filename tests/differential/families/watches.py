"""Which writes break a WATCH: a second client watches a few keys across each one."""

from tests.differential.families import events
from tests.differential.family import Family

FAMILY = Family(
    rules={**events.RULES, "watch": "@other WATCH string list set zset hash feed geo"},
    opening="""
        fill_string ; fill_list ; fill_set ; fill_zset ; fill_hash ; \
            XGROUP CREATE feed 'g' 0 MKSTREAM add_more... ; \
            XREADGROUP GROUP 'g' 'ann' COUNT 2 STREAMS feed '>' ; \
            GEOADD geo (near_lon near_lat old)...
    """,
    commands="""
        30: write
        (SETBIT string 7 1|BITFIELD string SET 'u1' 7 1|PFADD string old)
    """,
    after_each="@other MULTI ; @other EXEC ; watch",
)

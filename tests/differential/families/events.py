"""Keyspace events: what a subscriber hears after each command of the families that write."""

from tests.differential.families import (
    geo,
    hashes,
    keys,
    lists,
    sets,
    sorted_sets,
    streams,
    strings,
)
from tests.differential.family import Family
from tests.differential.grammar import Rules
from tests.differential.values import one_of

WRITERS = (geo, hashes, keys, lists, sets, sorted_sets, streams, strings)
# A probe's own commands, and the oracle's clock, would be heard too. So would the time at which
# Valkey notices that MSETEX was given a deadline in the past.
UNHEARD = ("SPOP", "RAND", "'clock'", "MSETEX")

RULES: Rules = {
    **{name: rule for module in WRITERS for name, rule in module.FAMILY.rules.items()},
    "write": "\n".join(
        line
        for module in WRITERS
        for line in module.FAMILY.commands.strip().splitlines()
        if not any(word in line for word in UNHEARD)
    ),
    # Not "EAn": Valkey loses the "n" beside an "A" when a later CONFIG SET fails.
    "with_new": one_of("Eg$lshzxetn"),
    "classes": one_of("KEA", "KEA", "KA", "EA", "Egn", "Eg$", "Klshz", "Et", "A", "", "junk"),
}

FAMILY = Family(
    reset=(("CONFIG", "SET", "notify-keyspace-events", ""),),
    rules=RULES,
    opening="""
        fill_string ; fill_list ; fill_set ; fill_zset ; fill_hash ; \
            XGROUP CREATE feed 'g' 0 MKSTREAM ; GEOADD geo (near_lon near_lat old)... ; \
            CONFIG SET 'notify-keyspace-events' ('EA'|'KEA'|with_new) ; \
            @listener PSUBSCRIBE '__key*'
    """,
    commands="""
        50: write
        MSETEX 2 string value string value [NX|XX] [EX 1000|KEEPTTL] ;
        (PEXPIREAT key 1|SET string value PXAT 1|GETEX string EXAT 1) ;
        3: (SETBIT string 7 1|BITOP OR string string|PFADD string old|SORT list ALPHA STORE list)
        CONFIG SET 'notify-keyspace-events' classes ; CONFIG GET 'notify-keyspace-events'
    """,
    after_each="@listener PING",
)

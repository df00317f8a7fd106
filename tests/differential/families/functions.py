"""FUNCTION and FCALL."""

from tests.differential.family import Family
from tests.differential.values import one_of

RELAY = "function(keys, args) return redis.call(unpack(args)) end"
LIBRARIES = (
    f"#!lua name=one\nredis.register_function('relay', {RELAY})",
    f"#!lua name=two\nredis.register_function('relay', {RELAY})",
    "#!lua name=two\nredis.register_function('echo', function(keys, args) return {keys, args} end)"
    f"\nredis.register_function{{function_name='read', callback={RELAY}, "
    "flags={'no-writes'}, description='reads'}",
)
BAD_LIBRARIES = (
    *("return 1", "#!lua\nreturn 1", "#!js name=x\n", "#!lua name=a-b\n", "#!lua name=x y=z\n"),
    *("#!lua name=x\nreturn 1", "#!lua name=x\n+", "#!lua name=x\nredis.call('ping')"),
    "#!lua name=x\nredis.register_function('f')",
    "#!lua name=x\nredis.register_function('a b', function() end)",
    "#!lua name=x\nredis.register_function{function_name='f', callback=type, flags={'junk'}}",
)

FAMILY = Family(
    reset=(("FUNCTION", "FLUSH"),),
    rules={"library": one_of(*LIBRARIES), "bad_library": one_of(*BAD_LIBRARIES)},
    opening="fill ; fill ; FUNCTION LOAD library ; FUNCTION LOAD library",
    commands="""
        4: FUNCTION LOAD [REPLACE] library
        FUNCTION LOAD bad_library
        6: (FCALL 'relay'|FCALL 'relay'|FCALL 'read'|FCALL_RO ('read'|'read'|'relay')) 1 key exact
        2: (FCALL|FCALL_RO) ('echo'|'ECHO'|'nosuch') #key [value...]
        2: FUNCTION LIST {LIBRARYNAME ('o*'|'two'|'*')|WITHCODE}
        FUNCTION (DELETE ('one'|'two')|FLUSH [SYNC|ASYNC]|KILL|STATS|RESTORE 'junk' [FLUSH])
    """,
)

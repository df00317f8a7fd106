"""EVAL: conversions between Lua and RESP, errors, the libraries and the script cache."""

import hashlib

from tests.differential.family import Family
from tests.differential.values import one_of

# Each runs the command in its arguments.
RELAYS = (
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
    "local r = redis.pcall(unpack(ARGV)) return {type(r), r}",
    "redis.setresp(3) local r = redis.pcall(unpack(ARGV)) return {type(r), r}",
    "return {pcall(redis.call, unpack(ARGV))}",
)

# Each is evaluated with one key and two arguments.
EXPRESSIONS = (
    *("KEYS", "ARGV", "#KEYS + #ARGV", "nil", "true", "false", "{}", "3.99", "-3.99", "2^53"),
    *("{1, nil, 3}", "{1, {2, {true, false}}, 'x'}", "{ok = 'fine'}", "{err = 'MY fault'}"),
    *("{ok = 'a\\r\\nb'}", "{double = 1.5}", "{map = {a = 1}}", "{set = {a = true}}"),
    *("{big_number = '123456789012345678901234567890'}", "tostring(tonumber(ARGV[2]))"),
    "{verbatim_string = {format = 'txt', string = 'hi'}}",
    *("redis.status_reply(ARGV[1])", "redis.error_reply('MY fault')", "redis.error_reply('oops')"),
    *("redis.error_reply()", "redis.sha1hex(ARGV[1])", "redis.sha1hex()", "redis.setresp(4)"),
    *("redis.call()", "redis.call('nosuch')", "redis.call('get')", "redis.call('get', {})"),
    *("redis.call('multi')", "redis.call('subscribe', 'c')", "redis.call('eval', 'return 1', 0)"),
    "{redis.call('set', KEYS[1], (tonumber(ARGV[2]) or 1) / 3), redis.call('get', KEYS[1])}",
    "{redis.call('set', KEYS[1], 1e15 * 10), redis.call('get', KEYS[1])}",
    *("redis.call('blpop', KEYS[1], 0)", "redis.call('select', 1)", "redis.log(9, 'x')"),
    *("error('boom')", "error({err = 'MY fault'})", "error()", "nosuch", "nil + 1", "os.exit"),
    *("(function() leak = 1 end)()", "rawset(_G, 'x', 1)", "setmetatable(_G, {})", "+"),
    *("string.format('%5.2f %d %q', 1.005, 7, 'a')", "table.concat(ARGV, ',')", "_VERSION"),
    *("cjson.encode(ARGV)", "cjson.encode({a = tonumber(ARGV[2])})", "cjson.encode({})"),
    *("cjson.encode({1, nil, 3})", "cjson.encode({[1000] = 1})", "cjson.encode(type)"),
    *("cjson.decode(ARGV[1])", "cjson.decode('[1, 2.5, null, true, \"\\\\u00e9\", {}]')"),
    *("cmsgpack.pack(ARGV)", "cmsgpack.pack(tonumber(ARGV[2]), true, {a = 1}, {})"),
    *("{cmsgpack.unpack(cmsgpack.pack(ARGV[1], -200, 2^40))}", "cmsgpack.unpack('\\205')"),
    *("struct.pack('>i2<I4bd', -2, 7, 65, 1.5)", "struct.pack('sc2', ARGV[1], 'abc')"),
    *("{struct.unpack('>Hc0', '\\0\\2abc')}", "struct.size('!4bi')", "struct.unpack('i4', 'a')"),
    *("bit.tohex(bit.bxor(255, bit.lshift(1, 31)))", "bit.band(-1, 2^32 + 5)", "bit.bswap(1)"),
    *("{bit.arshift(-256, 4), bit.rol(1, 33), bit.bnot(0), bit.tohex(255, -2)}", "bit.bor('x')"),
)
SHEBANGS = ("", " flags=no-writes", " flags=allow-oom,no-cluster", " flags=junk", " name=x", "x")
CACHED = ("return 1", "return KEYS[1]", "return redis.call('incr', KEYS[1])")
DIGESTS = [hashlib.sha1(script.encode()).hexdigest() for script in CACHED]

FAMILY = Family(
    reset=(("SCRIPT", "FLUSH"),),
    rules={
        "relay": one_of(*RELAYS),
        "expression": one_of(*(f"return {expression}" for expression in EXPRESSIONS)),
        "flagged": one_of(*(f"#!lua{rest}\n{body}" for rest in SHEBANGS for body in CACHED)),
        "cached": one_of(*CACHED),
        "sha": one_of(*DIGESTS, DIGESTS[0].upper(), "f" * 40, "short"),
    },
    opening="fill ; fill ; (SCRIPT LOAD cached ;)...",
    commands="""
        6: (EVAL|EVAL|EVAL|EVAL_RO) relay 1 key exact
        10: EVAL expression 1 string value float
        (EVAL|EVAL_RO) flagged 1 string
        (EVAL|EVAL_RO) cached #string
        2: (EVALSHA|EVALSHA_RO) sha #string
        SCRIPT (LOAD cached|EXISTS sha...|FLUSH [SYNC|ASYNC]|KILL)
    """,
)

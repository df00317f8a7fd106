"""Commands on which two correct servers differ: random picks, cursors and dumps.

A probe asks one server as often as it needs to, and returns a reply on which they must agree.
"""

from __future__ import annotations

from collections.abc import Callable

from tests.differential.normalise import in_groups, normalise
from tests.differential.step import Step
from tests.harness.resp import Command, Connection, Reply

# Its arguments are the server to ask, a connection to the oracle's spare database, and the command.
Probe = Callable[[Connection, Connection, Command], Reply]

VALID_PICK = b"<valid pick>"
MAX_SCAN_CALLS = 50_000
CONTENT_READERS = {
    b"string": b"GET %",
    b"list": b"LRANGE % 0 -1",
    b"set": b"SMEMBERS %",
    b"zset": b"ZRANGE % 0 -1 WITHSCORES",
    b"hash": b"HGETALL %",
    b"stream": b"XINFO STREAM % FULL COUNT 0",
}


def content_step(key: bytes, key_type: Reply) -> Step:
    """The command that shows all that a key of this type holds."""
    words = CONTENT_READERS.get(key_type.text, b"EXISTS %").split()
    return Step(tuple(key if word == b"%" else word for word in words))


def _leaves(reply: Reply) -> tuple[Reply, ...]:
    if reply.kind in ("*", "~", "%"):
        return tuple(leaf for item in reply.items for leaf in _leaves(item))
    return () if reply.is_null or reply.is_error else (reply,)


def _mask(reply: Reply) -> Reply:
    if reply.items or reply.is_null or reply.is_error or reply.kind in ("*", "~"):
        return reply.with_items(map(_mask, reply.items))
    return reply._replace(text=VALID_PICK)


def _check_picks(command: Command, reply: Reply, population: Reply, width: int) -> Reply:
    """Masks the picks if all are in the population, and distinct unless the count is negative."""
    shown = width if len(command) > 3 else 1
    members = {member[:shown] for member in in_groups(_leaves(population), width)}
    picks = in_groups(_leaves(reply), shown)
    may_repeat = len(command) > 2 and command[2].startswith(b"-")
    if members.issuperset(picks) and (may_repeat or len(set(picks)) == len(picks)):
        return _mask(reply)
    return reply


def _random_member(key_type: bytes, width: int) -> Probe:
    def probe(server: Connection, _: Connection, command: Command) -> Reply:
        key = b"".join(command[1:2])
        population = server.call(*content_step(key, Reply("+", key_type)).command)
        return _check_picks(command, server.call(*command), population, width)

    return probe


def _random_key(server: Connection, _: Connection, command: Command) -> Reply:
    return _check_picks(command, server.call(*command), server.call("KEYS", "*"), width=1)


def _pop_and_put_back(server: Connection, _: Connection, command: Command) -> Reply:
    """SPOP. Putting the members back keeps both sets equal, and shows that they were gone."""
    population = server.call("SMEMBERS", *command[1:2])
    reply = server.call(*command)
    shown = [_check_picks(command, reply, population, width=1)]
    if popped := [member.text for member in _leaves(reply)]:
        shown += [server.call("EXISTS", command[1]), server.call("SADD", command[1], *popped)]
    return Reply("*").with_items(shown)


def _scan(cursor_at: int, width: int) -> Probe:
    """Follows the cursor to its end, and returns what came, sorted and without repeats."""

    def probe(server: Connection, _: Connection, command: Command) -> Reply:
        names_only = {b"NOVALUES", b"NOSCORES"} & {word.upper() for word in command}
        found: set[tuple[Reply, ...]] = set()
        words = list(command)
        for _call in range(MAX_SCAN_CALLS):
            reply = server.call(*words)
            if len(reply.items) != 2:
                return reply
            cursor, batch = reply.items
            found.update(in_groups(batch.items, 1 if names_only else width))
            if cursor.text == b"0":
                everything = batch.with_items(item for group in sorted(found) for item in group)
                return reply.with_items((cursor, everything))
            words[cursor_at] = cursor.text
        return Reply("-", b"the scan did not end")

    return probe


def _dump(server: Connection, spare: Connection, command: Command) -> Reply:
    """Returns what the oracle makes of the payload."""
    payload = server.call(*command)
    if payload.kind != "$" or payload.is_null:
        return payload
    restored = spare.call("RESTORE", "dumped", "0", payload.text, "REPLACE")
    if restored.is_error:
        return restored
    step = content_step(b"dumped", spare.call("TYPE", "dumped"))
    return normalise(step, spare.call(*step.command))


PROBES: dict[bytes, Probe] = {
    b"SRANDMEMBER": _random_member(b"set", width=1),
    b"HRANDFIELD": _random_member(b"hash", width=2),
    b"ZRANDMEMBER": _random_member(b"zset", width=2),
    b"RANDOMKEY": _random_key,
    b"SPOP": _pop_and_put_back,
    b"SCAN": _scan(cursor_at=1, width=1),
    b"SSCAN": _scan(cursor_at=2, width=1),
    b"HSCAN": _scan(cursor_at=2, width=2),
    b"ZSCAN": _scan(cursor_at=2, width=2),
    b"DUMP": _dump,
}

"""Takes out of a reply what the protocol leaves open: some orders, and the clock."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise

from tests.differential.step import LISTENER, Step
from tests.differential.values import YEAR_2100_S
from tests.harness.resp import Command, Reply

Normaliser = Callable[[Command, Reply], Reply]

# The kind of a number of milliseconds that depends on when the server was asked.
CLOCKED = "about "
CLOCK_SLACK_MS = 15_000
DAY_MS = 86_400_000
MASKED = Reply("", b"<any>")
STREAM_CLOCK_FIELDS = (b"idle", b"inactive", b"seen-time", b"active-time")
STREAM_LAYOUT_FIELDS = (b"radix-tree-keys", b"radix-tree-nodes")


def agree(expected: Reply, actual: Reply) -> bool:
    """Whether two normalised replies say the same."""
    if expected == actual:
        return True
    if expected.kind == actual.kind == CLOCKED:
        return abs(int(expected.text) - int(actual.text)) <= CLOCK_SLACK_MS
    return (
        expected.with_items(()) == actual.with_items(())
        and len(expected.items) == len(actual.items)
        and all(map(agree, expected.items, actual.items))
    )


def normalise(step: Step, reply: Reply) -> Reply:
    if step.client == LISTENER:
        return _frames(step, reply)
    normaliser = NORMALISERS.get(b" ".join(step.command[:2]).upper()) or NORMALISERS.get(step.name)
    return normaliser(step.command, reply) if normaliser else reply


def in_groups(items: tuple[Reply, ...], size: int) -> list[tuple[Reply, ...]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def _unordered(_: Command, reply: Reply) -> Reply:
    return reply.with_items(sorted(reply.items))


def _unordered_pairs(_: Command, reply: Reply) -> Reply:
    return reply.with_items(item for pair in sorted(in_groups(reply.items, 2)) for item in pair)


def _clocked(reply: Reply, unit_ms: int = 1) -> Reply:
    if reply.kind != ":" or reply.text.startswith(b"-"):
        return reply
    return Reply(CLOCKED, b"%d" % (int(reply.text) * unit_ms))


def _times(unit_ms: int) -> Normaliser:
    """Times to live and deadlines. A deadline that was given outright stays exact."""

    def normaliser(command: Command, reply: Reply) -> Reply:
        if reply.items:
            return reply.with_items(normaliser(command, item) for item in reply.items)
        if reply.kind == ":" and 0 <= int(reply.text) * unit_ms - YEAR_2100_S * 1000 < DAY_MS:
            return reply
        return _clocked(reply, unit_ms)

    return normaliser


def _map_fields(reply: Reply, change: Callable[[bytes, Reply], Reply]) -> Reply:
    """Changes each item of a map or flat array, given the text of the item before it."""
    names = (b"", *(item.text for item in reply.items))
    return reply.with_items(map(change, names, reply.items))


def _pending_entries(reply: Reply) -> Reply:
    """Each row ends with a time and a count of deliveries."""
    return reply.with_items(
        row.with_items((*row.items[:-2], _clocked(row.items[-2]), row.items[-1]))
        if len(row.items) >= 3 and row.items[-1].kind == ":"
        else row
        for row in reply.items
    )


def _stream_info(name: bytes, reply: Reply) -> Reply:
    if name in STREAM_CLOCK_FIELDS:
        return _clocked(reply)
    if name in STREAM_LAYOUT_FIELDS:
        return MASKED
    return _pending_entries(reply) if name == b"pending" else _map_fields(reply, _stream_info)


def _generated_id(_: Command, reply: Reply) -> Reply:
    parts = re.fullmatch(rb"(\d+)-0", reply.text)
    if parts and abs(int(parts[1]) - time.time() * 1000) < DAY_MS:
        return Reply(CLOCKED, parts[1])
    return reply


def _geo_search(command: Command, reply: Reply) -> Reply:
    is_sorted = {b"ASC", b"DESC"} & {word.upper() for word in command}
    return reply if is_sorted else _unordered(command, reply)


def _sort(command: Command, reply: Reply) -> Reply:
    """A set that is sorted BY a constant comes in any order, and LIMIT then picks any members."""
    pairs = pairwise(command)
    is_unsorted = any(word.upper() == b"BY" and b"*" not in pattern for word, pattern in pairs)
    if is_unsorted and re.search(rb"\bset\d", command[1]):
        return reply.with_items(MASKED for _ in reply.items)
    return reply


def _hello(_: Command, reply: Reply) -> Reply:
    return _map_fields(reply, lambda name, item: MASKED if name == b"id" else item)


def _function_list(command: Command, reply: Reply) -> Reply:
    def sort_functions(name: bytes, item: Reply) -> Reply:
        return _unordered(command, item) if name == b"functions" else item

    return reply.with_items(sorted(_map_fields(item, sort_functions) for item in reply.items))


def _frames(step: Step, reply: Reply) -> Reply:
    """Patterns match a message in any order, and a bare UNSUBSCRIBE leaves in any order."""
    leaves_all = step.name.endswith(b"UNSUBSCRIBE") and len(step.command) == 1

    def run_of(frame: Reply) -> object:
        event = frame.items[0].text if frame.items else b""
        if event == b"pmessage":
            return frame.items[2:]
        return event if leaves_all and event == step.name.lower() else object()

    runs = groupby(reply.items, run_of)
    return reply.with_items(frame for _, run in runs for frame in _sort_names(list(run)))


def _sort_names(frames: list[Reply]) -> Iterable[Reply]:
    if len(frames) == 1:
        return frames
    names = sorted(frame.items[1] for frame in frames)
    return (
        frame.with_items((frame.items[0], name, *frame.items[2:]))
        for frame, name in zip(frames, names, strict=True)
    )


def _by_command(table: dict[str, Normaliser]) -> dict[bytes, Normaliser]:
    return {name.encode(): entry for names, entry in table.items() for name in names.split(", ")}


NORMALISERS = _by_command(
    {
        "KEYS, SMEMBERS, SINTER, SUNION, SDIFF, HKEYS, HVALS": _unordered,
        "PUBSUB CHANNELS, PUBSUB SHARDCHANNELS": _unordered,
        "HGETALL": _unordered_pairs,
        "TTL, EXPIRETIME, HTTL, HEXPIRETIME": _times(unit_ms=1000),
        "PTTL, PEXPIRETIME, HPTTL, HPEXPIRETIME": _times(unit_ms=1),
        "GEOSEARCH, GEORADIUS, GEORADIUS_RO, GEORADIUSBYMEMBER, GEORADIUSBYMEMBER_RO": _geo_search,
        "SORT, SORT_RO": _sort,
        "XADD": _generated_id,
        "XINFO": lambda _, reply: _stream_info(b"", reply),
        "XPENDING": lambda _, reply: _pending_entries(reply),
        "HELLO": _hello,
        "FUNCTION LIST": _function_list,
    }
)

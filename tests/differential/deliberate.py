"""Where hotslot differs from its peers on purpose. Each entry is in docs/compatibility.md."""

from __future__ import annotations

from collections.abc import Callable

from tests.differential.step import Step
from tests.harness.resp import Reply

# Its arguments are the step, the oracle's reply and hotslot's.
Excuse = Callable[[Step, Reply, Reply], bool]

ENCODINGS = (
    {b"int", b"embstr", b"raw"},
    {b"listpack", b"quicklist"},
    {b"listpack", b"listpackex", b"intset", b"hashtable"},
    {b"listpack", b"skiplist"},
)
# Valkey lists its Lua engine as a module.
IDENTITY = (b"server", b"version", b"modules")


def _encoding_changes_at_other_sizes(step: Step, expected: Reply, actual: Reply) -> bool:
    names = {expected.text, actual.text}
    return step.name == b"OBJECT" and any(names <= encodings for encodings in ENCODINGS)


def _hello_names_redis(step: Step, expected: Reply, actual: Reply) -> bool:
    def rest(reply: Reply) -> dict[bytes, Reply]:
        fields = reply.as_dict().items()
        return {name: value for name, value in fields if name not in IDENTITY}

    is_greeting = step.name == b"HELLO" and expected.kind == actual.kind and not actual.is_error
    return is_greeting and rest(expected) == rest(actual)


def _msetex_stays_in_one_slot(step: Step, _: Reply, actual: Reply) -> bool:
    """Valkey 9.1 lets its keys span slots."""
    return step.name == b"MSETEX" and actual.text.startswith(b"CROSSSLOT")


def _errors_name_redis(_: Step, expected: Reply, actual: Reply) -> bool:
    return expected.is_error and expected.text.replace(b"Valkey", b"Redis") == actual.text


def _a_hash_may_be_named_fields(step: Step, _expected: Reply, _actual: Reply) -> bool:
    key = b"".join(step.command[1:2])
    return step.name in (b"HGETEX", b"HSETEX") and key.upper() == b"FIELDS"


DELIBERATE: list[Excuse] = [
    _a_hash_may_be_named_fields,
    _encoding_changes_at_other_sizes,
    _errors_name_redis,
    _hello_names_redis,
    _msetex_stays_in_one_slot,
]

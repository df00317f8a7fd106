"""Where hotslot differs from its peers on purpose. Each entry is in docs/compatibility.md."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise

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
SCORE = re.compile(rb"-?\d+(\.\d+)?(e[-+]\d+)?")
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


def _lset_keeps_to_the_list(step: Step, expected: Reply, actual: Reply) -> bool:
    """Valkey 9.1 cuts an index to 32 bits in a small list."""
    is_refused = step.name == b"LSET" and actual.text == b"ERR index out of range"
    return is_refused and not expected.is_error and abs(int(step.command[2])) >= 2**31


def _negative_offset_selects_nothing(step: Step, _: Reply, actual: Reply) -> bool:
    """Valkey 9.1 counts it from the end in a large sorted set."""
    options = pairwise(word.upper() for word in step.command)
    is_negative = any(word == b"LIMIT" and offset.startswith(b"-") for word, offset in options)
    return b"RANGE" in step.name and is_negative and actual in (Reply("*"), Reply(":", b"0"))


def _scores_have_one_spelling(step: Step, expected: Reply, actual: Reply) -> bool:
    """Valkey can print -0, and 17 digits where fewer read back as the same number."""

    def same(wanted: Reply, got: Reply) -> bool:
        if wanted.kind != got.kind or len(wanted.items) != len(got.items):
            return False
        if wanted.items or wanted == got:
            return all(map(same, wanted.items, got.items))
        if not SCORE.fullmatch(wanted.text) or not SCORE.fullmatch(got.text):
            return False
        is_long = step.name == b"ZSCAN" or len(wanted.text) >= 17
        return float(wanted.text) == float(got.text) and (is_long or float(got.text) == 0)

    return step.name.startswith((b"Z", b"BZ")) and same(expected, actual)


def _a_script_stays_in_its_slot(step: Step, _: Reply, actual: Reply) -> bool:
    """Valkey lets a script without a header use other slots of the node."""
    is_script = step.name in (b"EVAL", b"EVAL_RO")
    return is_script and b"Script attempted to access keys that do not hash" in actual.encode()


def _a_malformed_count_names_no_keys(step: Step, expected: Reply, actual: Reply) -> bool:
    """To route, Valkey reads a `numkeys` such as 2e-3 as 2. Both refuse the command."""
    is_malformed = any(re.match(rb"[ +]*\d+\D|[ +0]+\d", word) for word in step.command[1:3])
    return is_malformed and actual.is_error and expected.text.startswith(b"CROSSSLOT")


DELIBERATE: list[Excuse] = [
    _a_hash_may_be_named_fields,
    _a_malformed_count_names_no_keys,
    _a_script_stays_in_its_slot,
    _encoding_changes_at_other_sizes,
    _errors_name_redis,
    _hello_names_redis,
    _lset_keeps_to_the_list,
    _msetex_stays_in_one_slot,
    _negative_offset_selects_nothing,
    _scores_have_one_spelling,
]

"""A difference between two servers, and how it is shown."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tests.differential.normalise import agree
from tests.differential.step import LISTENER, Step, abbreviate
from tests.harness.resp import ITEMS_PER_COUNT, Reply

# The kind of the reply that stands for a closed, garbled or silent connection.
BROKEN = "broken: "
SHOWN_ITEMS = 12
COMMANDS_WITH_SUBCOMMANDS = b"CLIENT COMMAND FUNCTION OBJECT PUBSUB SCRIPT XGROUP XINFO".split()
COMMANDS_WITH_SCRIPTS = (b"EVAL", b"EVAL_RO")


@dataclass(frozen=True)
class Difference:
    """The replies to the last of `steps`."""

    steps: list[Step]
    expected: Reply
    actual: Reply

    @property
    def signature(self) -> tuple[bytes, ...]:
        """Equal for differences that probably have the same cause."""
        step = self.steps[-1]
        if step.client == LISTENER and step.name == b"PING" and len(self.steps) > 1:
            step = self.steps[-2]  # It only collects what the step before it caused.
        is_specific = step.name in (*COMMANDS_WITH_SUBCOMMANDS, *COMMANDS_WITH_SCRIPTS)
        command = b" ".join(step.command[: 2 if is_specific else 1]).upper()
        if self.actual.kind == BROKEN:
            return (command,)
        return (command, _shape(self.expected), _shape(self.actual))

    def describe(self) -> str:
        lines = [step.summary() for step in self.steps]
        lines += [f"  expected {_show(self.expected)}", f"  actual   {_show(self.actual)}"]
        expected, actual, path = self.expected, self.actual, ""
        while (at := _first_mismatch(expected, actual)) is not None:
            expected, actual, path = expected.items[at], actual.items[at], f"{path}[{at}]"
        if path:
            lines.append(f"  at {path}: expected {_show(expected)}, actual {_show(actual)}")
        return "\n".join(lines)


def _shape(reply: Reply) -> bytes:
    if reply.is_error:
        return re.sub(rb"'.*'|\d+", b"", reply.text)[:60]
    return reply.kind.encode()


def _first_mismatch(expected: Reply, actual: Reply) -> int | None:
    matches = map(agree, expected.items, actual.items)
    return next((at for at, is_match in enumerate(matches) if not is_match), None)


def _show(reply: Reply) -> str:
    if reply.kind == BROKEN:
        return BROKEN + reply.text.decode()
    if reply.is_null:
        return reply.encode().decode().strip()
    if reply.kind not in ITEMS_PER_COUNT:
        return reply.kind + (repr(reply.text)[1:] if reply.is_error else abbreviate(reply.text))
    shown = [_show(item) for item in reply.items[:SHOWN_ITEMS]]
    if len(reply.items) > SHOWN_ITEMS:
        shown.append(f"... ({len(reply.items)} items)")
    return f"{reply.kind}[{', '.join(shown)}]"

"""A family of commands, and how its grammar becomes a sequence."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from tests.differential.grammar import COMMAND_BREAK, Node, Rules, compile_lines
from tests.differential.step import Step
from tests.differential.values import COMMON_RULES, Draw

# No junk word is a number, so that mangling cannot turn one into a timeout or a size.
JUNK_WORDS = (b"junk", b"", b"NX", b"COUNT", b"WITHSCORES")
MANGLED_SHARE = 0.08


@dataclass(frozen=True)
class Family:
    """`opening`, `commands` and `after_each` are written in the notation of `grammar`."""

    commands: str
    rules: Rules = field(default_factory=dict)
    opening: str = "fill ; fill ; fill ; fill"
    after_each: str = "()"
    # Commands that clear what a sequence leaves behind outside the keyspace.
    reset: tuple[tuple[str, ...], ...] = ()
    oracle: str = "valkey"

    @cached_property
    def _nodes(self) -> list[Node]:
        parts = (self.opening, self.commands, self.after_each)
        return [compile_lines(part, {**COMMON_RULES, **self.rules}) for part in parts]

    def sequence(self, draw: Draw) -> list[Step]:
        opening, commands, after_each = self._nodes
        steps = _split(opening(draw)) + _split(after_each(draw))
        for _ in range(draw.randint(20, 60)):
            words = commands(draw)
            drawn = _split(words)
            if COMMAND_BREAK not in words and draw.chance(MANGLED_SHARE):
                drawn = [_mangle(drawn[0], draw)]
            steps += drawn + _split(after_each(draw))
        return steps


def _split(words: list[bytes]) -> list[Step]:
    runs = groupby(words, COMMAND_BREAK.__eq__)
    return [Step.from_words(list(run)) for is_break, run in runs if not is_break]


def _mangle(step: Step, draw: Draw) -> Step:
    """Cuts the command short, or drops, adds, replaces or repeats arguments."""
    at = draw.randint(1, len(step.command))
    head, tail = step.command[:at], step.command[at:]
    junk = draw.choice(JUNK_WORDS)
    endings = ((), tail[1:], (junk, *tail), (junk, *tail[1:]), (*tail, junk), tail + tail)
    return step._replace(command=head + draw.choice(endings))

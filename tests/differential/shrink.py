"""Cuts a failing sequence down to the steps that matter."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from tests.differential.difference import Difference
from tests.differential.step import Step

BUDGET_S = 10
# Arguments come singly, in pairs or in triples.
ARGUMENT_GROUP = 6


def shrink(
    difference: Difference, reproduce: Callable[[list[Step]], Difference | None]
) -> Difference:
    """`reproduce` plays the steps, and returns the same kind of difference if they show it."""
    deadline = time.monotonic() + BUDGET_S
    while True:
        for candidate in _smaller(difference.steps):
            if time.monotonic() > deadline:
                return difference
            smaller = reproduce(candidate)
            if smaller and _size(smaller.steps) < _size(difference.steps):
                difference = smaller
                break
        else:
            return difference


def _size(steps: list[Step]) -> int:
    return sum(len(step.command) for step in steps)


def _smaller(steps: list[Step]) -> Iterator[list[Step]]:
    """Sequences that lack a run of steps or the tail of a long command, the boldest cuts first."""
    last = len(steps) - 1
    for length in _halvings(last):
        for at in range(0, last, length):
            yield steps[:at] + steps[min(at + length, last) :]
    for at, step in enumerate(steps):
        for groups in _halvings(len(step.command) // ARGUMENT_GROUP - 1):
            shorter = step._replace(command=step.command[: -groups * ARGUMENT_GROUP])
            yield [*steps[:at], shorter, *steps[at + 1 :]]


def _halvings(length: int) -> Iterator[int]:
    while length > 0:
        yield length
        length //= 2

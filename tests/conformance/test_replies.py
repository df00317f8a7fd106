"""Sequences on which other Redis-compatible servers went wrong, with the bytes that are right.

In replies.json, a `null` reply is not compared, and SLEEP lets that many milliseconds pass.
"""

import json
import time
from itertools import groupby
from pathlib import Path

import pytest

from tests.harness.servers import PORT_KINDS

CASES = json.loads(Path(__file__).with_name("replies.json").read_text())


def play(connection, commands):
    """Pipelines all commands between two pauses, and yields each reply's bytes as text."""
    for is_pause, run in groupby(commands, lambda command: command[0] == "SLEEP"):
        if is_pause:
            yield from (time.sleep(int(pause_ms) / 1000) for _, pause_ms in run)
        else:
            encoded = ([word.encode() for word in command] for command in run)
            yield from (reply.encode().decode() for reply in connection.pipeline(encoded))


@pytest.mark.parametrize("port_kind", PORT_KINDS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_replies(connection, case):
    replies = list(play(connection, case["commands"]))

    for command, expected, actual in zip(case["commands"], case["replies"], replies, strict=True):
        if expected is not None:
            assert actual == expected, command

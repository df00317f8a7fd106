"""Plays steps on one server."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby

from tests.differential.normalise import normalise
from tests.differential.probes import PROBES, content_step
from tests.differential.step import LISTENER, Step
from tests.harness.resp import Connection, Reply

DATABASES = (b"0", b"1", b"15")
INSPECTOR = "inspector"
END_OF_FRAMES = b"end-of-frames"


class Session(ExitStack):
    """The connections of one sequence, each opened on first use."""

    def __init__(self, port: int, protocol: int, spare: Connection) -> None:
        super().__init__()
        self._port = port
        self._protocol = protocol
        self._spare = spare
        self._connections: dict[str, Connection] = {}

    def connection(self, client: str) -> Connection:
        if client not in self._connections:
            connection = Connection(self._port, self._protocol, timeout_s=10)
            self._connections[client] = self.enter_context(connection)
        return self._connections[client]

    def play(self, steps: Iterable[Step], alone: Container[bytes] = ()) -> Iterator[Reply]:
        """Yields a normalised reply for each step. It pipelines all but the commands in `alone`."""
        runs = groupby(steps, lambda s: (s.client, s.name in PROBES, s.name in alone and object()))
        for (client, is_probe, _), group in runs:
            connection, run = self.connection(client), list(group)
            if client == LISTENER:
                yield from (normalise(step, _frames(connection, step)) for step in run)
            elif is_probe:
                yield from (PROBES[s.name](connection, self._spare, s.command) for s in run)
            else:
                yield from map(normalise, run, connection.pipeline(step.command for step in run))

    def hang_up(self) -> None:
        """Ends subscriptions and tracking now, so that the next sequence cannot meet them."""
        if LISTENER in self._connections:
            _frames(self._connections[LISTENER], Step((b"RESET",)))

    def inspection(self) -> list[Step]:
        """Steps that read all the data that this server holds."""
        connection = self.connection(INSPECTOR)
        steps: list[Step] = []
        for database in reversed(DATABASES):
            if connection.call("SELECT", database).is_error:
                continue  # Redis has one database in cluster mode.
            steps += [Step((b"SELECT", database)), Step((b"KEYS", b"*"))]
            for key in sorted(key.text for key in connection.call("KEYS", "*").items):
                steps += _inspect_key(connection, key)
        return [step._replace(client=INSPECTOR) for step in steps]


def _inspect_key(connection: Connection, key: bytes) -> list[Step]:
    key_type = connection.call("TYPE", key)
    steps = [content_step(key, key_type), Step((b"PEXPIRETIME", key))]
    if key_type.text == b"hash":
        fields = sorted(field.text for field in connection.call("HKEYS", key).items)
        steps.append(Step((b"HPEXPIRETIME", key, b"FIELDS", b"%d" % len(fields), *fields)))
    return steps


def _frames(connection: Connection, step: Step) -> Reply:
    """All that has come since the last step, up to the answers to PINGs sent after this one."""
    frames = []
    # Valkey sends broadcast invalidations after the whole pipeline, so it takes a second round.
    for commands in ([step.command], []):
        connection.send(*commands, (b"PING", END_OF_FRAMES))
        while END_OF_FRAMES not in (frame := connection.read()).encode():
            frames.append(frame)
    return Reply("*", b"", tuple(frames))

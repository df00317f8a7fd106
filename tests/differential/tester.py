"""Plays a family's sequences on an oracle and on a subject, and finds where they differ."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from tests.differential.deliberate import DELIBERATE
from tests.differential.difference import BROKEN, Difference
from tests.differential.family import Family
from tests.differential.normalise import agree
from tests.differential.session import INSPECTOR, Session
from tests.differential.shrink import shrink
from tests.differential.step import Step
from tests.differential.values import Draw
from tests.harness.resp import Connection, Reply
from tests.harness.servers import PortKind, Server

SPARE_DATABASE = "9"
SHOWN_LOG_LINES = 6
# These change what later commands see, though they have no `write` flag.
INDIRECT_WRITES = {b"EXEC", b"EVAL", b"EVALSHA", b"FCALL", b"FUNCTION", b"SELECT"}


@dataclass
class Tally:
    """What a run has seen, over all its families, protocols and ports."""

    commands: int = 0
    # The subject does not know these, so sequences go on without them.
    missing: set[bytes] = field(default_factory=set)
    signatures: set[tuple[bytes, ...]] = field(default_factory=set)
    unrepeatable: list[Difference] = field(default_factory=list)


@dataclass
class Tester:
    family: Family
    oracle: Server
    subject: Server
    port_kind: PortKind
    protocol: int
    tally: Tally

    def explore(self, seed: str, sequences: int) -> Iterator[Difference]:
        """Yields, shrunk, each difference of a kind that the tally has not seen."""
        for number in range(sequences):
            steps = self._generate(f"{seed}/{number}")
            self.tally.commands += len(steps)
            for difference in self.compare(steps):
                if difference.signature not in self.tally.signatures:
                    yield from self._confirm(difference)

    def compare(self, steps: list[Step]) -> list[Difference]:
        """The differences in the replies and the final data, until the data may have diverged."""
        played, expected = self._play_on_oracle(self._supported(steps))
        for at, reply in enumerate(expected):
            if _has_jammed(reply):
                self.oracle.restart()
                return self.compare(played[:at])
        actual = self._play_on_subject(played)
        differences = []
        for at, (step, wanted, got) in enumerate(zip(played, expected, actual, strict=False)):
            if agree(wanted, got):
                continue
            if _is_unknown(step, got) and not _is_unknown(step, wanted):
                self.tally.missing.add(step.name)
                return self.compare(steps)
            if not any(is_excuse(step, wanted, got) for is_excuse in DELIBERATE):
                differences.append(Difference(played[: at + 1], wanted, got))
            if not self._leaves_data_equal(step, wanted, got):
                break
        return differences

    def _confirm(self, difference: Difference) -> Iterator[Difference]:
        def reproduce(steps: list[Step]) -> Difference | None:
            found = self.compare(steps)
            return next((d for d in found if d.signature == difference.signature), None)

        # A stalled machine can put more time between the two servers than a TTL's slack allows.
        if difference.actual.kind != BROKEN and not reproduce(difference.steps):
            self.tally.unrepeatable.append(difference)
            return
        shrunk = shrink(difference, reproduce)
        self.tally.signatures.add(difference.signature)
        yield shrunk

    def _generate(self, seed: str) -> list[Step]:
        draw = Draw(seed)
        draw.begin(self.port_kind == "cluster", self._dump_on_oracle)
        return self._supported(self.family.sequence(draw))

    def _supported(self, steps: list[Step]) -> list[Step]:
        return [step for step in steps if step.name not in self.tally.missing]

    def _play_on_oracle(self, steps: list[Step]) -> tuple[list[Step], list[Reply]]:
        """Returns the steps followed by those that read the final data, and all their replies."""
        replies: list[Reply] = []
        try:
            with self._session(self.oracle) as session:
                replies.extend(session.play(steps, self._blocking))
                inspection = self._supported(session.inspection())
                replies.extend(session.play(inspection))
        except OSError as error:
            played = "\n".join(step.summary() for step in steps[: len(replies) + 1])
            raise RuntimeError(f"the oracle broke down on\n{played}") from error
        return [*steps, *inspection], replies

    def _play_on_subject(self, steps: list[Step], one_by_one: bool = False) -> list[Reply]:
        """If the subject breaks down, it is restarted, and the last reply says why."""
        alone = {step.name for step in steps} if one_by_one else self._blocking
        replies: list[Reply] = []
        try:
            with self._session(self.subject) as session:
                replies.extend(session.play(steps, alone))
        except OSError as error:
            log = self.subject.log().splitlines()[-SHOWN_LOG_LINES:]
            self.subject.restart()
            broken = Reply(BROKEN, "\n    ".join([str(error), *log]).encode())
            # A crash takes the replies of a whole pipeline with it, so find the step without one.
            if not one_by_one:
                replies = self._play_on_subject(steps, one_by_one=True)
            if not replies or replies[-1].kind != BROKEN:
                replies = [*replies[: len(steps) - 1], broken]
        return replies

    def _leaves_data_equal(self, step: Step, expected: Reply, actual: Reply) -> bool:
        if step.client == INSPECTOR or actual.kind == BROKEN:
            return False
        may_write = step.name in self._flagged(b"write") | INDIRECT_WRITES
        return not may_write or (expected.is_error and actual.is_error)

    @contextmanager
    def _session(self, server: Server) -> Iterator[Session]:
        with self._spare() as spare, Session(server.port, self.protocol, spare) as session:
            for command in (("FLUSHALL",), *self.family.reset):
                session.connection(INSPECTOR).call(*command)
            yield session
            session.hang_up()

    def _spare(self) -> Connection:
        spare = Connection(self.oracle.port)
        spare.call("SELECT", SPARE_DATABASE)
        return spare

    def _dump_on_oracle(self, command: list[bytes]) -> bytes:
        """The payload of the value that this command makes."""
        with self._spare() as spare:
            spare.call("DEL", command[1])
            spare.require(*command)
            return spare.require("DUMP", command[1]).text

    @cached_property
    def _oracle_flags(self) -> dict[bytes, set[bytes]]:
        with Connection(self.oracle.port) as connection:
            entries = [entry.items for entry in connection.require("COMMAND").items]
        return {entry[0].text.upper(): {flag.text for flag in entry[2].items} for entry in entries}

    @cached_property
    def _blocking(self) -> set[bytes]:
        """Valkey 9.1 can stall on commands that are pipelined behind one of these."""
        return self._flagged(b"blocking")

    def _flagged(self, flag: bytes) -> set[bytes]:
        return {name for name, flags in self._oracle_flags.items() if flag in flags}


def _has_jammed(reply: Reply) -> bool:
    """Once a script's command has spanned slots, Valkey 9.1.0 refuses every later one."""
    return b"Attempted to access a non local key" in reply.encode()


def _is_unknown(step: Step, reply: Reply) -> bool:
    return b"ERR UNKNOWN COMMAND '%b'" % step.name in reply.encode().upper()

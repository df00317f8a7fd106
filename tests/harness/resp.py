"""A RESP client that keeps type bytes, so that replies can be compared exactly."""

from __future__ import annotations

import socket
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

Command = Sequence[bytes]

# A server may stop reading while its replies are unread, so a burst must fit the socket's buffers.
BURST_BYTES = 32 * 1024

LINE_KINDS = frozenset("+-:_#,(")
BLOB_KINDS = frozenset("$=!")
ITEMS_PER_COUNT = {"*": 1, "~": 1, ">": 1, "%": 2}


class Reply(NamedTuple):
    """One frame. A map's keys and values alternate in `items`."""

    kind: str
    text: bytes = b""
    items: tuple[Reply, ...] = ()
    is_null: bool = False

    @property
    def is_error(self) -> bool:
        return self.kind in ("-", "!")

    def with_items(self, items: Iterable[Reply]) -> Reply:
        return self._replace(items=tuple(items))

    def encode(self) -> bytes:
        """The frame as it was on the wire."""
        kind = self.kind.encode()
        if self.is_null and self.kind != "_":
            return kind + b"-1\r\n"
        if self.kind in BLOB_KINDS:
            return b"%b%d\r\n%b\r\n" % (kind, len(self.text), self.text)
        if self.kind in ITEMS_PER_COUNT:
            count = len(self.items) // ITEMS_PER_COUNT[self.kind]
            return b"%b%d\r\n%b" % (kind, count, b"".join(map(Reply.encode, self.items)))
        return kind + self.text + b"\r\n"

    def as_dict(self) -> dict[bytes, Reply]:
        """A map, or the flat array that stands for one in RESP2."""
        pairs = zip(self.items[::2], self.items[1::2], strict=True)
        return {name.text: value for name, value in pairs}


def encode_command(command: Command) -> bytes:
    arguments = b"".join([b"$%d\r\n%b\r\n" % (len(argument), argument) for argument in command])
    return b"*%d\r\n%b" % (len(command), arguments)


class Connection:
    """A connection to a loopback port. A closed, silent or garbled one raises `OSError`."""

    def __init__(self, port: int, protocol: int = 2, timeout_s: float = 20) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = self._socket.makefile("rb")
        if protocol != 2:
            self.require("HELLO", str(protocol))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._socket.close()

    def send(self, *commands: Command) -> None:
        self._socket.sendall(b"".join(map(encode_command, commands)))

    def call(self, *command: bytes | str) -> Reply:
        self.send([word.encode() if isinstance(word, str) else word for word in command])
        return self.read()

    def require(self, *command: bytes | str) -> Reply:
        """Like `call`, for a command that has to succeed."""
        reply = self.call(*command)
        if reply.is_error:
            raise ConnectionError(f"{command[0]!r} failed: {reply.text!r}")
        return reply

    def pipeline(self, commands: Iterable[Command]) -> Iterator[Reply]:
        """Yields one reply for each command, with few round trips."""
        burst: list[bytes] = []
        burst_bytes = 0
        for request in map(encode_command, commands):
            if burst_bytes + len(request) > BURST_BYTES:
                yield from self._exchange(burst)
                burst, burst_bytes = [], 0
            burst.append(request)
            burst_bytes += len(request)
        yield from self._exchange(burst)

    def _exchange(self, requests: list[bytes]) -> Iterator[Reply]:
        self._socket.sendall(b"".join(requests))
        return (self.read() for _ in requests)

    def read(self) -> Reply:
        line = self._reader.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError(f"garbled reply {line!r}" if line else "connection closed")
        kind, rest = chr(line[0]), line[1:-2]
        if kind in LINE_KINDS:
            return Reply(kind, rest, (), kind == "_")
        if kind in "$*" and rest == b"-1":
            return Reply(kind, b"", (), True)
        if kind in BLOB_KINDS and rest.isdigit():
            blob = self._reader.read(int(rest) + 2)
            if blob.endswith(b"\r\n"):
                return Reply(kind, blob[:-2])
        elif kind in ITEMS_PER_COUNT and rest.isdigit():
            count = int(rest) * ITEMS_PER_COUNT[kind]
            return Reply(kind, b"", tuple([self.read() for _ in range(count)]))
        raise ConnectionError(f"garbled reply {line!r}")

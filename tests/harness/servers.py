"""hotslot, Valkey and Redis as child processes on loopback."""

from __future__ import annotations

import os
import random
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from tests.harness.resp import Connection

PortKind = Literal["plain", "cluster"]
PORT_KINDS: tuple[PortKind, ...] = ("plain", "cluster")
PORT_OFFSETS = {"plain": 0, "cluster": 1000, "grpc": 2000, "http": 3000}
SLOTS = 16384


def wait_until(condition: Callable[[], object], what: str, timeout_s: float = 60) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(0.02)


class Server:
    """A child process whose nodes serve clients on `ports`. It runs inside a `with` block."""

    def __init__(
        self, argv: Sequence[str | Path], ports: Sequence[int], is_ready: Callable[[int], bool]
    ) -> None:
        self._argv = argv
        self._is_ready = is_ready
        self.ports = ports
        self.port = ports[0]

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            self._log_path = folder / "log"
            with self._log_path.open("wb") as log:
                self._process = subprocess.Popen(
                    self._argv,
                    cwd=folder,
                    env=os.environ | {"LC_ALL": "C"},  # The peers' SORT ALPHA follows the locale.
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            cleanup.callback(self._stop)
            wait_until(self._has_started, f"{self._argv[0]} to start")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()

    def log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def _has_started(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"{self._argv[0]} ended at start-up:\n{self.log()}")
        with suppress(OSError):
            return all(map(self._is_ready, self.ports))
        return False

    def _stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


@dataclass(frozen=True)
class Launcher:
    """Knows where the programs are, and makes servers of them on free ports."""

    hotslot: Path
    valkey: Path
    redis: Path
    first_port: int

    @staticmethod
    def declare_options(add_option: Callable[..., object]) -> None:
        """Declares the options that `from_options` reads, to argparse or to pytest."""
        for name, default in [
            ("hotslot", "target/debug/hotslot"),
            ("valkey", "target/ci/valkey/bin/valkey-server"),
            ("redis", "target/ci/redis/bin/redis-server"),
        ]:
            add_option(f"--{name}", type=Path, default=Path(default), help=f"default: {default}")
        add_option("--first-port", type=int, default=27000, help="the first of 4,000 ports to use")

    @classmethod
    def from_options(cls, options: Any) -> Launcher:
        paths = (options.hotslot, options.valkey, options.redis)
        hotslot, valkey, redis = (path.absolute() for path in paths)
        return cls(hotslot, valkey, redis, options.first_port)

    def node(self, port_kind: PortKind, *flags: str, threads: int = 2, port: int = 0) -> Server:
        """A one-node hotslot cluster."""
        port = port or self._free_port(nodes=1)
        argv = [str(self.hotslot), "serve", "--port", str(port), "--threads", str(threads), *flags]
        is_ready = _owns_every_slot if port_kind == "cluster" else _answers
        return Server(argv, [port + PORT_OFFSETS[port_kind]], is_ready)

    def cluster(self, primaries: int = 3, port: int = 0) -> Server:
        """A hotslot cluster, seen through its cluster ports."""
        port = port or self._free_port(primaries)
        argv = [str(self.hotslot), "local", "--primaries", str(primaries), "--port", str(port)]
        first = port + PORT_OFFSETS["cluster"]
        return Server(argv, range(first, first + primaries), _owns_every_slot)

    def peer(self, name: str, port_kind: PortKind, *flags: str) -> Server:
        """Valkey or Redis: standalone, or as a cluster of one node."""
        port = self._free_port(nodes=1)
        argv = [str(self.valkey if name == "valkey" else self.redis), "--port", str(port)]
        # Blocked clients time out on the server's tick, so a quick one keeps the tests quick.
        argv += ["--bind", "127.0.0.1", "--save", "", "--hz", "200", *flags]
        if port_kind == "plain":
            return Server(argv, [port], _answers)
        argv += ["--cluster-enabled", "yes", "--cluster-port", str(port + PORT_OFFSETS["grpc"])]
        argv += ["--cluster-databases", "16"] if name == "valkey" else []
        return Server(argv, [port], _claims_every_slot)

    def _free_port(self, nodes: int) -> int:
        """Picks at random, so that runs side by side do not race for the same ports."""
        candidates = range(self.first_port, self.first_port + 1000 - nodes)
        for port in random.SystemRandom().sample(candidates, 100):
            bases = (port + offset for offset in PORT_OFFSETS.values())
            if all(_is_free(base + node) for base in bases for node in range(nodes)):
                return port
        raise RuntimeError(f"no free ports from {self.first_port} on")


def _is_free(port: int) -> bool:
    with socket.socket() as probe, suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


def _answers(port: int) -> bool:
    with Connection(port) as connection:
        return not connection.call("GET", "probe").is_error


def _owns_every_slot(port: int) -> bool:
    with Connection(port) as connection:
        return b"cluster_state:ok" in connection.call("CLUSTER", "INFO").text


def _claims_every_slot(port: int) -> bool:
    with Connection(port) as connection:
        connection.call("CLUSTER", "ADDSLOTSRANGE", "0", str(SLOTS - 1))
    return _owns_every_slot(port)

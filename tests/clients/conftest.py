import subprocess

import pytest

from tests.harness.resp import Connection


@pytest.fixture(scope="session")
def shared_cluster(launcher):
    with launcher.cluster(primaries=3) as server:
        yield server


@pytest.fixture
def cluster(shared_cluster):
    """The cluster ports of three empty primaries."""
    for port in shared_cluster.ports:
        with Connection(port) as connection:
            connection.require("FLUSHALL")
    return shared_cluster


@pytest.fixture
def keys_per_node(cluster):
    """Counts each node's keys without the client under test."""

    def count(port):
        with Connection(port) as connection:
            return int(connection.require("DBSIZE").text)

    return lambda: [count(port) for port in cluster.ports]


@pytest.fixture
def run_tool(launcher):
    """Runs a program that comes with Redis, which must succeed, and returns all that it printed."""

    def run(name, *arguments, stdin=b""):
        argv = [launcher.redis.with_name(name), *map(str, arguments)]
        done = subprocess.run(argv, input=stdin, capture_output=True, timeout=120, check=False)
        output = (done.stdout + done.stderr).decode()
        assert done.returncode == 0, output
        return output

    return run

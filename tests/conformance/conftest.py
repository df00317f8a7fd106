import pytest

from tests.harness.resp import Connection


@pytest.fixture(scope="session")
def servers(launcher):
    flags = ("--maxmemory-policy", "noeviction")
    with launcher.node("plain", *flags) as plain, launcher.node("cluster", *flags) as cluster:
        yield {"plain": plain, "cluster": cluster}


@pytest.fixture
def connection(servers, port_kind):
    """A new connection to an empty node, on the port that the test's `port_kind` names."""
    with Connection(servers[port_kind].port) as connection:
        connection.require("FLUSHALL")
        yield connection

"""Options and servers that all suites share."""

from pathlib import Path

import pytest

from tests.harness.resp import Connection
from tests.harness.servers import Launcher


def pytest_addoption(parser):
    Launcher.declare_options(parser.addoption)
    parser.addoption("--cts", type=Path, help="the cts.json of Tair's resp-compatibility")


@pytest.fixture(scope="session")
def launcher(pytestconfig):
    return Launcher.from_options(pytestconfig.option)


@pytest.fixture(scope="session")
def shared_node(launcher):
    with launcher.node("plain", threads=2) as server:
        yield server


@pytest.fixture
def node(shared_node):
    """The plain port of an empty node with two threads and default settings."""
    with Connection(shared_node.port) as connection:
        connection.require("FLUSHALL")
    return shared_node

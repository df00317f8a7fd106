"""Options and servers that all suites share."""

from pathlib import Path

import pytest

from tests.harness.servers import Launcher


def pytest_addoption(parser):
    Launcher.declare_options(parser.addoption)
    parser.addoption("--cts", type=Path, help="the cts.json of Tair's resp-compatibility")


@pytest.fixture(scope="session")
def launcher(pytestconfig):
    return Launcher.from_options(pytestconfig.option)

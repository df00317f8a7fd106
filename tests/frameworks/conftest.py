import pytest


@pytest.fixture
def url(node):
    return f"redis://127.0.0.1:{node.port}"

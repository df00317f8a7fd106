"""The cases of github.com/tair-opensource/resp-compatibility, from the file that `--cts` names."""

import codecs
import json
import re
from contextlib import suppress

import pytest

TAG_OF_PORT = {"plain": "standalone", "cluster": "cluster"}


def pytest_generate_tests(metafunc):
    path = metafunc.config.option.cts
    cases = json.loads(path.read_text()) if path else []
    runs = [
        pytest.param(port_kind, case, id=f"{port_kind}-{case['name']}")
        for port_kind, tag in TAG_OF_PORT.items()
        for case in cases
        if case.get("tags", tag) == tag and not case.get("skipped")
    ]
    metafunc.parametrize(("port_kind", "case"), runs)


def split(line, is_binary):
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^ ]+)', line)]
    if is_binary:
        return [codecs.decode(word, "unicode_escape").encode("latin-1") for word in words]
    return words


def as_json(reply):
    assert not reply.is_error, reply.text
    if reply.is_null:
        return None
    if reply.kind == "*":
        return [as_json(item) for item in reply.items]
    return int(reply.text) if reply.kind == ":" else reply.text.decode(errors="replace")


def sort_deeply(value):
    return sorted(map(sort_deeply, value), key=repr) if isinstance(value, list) else value


def with_floats(value, convert):
    if isinstance(value, list):
        return [with_floats(item, convert) for item in value]
    with suppress(TypeError, ValueError):
        return convert(float(value))
    return value


def test_cts(connection, case):
    # A few cases list more results than commands.
    for line, expected in zip(case["command"], case["result"], strict=False):
        actual = as_json(connection.call(*split(line, case.get("command_binary"))))
        if case.get("sort_result"):
            actual, expected = sort_deeply(actual), sort_deeply(expected)
        if case.get("float_result"):
            actual = with_floats(actual, float)
            expected = with_floats(expected, lambda number: pytest.approx(number, abs=0.01))
        assert actual == expected, line

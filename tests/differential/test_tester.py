"""The tester itself: it finds what was planted, and nothing between equal servers."""

import pytest

from tests.differential import tester
from tests.differential.families import FAMILIES
from tests.differential.step import Step


def swap(first, second):
    """Flags that make Valkey run each of two commands when asked for the other."""
    renames = [(first, "spare"), (second, first), ("spare", second)]
    return [word for rename in renames for word in ("--rename-command", *rename)]


def make_tester(family, oracle, subject):
    return tester.Tester(FAMILIES[family], oracle, subject, "plain", 3, tester.Tally())


@pytest.fixture(scope="module")
def oracle(launcher):
    with launcher.peer("valkey", "plain") as server:
        yield server


@pytest.mark.parametrize(
    ("family", "first", "second"),
    [
        ("lists", "LPOP", "RPOP"),
        ("sets", "SPOP", "SRANDMEMBER"),
        ("keys", "TTL", "PTTL"),
        ("scans", "HSCAN", "ZSCAN"),
    ],
)
def test_finds_and_shrinks_a_planted_difference(launcher, oracle, family, first, second):
    with launcher.peer("valkey", "plain", *swap(first, second)) as subject:
        checker = make_tester(family, oracle, subject)
        found = checker.explore("planted", sequences=50)
        difference = next(d for d in found if not d.expected.is_error)

        assert len(difference.steps) <= 5
        assert {first.encode(), second.encode()} & {step.name for step in difference.steps}
        saved = [Step.parse(step.line()) for step in difference.steps]
        assert difference.signature in [again.signature for again in checker.compare(saved)]


def test_finds_a_difference_that_only_the_final_data_shows(launcher, oracle):
    with launcher.peer("valkey", "plain", *swap("LPUSH", "RPUSH")) as subject:
        [difference] = make_tester("lists", oracle, subject).compare([Step.parse("RPUSH k a b")])

    assert difference.steps[-1].command == (b"LRANGE", b"k", b"0", b"-1")


def test_reports_a_crash_and_carries_on(launcher, oracle):
    with launcher.peer("valkey", "plain", *swap("ECHO", "SHUTDOWN")) as subject:
        checker = make_tester("connections", oracle, subject)
        [difference] = checker.compare([Step.parse("PING"), Step.parse("ECHO NOSAVE")])

        assert difference.steps[-1].name == b"ECHO"
        assert "connection closed" in difference.describe()
        assert checker.compare([Step.parse("PING")]) == []


def test_notes_a_missing_command_and_goes_on_without_it(launcher, oracle):
    with launcher.peer("valkey", "plain", "--rename-command", "LPOP", "") as subject:
        checker = make_tester("lists", oracle, subject)

        assert list(checker.explore("missing", sequences=5)) == []
        assert checker.tally.missing == {b"LPOP"}


def test_equal_servers_show_no_difference(launcher, oracle):
    with launcher.peer("valkey", "plain") as subject:
        for family in FAMILIES:
            found = make_tester(family, oracle, subject).explore(family, sequences=5)
            assert [difference.describe() for difference in found] == []


def test_any_bytes_survive_the_text_form():
    step = Step((b"@SET", b"", bytes(range(256)), b'a "b" \\x41', b"\\"), client="other")
    assert Step.parse(step.line()) == step

"""Runs redis-py's tests, counts the outcomes, and fails on those that expected.toml lacks."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tomllib
from collections import Counter
from contextlib import nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

from tests.harness.servers import PORT_OFFSETS, Launcher

EXPECTED = tomllib.loads(Path(__file__).with_name("expected.toml").read_text())
# Some tests name these ports themselves, and use the node in the cluster's run too.
NODE_PORT = 6379
CLUSTER_PORT = 16379
PRIMARIES = 3
TEST_TIMEOUT_S = 30
# The others test the client alone, or need Redis Enterprise.
FOLDERS = ("tests", "tests/test_asyncio")
MARKERS = {"node": "not onlycluster", "cluster": "not onlynoncluster"}


def run_pytest(source: Path, mode: str, port: int, keywords: str) -> Path:
    """Returns the report. The full output is beside it."""
    report = source.with_name(f"{mode}.xml")
    report.unlink(missing_ok=True)
    files = [
        str(path.relative_to(source))
        for folder in FOLDERS
        for path in sorted(source.glob(f"{folder}/test_*.py"))
        if not any(fnmatchcase(path.name, pattern) for pattern in EXPECTED["files_not_run"])
    ]
    argv = [sys.executable, "-m", "pytest", *files, "--quiet", "--tb=native", "-k", keywords]
    argv += ["-m", f"{MARKERS[mode]} and not redismod and not ssl and not cp_integration"]
    argv += [f"--redis-url=redis://127.0.0.1:{port}/0", f"--redis-cluster-nodes={PRIMARIES}"]
    argv += [f"--timeout={TEST_TIMEOUT_S}", f"--junit-xml={report}"]
    with report.with_suffix(".log").open("wb") as log:
        done = subprocess.run(argv, cwd=source, stdout=log, stderr=log, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(f"pytest did not run to its end: see {report.with_suffix('.log')}")
    return report


def reason_for(mode: str, test: str) -> str | None:
    test = test.removeprefix("test_asyncio.")
    for entry in EXPECTED["failures"]:
        if entry.get("only", mode) == mode and any(fnmatchcase(test, t) for t in entry["tests"]):
            return str(entry["reason"])
    return None


def summarise(mode: str, report: Path) -> bool:
    """Prints the counts, and returns whether every failure is explained."""
    outcomes: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        test = f"{case.get('classname')}.{case.get('name')}".removeprefix("tests.")
        faults = case.findall("failure") + case.findall("error")
        if not faults:
            outcomes["skipped" if case.findall("skipped") else "passed"] += 1
        elif reason := reason_for(mode, test):
            reasons[reason] += 1
        else:
            outcomes["failed"] += 1
            message = faults[0].get("message", "").partition("\n")[0]
            print(f"FAILED {test}: {message[:200]}")
    for reason, count in reasons.most_common():
        print(f"{count:5} expected: {reason}")
    print(
        f"{mode}: {outcomes['passed']} passed, {outcomes['failed']} failed, "
        f"{reasons.total()} failed as expected, {outcomes['skipped']} skipped",
        flush=True,
    )
    return outcomes["passed"] > 0 and outcomes["failed"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/redis_py/run", description=__doc__)
    parser.add_argument("source", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=MARKERS)
    parser.add_argument("-k", dest="keywords", default="", help="as in pytest")
    Launcher.declare_options(parser.add_argument)
    options = parser.parse_args()
    launcher = Launcher.from_options(options)

    verdicts = []
    for mode in [options.only] if options.only else MARKERS:
        node = launcher.node("plain", port=NODE_PORT)
        cluster = launcher.cluster(PRIMARIES, port=CLUSTER_PORT - PORT_OFFSETS["cluster"])
        with node, cluster if mode == "cluster" else nullcontext(node) as server:
            report = run_pytest(options.source, mode, server.port, options.keywords)
        verdicts.append(summarise(mode, report))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

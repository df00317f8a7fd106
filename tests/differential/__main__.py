"""Compares hotslot's replies with a live Valkey's or Redis's on random command sequences."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from tests.differential.difference import Difference
from tests.differential.families import FAMILIES
from tests.differential.step import Step
from tests.differential.tester import Tally, Tester
from tests.harness.servers import PORT_KINDS, Launcher, PortKind, Server


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    add = parser.add_argument
    add("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES), help="default: all")
    add("--protocol", nargs="+", type=int, choices=(2, 3), default=[2, 3], help="default: both")
    add("--port-kind", nargs="+", choices=PORT_KINDS, default=["plain"], help="default: plain")
    add("--seed", type=int, default=1)
    add("--sequences", type=int, default=50, help="for each family, protocol and port")
    add("--threads", type=int, default=2, help="hotslot's --threads")
    add("--subject", choices=("hotslot", "oracle"), default="hotslot", help="oracle: a self-check")
    add("--failures", type=Path, default=Path("target/differential"), help="where to save them")
    add("--replay", type=Path, help="play this saved sequence in place of random ones")
    Launcher.declare_options(add)
    return parser.parse_args()


def testers(options: argparse.Namespace, tally: Tally) -> Iterator[tuple[str, Tester]]:
    """Yields each family's name with a tester, starting servers as they are needed."""
    launcher = Launcher.from_options(options)

    def subject_for(oracle: str, port_kind: PortKind) -> Server:
        if options.subject == "oracle":
            return launcher.peer(oracle, port_kind)
        return launcher.node(port_kind, "--maxmemory-policy", "noeviction", threads=options.threads)

    oracles = sorted({FAMILIES[name].oracle for name in options.family}, reverse=True)
    for port_kind, peer in product(options.port_kind, oracles):
        with ExitStack() as servers:
            oracle = servers.enter_context(launcher.peer(peer, port_kind))
            subject = servers.enter_context(subject_for(peer, port_kind))
            for name, protocol in product(options.family, options.protocol):
                if FAMILIES[name].oracle == peer:
                    yield name, Tester(FAMILIES[name], oracle, subject, port_kind, protocol, tally)


def report(difference: Difference, name: str, tester: Tester, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(step.line() + "\n" for step in difference.steps))
    flags = f"--family {name} --protocol {tester.protocol} --port-kind {tester.port_kind}"
    print(f"== {flags} --replay {path}\n{difference.describe()}\n", flush=True)


def main() -> int:
    options = parse_options()
    tally = Tally()
    failures = 0
    for name, tester in testers(options, tally):
        if options.replay:
            steps = [Step.parse(line) for line in options.replay.read_text().splitlines()]
            tally.commands += len(steps)
            differences = iter(tester.compare(steps))
        else:
            seed = f"{options.seed}/{name}/{tester.protocol}"
            differences = tester.explore(seed, options.sequences)
        for difference in differences:
            failures += 1
            stem = "replayed" if options.replay else name
            report(difference, name, tester, options.failures / f"{stem}-{failures}.txt")
    for difference in tally.unrepeatable:
        last = Difference(difference.steps[-1:], difference.expected, difference.actual)
        print(f"== seen once, and not when played again\n{last.describe()}\n")
    if tally.missing:
        print("== missing commands:", b" ".join(sorted(tally.missing)).decode())
    print(f"{tally.commands} commands compared, {failures} kinds of difference")
    return 1 if failures or tally.missing else 0


if __name__ == "__main__":
    sys.exit(main())

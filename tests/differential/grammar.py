"""The notation in which families describe their commands.

    WORD 'any text'   a literal             name     a rule: more notation, or a function
    (a b|c)           one alternative       [a|b]    one alternative, or nothing
    {a|b|c}           options: some of them, in any order, now and then repeated
    a...              one to four times     a*       as often as changes a collection's encoding
    #a                like a..., after its count, which is now and then wrong
    a ; b             two commands          @other   starts a command of another connection

A line may start with a weight, as in `3: GET string`. A command is now and then mangled, unless its
line has a `;`: such commands rely on each other, or are safe only as written.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Mapping

from tests.differential.values import Draw, Terminal

Node = Callable[[Draw], list[bytes]]
Rules = Mapping[str, str | Terminal]

COMMAND_BREAK = b"<;>"
TOKEN = re.compile(r"'[^']*'|\.\.\.|[\w@+-]+(?:\.\w+)*|\S")
RULE_NAME = re.compile(r"[a-z_]+")
CLOSERS = {"(": ")", "[": "]", "{": "}"}


def compile_lines(lines: str, rules: Rules) -> Node:
    """Returns a node that expands one of the lines, picked by weight."""
    nodes: list[Node] = []
    for line in lines.strip().replace("\\\n", " ").splitlines():
        weighted = re.match(r"\s*(\d+): ", line)
        tokens = deque(TOKEN.findall(line[weighted.end() :] if weighted else line))
        nodes += [_one_of(_alternatives(tokens, rules))] * (int(weighted[1]) if weighted else 1)
        if tokens:
            raise ValueError(f"stray {tokens[0]!r} in {line!r}")
    return _one_of(nodes)


def _alternatives(tokens: deque[str], rules: Rules) -> list[Node]:
    branches: list[list[Node]] = [[]]
    while tokens and tokens[0] not in CLOSERS.values():
        if tokens[0] == "|":
            tokens.popleft()
            branches.append([])
        else:
            branches[-1].append(_term(tokens, rules))
    return [_all_of(branch) for branch in branches]


def _term(tokens: deque[str], rules: Rules) -> Node:
    node = _atom(tokens, rules)
    if not tokens or tokens[0] not in ("...", "*"):
        return node
    times = Draw.few if tokens.popleft() == "..." else Draw.many
    return lambda draw: _repeat(node, times(draw), draw)


def _atom(tokens: deque[str], rules: Rules) -> Node:
    token = tokens.popleft()
    if token == "#":
        return _counted(_atom(tokens, rules))
    if token in CLOSERS:
        branches = _alternatives(tokens, rules)
        if not tokens or tokens.popleft() != CLOSERS[token]:
            raise ValueError(f"unclosed {token!r}")
        return {"(": _one_of, "[": _optional, "{": _options}[token](branches)
    if RULE_NAME.fullmatch(token):
        rule = rules[token]
        return compile_lines(rule, rules) if isinstance(rule, str) else lambda draw: [rule(draw)]
    word = COMMAND_BREAK if token == ";" else token.strip("'").encode()
    if token.isalpha():
        return lambda draw: [word.lower() if draw.chance(0.03) else word]
    return lambda _: [word]


def _repeat(node: Node, times: int, draw: Draw) -> list[bytes]:
    return [word for _ in range(times) for word in node(draw)]


def _all_of(nodes: list[Node]) -> Node:
    if len(nodes) == 1:
        return nodes[0]
    return lambda draw: [word for node in nodes for word in node(draw)]


def _one_of(nodes: list[Node]) -> Node:
    if len(nodes) == 1:
        return nodes[0]
    return lambda draw: draw.choice(nodes)(draw)


def _optional(nodes: list[Node]) -> Node:
    return lambda draw: draw.choice(nodes)(draw) if draw.chance(0.5) else []


def _options(nodes: list[Node]) -> Node:
    def expand(draw: Draw) -> list[bytes]:
        picked = draw.sample(nodes, min(len(nodes), draw.choice((0, 1, 1, 2, 2, 3))))
        if draw.chance(0.06):
            picked.append(draw.choice(picked or nodes))
        return [word for node in picked for word in node(draw)]

    return expand


def _counted(node: Node) -> Node:
    def expand(draw: Draw) -> list[bytes]:
        times = draw.few()
        stated = draw.choice((times + 1, times - 1, 0, -1, 2**63 - 1))
        return [b"%d" % (stated if draw.chance(0.06) else times), *_repeat(node, times, draw)]

    return expand

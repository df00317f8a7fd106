"""A step of a sequence, and its text form, which redis-cli also reads."""

from __future__ import annotations

import codecs
import re
from typing import NamedTuple

MAIN = "main"
# May subscribe or track keys, so that a command of its own draws any number of frames.
LISTENER = "listener"

BARE_WORD = re.compile(rb"[!#-&(-?A-\[\]-~]+")
WORD = re.compile(r'"([^"]*)"|(\S+)')
SHOWN_BYTES = 160
SHOWN_WORDS = 16


class Step(NamedTuple):
    """A command, and the name of the connection that sends it."""

    command: tuple[bytes, ...]
    client: str = MAIN

    @property
    def name(self) -> bytes:
        return self.command[0].upper()

    @classmethod
    def from_words(cls, words: list[bytes]) -> Step:
        """A first word such as `@other` names the connection."""
        if words[0].startswith(b"@"):
            return cls(tuple(words[1:]), words[0][1:].decode())
        return cls(tuple(words))

    @classmethod
    def parse(cls, line: str) -> Step:
        words = (quoted or bare for quoted, bare in WORD.findall(line))
        return cls.from_words([codecs.decode(w, "unicode_escape").encode("latin-1") for w in words])

    def line(self) -> str:
        return self._join([quote(word) for word in self.command])

    def summary(self) -> str:
        """Like `line`, with long words and long commands cut."""
        words = [abbreviate(word) for word in self.command[:SHOWN_WORDS]]
        if len(self.command) > SHOWN_WORDS:
            words.append(f"... ({len(self.command)} words)")
        return self._join(words)

    def _join(self, words: list[str]) -> str:
        return " ".join(words if self.client == MAIN else [f"@{self.client}", *words])


def quote(word: bytes) -> str:
    if BARE_WORD.fullmatch(word):
        return word.decode()
    escaped = word.decode("latin-1").encode("unicode_escape").decode()
    return '"' + escaped.replace('"', r"\x22") + '"'


def abbreviate(word: bytes) -> str:
    if len(word) <= SHOWN_BYTES:
        return quote(word)
    return f"{quote(word[: SHOWN_BYTES // 2])}...({len(word)} bytes)"

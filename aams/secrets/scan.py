"""What the rules share: a text as they search it, and what they find in it.

Redaction runs over every archived byte, so no pattern scans a text. Each rule has a cue, found in one pass,
and its pattern is tried only there.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

from ahocorasick_rs import BytesAhoCorasick

# A long text is searched a window at a time, so that no call holds the GIL for long and no copy of it is large.
_WINDOW = 1 << 16
_BEFORE, _AFTER = 1 << 9, 1 << 14  # what a rule may look at around a secret's start
_NOT_IN_A_WORD = bytes(byte if chr(byte).isascii() and chr(byte).isalnum() else 32 for byte in range(256))
# What may stand before a value without a gap, by a byte of it that is quick to look for.
_GLUE = {ord("\\"): (b"\\n", b"\\t"), ord("%"): (b"%20", b"%3d"), ord("-"): (b" -p",)}


class SecretSpan(NamedTuple):
    start: int
    end: int
    kind: str


class Scan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lower = text.encode("ascii", "replace").lower()  # one byte a character, so positions carry over

    @cached_property
    def words(self) -> bytes:
        """The letters and digits, with spaces for all else, and one more space at each end."""
        words = self.lower
        for sign, glues in _GLUE.items():
            for glue in glues if sign in words else ():
                words = words.replace(glue, b" " * len(glue))
        return b" " + words.translate(_NOT_IN_A_WORD) + b" "

    @cached_property
    def crcs(self) -> list[int]:
        return list(map(crc32, self.words.split()))


class Cues:
    """ASCII texts that are looked for all at once, in any letter case."""

    def __init__(self, cues: Iterable[str]) -> None:
        self._cues = list(cues)
        self._automaton = BytesAhoCorasick([cue.lower().encode() for cue in self._cues])

    def places(self, scan: Scan) -> list[tuple[int, str]]:
        """The position of each cue in the text, in order."""
        hits = self._automaton.find_matches_as_indexes(scan.lower, overlapping=True)
        return sorted([(start, self._cues[index]) for index, start, _ in hits])


Rule = Callable[[Scan], Iterable[SecretSpan]]


def search(text: str, *rules: Rule) -> list[SecretSpan]:
    """Run the rules over a text, and return their finds in order.

    Overlapping ones are joined, under the first's kind.
    """
    finds = []
    for start in range(0, len(text), _WINDOW):
        offset = max(0, start - _BEFORE)
        scan = Scan(text[offset : start + _WINDOW + _AFTER])
        for rule in rules:
            for first, last, kind in rule(scan):
                if start <= offset + first < start + _WINDOW:
                    finds.append(SecretSpan(offset + first, offset + last, kind))
    joined: list[SecretSpan] = []
    for found in sorted(finds, key=lambda found: (found.start, -found.end)):
        if not joined or found.start >= joined[-1].end:
            joined.append(found)
        elif found.end > joined[-1].end:
            joined[-1] = joined[-1]._replace(end=found.end)
    return joined


def replaced(text: str, finds: Iterable[SecretSpan], mark: Callable[[str, str], str]) -> str:
    """`mark` gives what stands for a kind and a value."""
    parts, done = [], 0
    for start, end, kind in finds:
        parts += [text[done:start], mark(kind, text[start:end])]
        done = end
    return "".join([*parts, text[done:]])

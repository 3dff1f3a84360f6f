"""Sentences of archived passages: the unit in which anything is matched, quoted and shown."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from checkpoint.archive.passages import asks, sentences
from checkpoint.archive.records import Hit
from checkpoint.archive.terms import literals, terms

GAP = " … "


@dataclass(frozen=True)
class Excerpt:
    hit: Hit
    start: int  # in the passage
    end: int

    @cached_property
    def text(self) -> str:
        return self.hit.text[self.start : self.end].strip()

    @property
    def spoken(self) -> tuple[str, ...]:
        return analysed(self.text)[0]

    @cached_property
    def terms(self) -> frozenset[str]:
        return analysed(self.text)[1]

    @cached_property
    def literals(self) -> set[str]:
        return _literals(self.text)

    @property
    def place(self) -> tuple[int, int]:
        """Sorts excerpts as they were said."""
        return self.hit.order, self.hit.start + self.start

    @property
    def asks(self) -> bool:
        return asks(self.text)

    def around(self, wanted: Collection[str], length: int) -> "Excerpt":
        """At most about `length` characters of a run-on sentence: those with most of the `wanted` terms."""
        if self.end - self.start <= length:
            return self
        text = self.hit.text[: self.end]
        found = [
            (piece.start(), held)
            for piece in re.compile(r"[^\s,;]{1,60}").finditer(text, self.start)
            if (held := {term for term in terms(piece[0]) if term in wanted})
        ]
        reach = length // 2
        _, first = max(
            ((len(set().union(*(held for at, held in found if 0 <= at - here < reach))), here) for here, _ in found),
            default=(0, self.start),
        )
        start = max(self.start, min(first - length // 4, self.end - length))
        start = max(self.start, text.rfind(" ", max(0, start - 30), start) + 1 or start)
        end = text.find(" ", start + length)
        return Excerpt(self.hit, start, end if end >= 0 else self.end)


def excerpts(hit: Hit) -> list[Excerpt]:
    """The sentences of a passage. Each reaches up to the next, so that neighbours join to the text as it was."""
    return [Excerpt(hit, start, end) for start, end in _spans(hit.text)]


def stitched(parts: Iterable[Excerpt]) -> str:
    """Excerpts of one message as one text, with a mark wherever something is left out between them."""
    text = ""
    reached = 0
    for part in sorted(parts, key=lambda part: part.place):
        start, end = part.hit.start + part.start, part.hit.start + part.end
        if text and start > reached:
            text = text.rstrip() + GAP
        text += part.hit.text[part.start + max(0, reached - start) : part.end]
        reached = max(reached, end)
    return text.strip()


def flat(text: str) -> str:
    """On one line, so that a text can't pass for a line of the page that quotes it."""
    return " ".join(text.split())


@lru_cache(maxsize=512)
def _spans(text: str) -> list[tuple[int, int]]:
    starts = [start for start, _ in sentences(text)]
    return list(pairwise([*starts, len(text)]))


@lru_cache(maxsize=1024)
def analysed(text: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """The terms of a passage or sentence, in order and as a set."""
    found = tuple(terms(text))
    return found, frozenset(found)


_literals = lru_cache(maxsize=512)(literals)

"""Sentences of archived passages: the unit in which anything is matched, quoted and shown."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from checkpoint.archive.passages import sentences
from checkpoint.archive.records import Hit
from checkpoint.archive.terms import literals, words

GAP = " … "
_NEAR = 2  # words apart, grammar words not counted
_QUESTION = re.compile(r"[?？]\W*$")


@dataclass(frozen=True)
class Excerpt:
    hit: Hit
    start: int  # in the passage
    end: int

    @property
    def text(self) -> str:
        return self.hit.text[self.start : self.end].strip()

    @property
    def words(self) -> list[tuple[str, ...]]:
        return _analysed(self.text)[0]

    @property
    def terms(self) -> frozenset[str]:
        return _analysed(self.text)[1]

    @property
    def literals(self) -> set[str]:
        return _literals(self.text)

    @property
    def place(self) -> tuple[int, int]:
        """Sorts excerpts as they were said."""
        return self.hit.order, self.hit.start + self.start

    @property
    def asks(self) -> bool:
        return bool(_QUESTION.search(self.text))

    def following(self) -> "Excerpt | None":
        """The next sentence of the passage."""
        return next((Excerpt(self.hit, *span) for span in _spans(self.hit.text) if span[0] >= self.end), None)

    def around(self, wanted: Collection[str], length: int) -> "Excerpt":
        """At most about `length` characters of a run-on sentence: those with most of the `wanted` terms."""
        if self.end - self.start <= length:
            return self
        text = self.hit.text[: self.end]
        found = [
            (piece.start(), held)
            for piece in re.compile(r"[^\s,;]{1,60}").finditer(text, self.start)
            if (held := {term for word in words(piece[0]) for term in word if term in wanted})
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


def neighbours(text: Sequence[tuple[str, ...]], among: Collection[str], reach: int = _NEAR) -> set[frozenset[str]]:
    """The pairs of terms from `among` that stand close together in a text's words."""
    places = [(at, term) for at, word in enumerate(text) for term in word if term in among]
    return {
        frozenset((one, other))
        for index, (at, one) in enumerate(places)
        for there, other in places[index + 1 : index + 7]
        if there - at <= reach and one != other
    }


def meant(held: frozenset[str], beside: Iterable[frozenset[str]]) -> frozenset[str]:
    """`held` without small numbers that stand apart from their word: "item 7" is not in "step 7 of item 2"."""
    joined = frozenset().union(*beside)
    return frozenset(term for term in held if term in joined or len(term) > 3 or not term.isdigit())


def flat(text: str) -> str:
    """On one line, so that a text can't pass for a line of the page that quotes it."""
    return " ".join(text.split())


@lru_cache(maxsize=512)
def _spans(text: str) -> list[tuple[int, int]]:
    starts = [0, *(start for start, _ in sentences(text)[1:])]
    return list(zip(starts, [*starts[1:], len(text)], strict=True)) if text.strip() else []


@lru_cache(maxsize=2048)
def _analysed(text: str) -> tuple[list[tuple[str, ...]], frozenset[str]]:
    found = words(text)
    return found, frozenset(chain.from_iterable(found))


_literals = lru_cache(maxsize=512)(literals)

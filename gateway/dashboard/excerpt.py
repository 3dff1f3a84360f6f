"""The part of a long text that a page shows, with what the reader came for marked in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from checkpoint.archive.terms import terms

_WORD = re.compile(r"\w+")
_QUOTED_WORDS = 400


@dataclass(frozen=True)
class Excerpt:
    pieces: list[tuple[str, bool]]  # each with whether it is marked
    before: int  # characters that are left out
    after: int


def excerpt(text: str, limit: int, marks: Sequence[tuple[int, int]] = ()) -> Excerpt:
    """About `limit` characters: from the start, or around the first of `marks`, which are in order."""
    start = 0
    if marks and marks[0][1] > limit:
        start = max(0, min(marks[0][0] - limit // 4, len(text) - limit))
        start = text.find(" ", start, marks[0][0]) + 1 or start
    end = len(text) if len(text) - start < 1.2 * limit else start + limit  # a short rest is not worth a click
    pieces, at = [], start
    for opening, closing in marks:
        if opening < end:
            pieces += [(text[at:opening], False), (text[opening : min(closing, end)], True)]
            at = min(closing, end)
    pieces.append((text[at:end], False))
    return Excerpt([piece for piece in pieces if piece[0]], start, len(text) - end)


def quoted(text: str, quote: str) -> list[tuple[int, int]]:
    """Where a quote stands. A document holds it on one line, and may have shortened it."""
    words = quote.strip("… ").split()[:_QUOTED_WORDS]
    found = re.search(r"\s+".join(map(re.escape, words)), text) if words else None
    return [found.span()] if found else []


def matching(text: str, query: str) -> list[tuple[int, int]]:
    """The words that the archive's search takes for those of the query."""
    wanted = set(terms(query))
    return [word.span() for word in _WORD.finditer(text) if not wanted.isdisjoint(terms(word[0]))]

"""Cutting a text into passages and sentences."""

import re
from collections.abc import Iterable, Iterator

PASSAGE = 400  # characters at most
_OVERLAP = 100

# A full stop after a digit or a single letter is mostly an ordinal or an abbreviation, unless a capital follows.
_SENTENCE_END = re.compile(r"[.!?\n。！？](?:(?<=[\n。！？])\n*|[ \t]+(?=[^\sa-zäöü\d])|(?<=\w\w.)[ \t]+(?=[a-zäöü]))")
_FULL_STOP = re.compile(r"[.!?][ \t\r]*\n+|(?<=\w\w)[.!?] +|[。！？]|\n\r?\n")
_QUESTION = re.compile(r"[?？]\W*$")


def cut(text: str) -> Iterator[tuple[int, str]]:
    """Passages that cover `text`, each with its offset. They overlap where a cut may part a name from its value."""
    start = 0
    while len(text) - start > PASSAGE:
        earliest, latest = start + PASSAGE // 2, start + PASSAGE
        stops = [stop.end() for stop in _FULL_STOP.finditer(text, earliest, latest)]
        if stops:
            end = following = stops[-1]
        elif end := text.rfind("\n", earliest, latest) + 1:
            following = text.rfind("\n", end - _OVERLAP, end - 1) + 1 or end
        else:
            end = _after_gap(text, earliest, latest) or latest
            following = _after_gap(text, end - _OVERLAP - 40, end - _OVERLAP) or end - _OVERLAP
        yield start, text[start:end]
        start = following
    yield start, text[start:]


def join(passages: Iterable[tuple[int, str]]) -> str:
    """The text that `passages` were cut from."""
    parts = []
    end = 0
    for start, body in passages:
        parts.append(body[max(0, end - start) :])
        end = start + len(body)
    return "".join(parts)


def sentences(text: str) -> list[tuple[int, int]]:
    """Where the sentences and lines of `text` start and end."""
    spans = []
    start = 0
    for gap in _SENTENCE_END.finditer(text):
        spans.append((start, gap.start() + 1))
        start = gap.end()
    spans.append((start, len(text)))
    spans = [(start, end) for start, end in spans if text[start:end].strip()]
    return [(0, spans[0][1]), *spans[1:]] if spans else []


def asks(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def _after_gap(text: str, start: int, end: int) -> int:
    return max(text.rfind(" ", start, end), text.rfind(",", start, end)) + 1

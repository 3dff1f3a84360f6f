"""Cutting a message into statements: whole sentences, each with whatever could turn its meaning around.

Search cuts at every line's end. Evidence can't, since the line before may hold the "not".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from checkpoint.archive.passages import asks, sentences

GAP = " … "
_RUN_ON = 400  # characters; more lines than these without a full stop are a log or code, and no sentence
_RETORT = 24  # characters of a sentence that answers the question before it: "Use Redis? Never."
_ITEM = re.compile(r"[ \t]*(?:[-*+•]|\d{1,3}[.)])(?:\s|$)")
_ENDED = re.compile(r"[.!?。！？][\"'”’“)*_`]*$")
_ABBREVIATED = re.compile(r"(?:\b[^\W\d]|^\s*\d{1,3}|\.\.)\.$")  # or a list's number, or an ellipsis
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")

Span = tuple[int, int]


@dataclass(frozen=True)
class Statement:
    start: int
    end: int
    lead_in: Span | None = None  # for an item of a list, what introduces the list


def statements(text: str) -> list[Statement]:
    groups: list[list[Span]] = []
    for span in sentences(text):
        if groups and _goes_on(text, groups[-1], span):
            groups[-1].append(span)
        else:
            groups.append([span])
    found: list[Statement] = []
    heading: Span | None = None
    for start, end in (span for group in groups for span in _joined(text, group)):
        if _ITEM.match(text, text.rfind("\n", 0, start) + 1):
            found.append(Statement(start, end, heading))
        else:
            is_announced = heading and text[slice(*heading)].rstrip().endswith(":")
            found.append(Statement(start, end, heading if is_announced else None))
            heading = start, end
    return found


def quoted(text: str, some: Sequence[Statement]) -> str:
    """Quote these statements of `text` with their lead-ins, and mark wherever something is left out between them."""
    spans = sorted({span for one in some for span in (one.lead_in, (one.start, one.end)) if span})
    pieces = [list(spans[0])] if spans else []
    for start, end in spans[1:]:
        if text[pieces[-1][1] : start].strip():
            pieces.append([start, end])
        else:
            pieces[-1][1] = end
    return GAP.join(text[start:end].strip() for start, end in pieces)


def _goes_on(text: str, group: list[Span], following: Span) -> bool:
    start, end = group[-1]
    last = text[start:end].rstrip()
    gap = text[start + len(last) : following[0]]
    if _BLANK_LINE.search(gap) or ("\n" in gap and _ITEM.match(text, following[0])):
        return False
    if not _ENDED.search(last) or (asks(last) and following[1] - following[0] <= _RETORT):
        return True
    is_in_quotes = text.count('"', group[0][0], end) % 2 == 1
    return "\n" not in gap and (is_in_quotes or bool(_ABBREVIATED.search(last)))


def _joined(text: str, group: list[Span]) -> list[Span]:
    start, end = group[0][0], group[-1][1]
    return group if end - start > _RUN_ON and "\n" in text[start:end].strip() else [(start, end)]

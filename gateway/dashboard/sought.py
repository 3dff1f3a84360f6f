"""What a link asks to have marked in a text: a decision's quote, or a search's words in the passage that it found."""

from bisect import bisect_left

from gateway.dashboard.excerpt import matching, quoted
from gateway.dashboard.visit import Visit

Marks = list[tuple[int, int]]
_GLANCE = 160  # characters that a reader takes in at once
_MARKED = 4000  # characters after the passage in which the words are still marked


def sought(visit: Visit, text: str) -> Marks:
    """The places in `text` that the visitor searched for, in order. The page opens at the first."""
    if visit.text("decision") and (decision := visit.project.entries.get(visit.text("decision"))):
        return quoted(text, decision.passage.text)
    if not (query := visit.text("q")):
        return []
    start, end = visit.number("from", 0), min(len(text), visit.number("to", len(text)))
    marks = [(start + a, start + b) for a, b in matching(text[start : end + _MARKED], query)]
    if within := [mark for mark in marks if mark[0] < end]:
        return marks[closest(text, within) :]
    return [(start, end)] if visit.text("to") and start < end else []  # it was found by its meaning


def closest(text: str, marks: Marks) -> int:
    """The index of the first mark from which the most different words stand together."""

    def different(index: int) -> int:
        near = marks[index : bisect_left(marks, (marks[index][0] + _GLANCE, 0))]
        return len({text[start:end].casefold() for start, end in near})

    return max(range(len(marks)), key=different, default=0)

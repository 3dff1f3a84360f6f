"""A brief's sections, and how they share its room."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from checkpoint.window import tokens
from checkpoint.window.policy import cap
from checkpoint.window.shortening import head_and_tail

SHORTEST = 30  # tokens of a shortened text; less would say nothing


class Rank(IntEnum):
    """Which sections get their room first."""

    REQUEST = 0
    NEEDED = 1  # for the next step
    RECORD = 2  # what was said and decided
    REST = 3


class Section(NamedTuple):
    heading: str
    rank: Rank
    write: Callable[[int], list[str]]  # its lines, within that many tokens. The last call's lines are the ones shown


def fill(sections: Sequence[Section], budget: int) -> list[tuple[str, list[str]]]:
    """The sections that have something to say, in their order.

    Each rank leaves a third of the room to those below it, if they need it. Within a rank the sections have equal
    shares, and what a short one doesn't use goes to the longer ones.
    """
    lines = [section.write(budget) for section in sections]
    needs = [size(found) + _heading(one) if found else 0 for one, found in zip(sections, lines, strict=True)]
    for rank in Rank:
        below = sum(need for one, need in zip(sections, needs, strict=True) if one.rank > rank)
        room = budget - min(below, budget // 3)
        places = sorted(
            (at for at, one in enumerate(sections) if one.rank is rank and needs[at]), key=needs.__getitem__
        )
        for done, at in enumerate(places):
            share, used = room // (len(places) - done), needs[at]
            if used > share:
                lines[at] = sections[at].write(share - _heading(sections[at]))
                used = size(lines[at]) + _heading(sections[at]) if lines[at] else 0
            room, budget = room - used, budget - used
    return [(one.heading, found) for one, found in zip(sections, lines, strict=True) if found]


def size(lines: Iterable[str]) -> int:
    return sum(tokens.count(line) + 1 for line in lines)


def first_that_fit(lines: Iterable[str], budget: int) -> list[str]:
    kept = []
    for line in lines:
        budget -= size([line])
        if budget < 0:
            break
        kept.append(line)
    return kept


def newest_that_fit(texts: Sequence[str], budget: int, least: int, write: Callable[[str, int], list[str]]) -> list[str]:
    """Fit texts into a budget, in order: long ones are cut to `least` tokens, and then the oldest are left out."""
    kept: list[str] = []
    sizes: list[int] = []
    for text in reversed(texts):
        sizes.append(size(write(text, budget)))
        if sum(min(one, least) for one in sizes) > budget:
            sizes.pop()
            break
        kept.insert(0, text)
    most = cap(sizes, budget) or budget
    return [line for text in kept for line in write(text, most)]


def cut_to(text: str, budget: int) -> list[str]:
    """The text as one line of a section: whole, or its head and tail, or nothing."""
    if size([text]) <= budget:
        return [text] if text else []
    return [head_and_tail(text, budget - 4, " … ")] if budget >= SHORTEST else []


def quoted(text: str, budget: int, end: bool = False) -> str:
    """Tool output, set apart line by line: its start, or its `end`, in about `budget` tokens."""
    marked = "\n".join(f"| {line}" for line in text.strip().splitlines() if line.strip()) or "| (no output)"
    if tokens.count(marked) <= budget:
        return marked
    return f"| …{tokens.tail(marked, budget - 4)}" if end else f"{tokens.head(marked, budget - 2)}…"


def _heading(section: Section) -> int:
    return tokens.count(section.heading) + 3

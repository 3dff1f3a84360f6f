"""How a new entry bears on an earlier one: it is the same again, or its words are about the same thing.

Neither answer takes anything away that a person can't see. Two entries that are merged still show their sentence, and
words that aren't plainly about a decision leave it in force.
"""

import re
from collections.abc import Set
from itertools import takewhile

from aams.records import Passage, Voice
from checkpoint.archive import Archive
from checkpoint.archive.terms import literals, terms
from checkpoint.search.alignment import common, weight, weights
from checkpoint.search.excerpts import flat
from checkpoint.search.find import Query
from checkpoint.search.quoting import quoted, statements
from checkpoint.search.sequels import SHORT

_NAME = re.compile(r"(?<=[\w,] )[A-ZÄÖÜ]\w+|\b[A-Z]{2}\w*|`[^`\n]+`")
_WORD = 0.5  # the weight of the shortest word that can name a subject
_BY_CHANCE = 2  # words that two sentences on different things may well share


def exchange(passage: Passage) -> str:
    return f"{passage.text}\n{passage.proposal}".strip()


def is_same(old: Passage, old_wording: str, new: Passage, new_wording: str, at_once: bool = False) -> bool:
    """Whether two wordings point at the same part of one passage. A sentence can decide two things.

    A model that words both `at_once` has seen them side by side, so a smaller difference counts.
    """
    one, other = flat(old.text), flat(new.text)
    if old.source != new.source or old.voice is not new.voice or not (one in other or other in one):
        return False
    said = f"{exchange(old)}\n{exchange(new)}"
    first, second = common(said, old_wording), common(said, new_wording)
    apart = min(weight(said, first - second), weight(said, second - first))
    if (first - second) & literals(said) and (second - first) & literals(said):
        return False
    if at_once:
        return apart < _WORD and weight(said, first & second) >= 1
    both = weight(said, first & second)
    return apart < _WORD or both >= min(apart, 2 * (apart - 1))


def is_about(archive: Archive, new: Passage, new_wording: str, old: str) -> bool:
    """Whether what was said in `new` names the subject of `old`. The model's wording can only point at a word."""
    said = f"{_context(archive, new)}\n{_closest(new.proposal, new_wording)}"
    return names_subject(said, new_wording, old, among=Query(archive, old).telling)


def names_subject(said: str, wording: str, old: str, among: Set[str] | None = None) -> bool:
    """Whether `said` has a name or value of `old`, a word of it that `wording` points at, or several of its words."""
    shared = {term for term in common(said, old) if weights(old)[term] >= _WORD and (among is None or term in among)}
    opening, is_most = max((_opening(said, line) for line in old.split("\n")), key=lambda found: len(found[0]))
    have_values = bool(literals(said) and literals(old))
    if not is_most and not (have_values and len(opening) > 1):
        shared -= set(opening)  # two rules that begin with "never" or "we decided" are not yet about the same
    named = literals(said) | set(terms(" ".join(_NAME.findall(said))))
    pointed = shared & {*weights(wording), *opening}
    # One short word may be "port", and it may be "with".
    is_borne_out = is_most or have_values
    return bool(shared & named) or weight(old, pointed) >= (_WORD if is_borne_out else 1) or len(shared) > _BY_CHANCE


def _opening(one: str, other: str) -> tuple[list[str], bool]:
    """The terms with which both begin, and whether those are at least half of the shorter text."""
    pairs = list(zip(terms(one), terms(other), strict=False))
    opening = [term for term, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return opening, len(opening) > 1 and 2 * len(opening) >= len(pairs)


def _context(archive: Archive, passage: Passage) -> str:
    """A short message is about one thing, so its other sentences may name the subject."""
    said = archive.read(passage.source) if passage.source and passage.partial else []
    return next((one.text for one in said if one.voice is Voice.USER and len(one.text) <= SHORT), passage.text)


def _closest(proposal: str, wording: str) -> str:
    """The sentence that was taken up. A proposal may mention much else."""
    parts = [quoted(proposal, [one]) for one in reversed(statements(proposal))]
    return max(parts, key=lambda part: weight(wording, common(wording, part)), default="")

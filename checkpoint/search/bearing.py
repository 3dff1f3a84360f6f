"""How a new entry bears on an earlier one: it is the same again, or its words are about the same thing.

Neither answer takes anything away that a person can't see. Two entries that are merged still show their sentence, and
words that aren't plainly about a decision leave it in force.
"""

import re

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
    shared = {term for term in common(said, old) if weights(old)[term] >= _WORD or term in literals(old)}
    ours, theirs = terms(new.text), terms(old)
    if len(ours) > 2 and ours[:1] == theirs[:1] and ours[:2] != theirs[:2]:
        shared.discard(ours[0])  # two rules that begin with "never" are not yet about the same
    shared &= Query(archive, old).telling
    marked = literals(said) | set(terms(" ".join(_NAME.findall(said)))) | weights(new_wording).keys()
    return bool(shared & marked) or len(shared) > _BY_CHANCE


def _context(archive: Archive, passage: Passage) -> str:
    """A short message is about one thing, so its other sentences may name the subject."""
    said = archive.read(passage.source) if passage.source and passage.partial else []
    return next((one.text for one in said if one.voice is Voice.USER and len(one.text) <= SHORT), passage.text)


def _closest(proposal: str, wording: str) -> str:
    """The sentence that was taken up. A proposal may mention much else."""
    parts = [quoted(proposal, [one]) for one in reversed(statements(proposal))]
    return max(parts, key=lambda part: weight(wording, common(wording, part)), default="")

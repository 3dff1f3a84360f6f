"""Putting a person's correction beside the old words, wherever a prompt still shows them.

They may show in many places: a message that said them again, a title, a note, the memory. So this works on the
finished text, line by line. A remark too many does no harm, since each says what it is about.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.records import Decision, Status
from checkpoint.archive.terms import spellings, terms, terms_of
from checkpoint.search.wording import clipped

_MOST = 200  # the newest
_TOKENS = 120


@dataclass(frozen=True)
class Correction:
    decision: Decision
    old: frozenset[str]  # the terms of what it said
    marks: frozenset[str]  # those of them that tell it apart by themselves
    new: frozenset[str]

    @property
    def remark(self) -> str:
        text = clipped(self.decision.text, _TOKENS)
        if self.decision.status is Status.RETIRED:
            return f"[the user has since retired this, so it no longer holds: {text}]"
        return f"[the user has since corrected this; what holds now: {text}]"

    def shows_in(self, held: set[str]) -> bool:
        shared = len(self.old & held)
        outdated = self.marks & held or (shared > 1 and 2 * shared >= len(self.old) and (self.old - self.new) & held)
        return bool(outdated) and not (self.new and self.new <= held)


_known: WeakKeyDictionary[Documents, tuple[Sequence[Decision], list[Correction]]] = WeakKeyDictionary()


def corrections(documents: Documents) -> list[Correction]:
    """The decisions that a person has retired or reworded, and that were not made anew since."""
    decisions, known = documents.decisions(), _known.get(documents)
    if known is None or known[0] is not decisions:
        changed = [d for d in decisions if d.status is Status.RETIRED or (d.edited and d.status is Status.IN_FORCE)]
        standing = {(d.text, d.passage.text) for d in decisions if d.status is Status.IN_FORCE} if changed else ()
        found = [_correction(d) for d in changed[-_MOST:] if d.edited or (d.text, d.passage.text) not in standing]
        known = _known[documents] = decisions, found
    return known[1]


def with_corrections(documents: Documents, text: str) -> str:
    found = corrections(documents)
    if not found:
        return text
    lines = []
    for line in text.split("\n"):
        held = set(terms(line))
        lines.append(" ".join([line, *(one.remark for one in found if one.shows_in(held) and one.remark not in line)]))
    return "\n".join(lines)


def _correction(decision: Decision) -> Correction:
    retired = decision.status is Status.RETIRED
    said = decision.text if retired else decision.passage.text
    old, new = _telling(said), frozenset() if retired else _telling(decision.text)
    # A name or a value is enough by itself, and so is what a correction took out, if that was little.
    named = {term for word in spellings(said)[1:] if not word.islower() for term in terms_of(word)[-1:]}
    marks = (old - new) if new and len(old - new) <= 2 else (old & named) - new
    return Correction(decision, old, frozenset(marks), new)


def _telling(text: str) -> frozenset[str]:
    """Short plain words are in every line."""
    words = (word for word in spellings(text) if len(word) > 3 or not (word.istitle() or word.islower()))
    return frozenset(term for word in words for term in terms_of(word))

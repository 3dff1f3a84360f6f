"""Looking decisions up for a person: which ones answer a question, and their story."""

import sqlite3
import threading
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

import xxhash

from aams.documents import Documents
from aams.papers.contents import changed_places
from aams.records import Decision, Status
from checkpoint.archive import Archive, Shelf
from checkpoint.search.find import Bar, look_up

_HITS = 20
_MATCHES = Bar(evidence=1.5, coverage=0.35, likeness=0.45)
_CLOSE = 0.7  # of the best score: such matches are as good, and go by their status
_followed: WeakKeyDictionary[Archive, tuple[int, Sequence[Decision]]] = WeakKeyDictionary()
_following = threading.Lock()


def current(documents: Documents) -> list[Decision]:
    """The decisions in force and the open ones, oldest first."""
    return [decision for decision in documents.decisions() if decision.status in (Status.IN_FORCE, Status.OPEN)]


def why(archive: Archive, documents: Documents, query: str, limit: int = 3) -> list[Decision]:
    """The decision with that ID, else those that match best; those in force first."""
    if decision := documents.decision(query.strip()):
        return [decision]
    follow_decisions(archive, documents)
    _, matches = look_up(archive, query, [Shelf.DECISIONS], _HITS)
    matches = [match for match in matches if match.reaches(_MATCHES)]
    names = dict.fromkeys(match.hit.path or "" for match in matches if match.score >= _CLOSE * matches[0].score)
    best = filter(None, map(documents.decision, names))
    return sorted(best, key=lambda decision: decision.status is not Status.IN_FORCE)[:limit]


def follow_decisions(archive: Archive, documents: Documents) -> None:
    """Bring the archive's copies of the decisions in line with the files."""
    decisions = documents.decisions()
    with _following, suppress(sqlite3.OperationalError):  # an archive that can't be written still has much to read
        generation, before = _followed.get(archive, (-1, ()))
        changed = changed_places(before, decisions) if generation == archive.generation else None
        stamps = archive.copies.stamps(Shelf.DECISIONS) if changed is None else {}
        copies = map(_copy, decisions if changed is None else (decisions[place] for place in changed))
        archive.copies.put(Shelf.DECISIONS, (copy for copy in copies if stamps.pop(copy[0], None) != copy[1]))
        archive.copies.drop(Shelf.DECISIONS, stamps)
        _followed[archive] = archive.generation, decisions


def _copy(decision: Decision) -> tuple[str, str, str]:
    said = decision.passage
    parts = dict.fromkeys(filter(None, (decision.text, said.text, said.proposal, decision.why, *decision.rejected)))
    text = "\n".join(parts)
    return decision.id, xxhash.xxh3_64_hexdigest(text.encode(errors="replace")), text


def listed(decision: Decision) -> str:
    """For a list: its words, and whether a person has to settle it."""
    marks = ["open question"] * (decision.status is Status.OPEN)
    if not decision.is_users:
        marks.append(f"not the user's words, but the {decision.passage.voice}'s")
    if decision.words != decision.text and not decision.passage.proposal:
        marks.append(f"the model's reading: {decision.text}")
    marks += [f"in conflict with {key}" for key in decision.conflicts]
    return decision.cited + (f" ({'; '.join(marks)})" if marks else "")


def _plainly(decision: Decision) -> str:
    """Quotation marks are only needed where there is another wording, or a second speaker."""
    return decision.text if decision.text == decision.passage.text and not decision.passage.proposal else decision.cited


def explain(documents: Documents, decision: Decision) -> str:
    passage = decision.passage
    if decision.edited or not (passage.text and passage.source) or decision.text == passage.text:
        headline, reading = decision.text if passage.text or decision.edited else decision.cited, ""
    else:
        headline, reading = f'"{passage.text}"', decision.text
    lines = [f"{decision.id} ({decision.status}): {headline}"]
    if passage.text:
        earlier = ", before a person corrected the entry" * decision.edited
        where = f" ({passage.source})" if passage.source else ""
        lines.append(f'  The {passage.voice} said{earlier}: "{passage.text}"{where}')
    if passage.proposal:
        lines.append(f'  In reply to the assistant\'s: "{passage.proposal}"')
    if reading:
        lines.append(f"  The model's reading, which those words outrank: {reading}")
    if decision.why:
        lines.append(f"  Why: {decision.why}")
    if decision.rejected:
        lines.append(f"  Rejected: {'; '.join(decision.rejected)}")
    lines.append(f"  When: {decision.when or 'not recorded'}, in {decision.workpaper}")
    links = [("Replaced", decision.replaces), ("Replaced by", decision.superseded_by)]
    links += [("Restored over", decision.restored_over), *(("In conflict with", key) for key in decision.conflicts)]
    for label, other in links:
        if other:
            related = documents.decision(other)
            lines.append(f"  {label}: {other} {_plainly(related) if related else '(missing)'}")
    return "\n".join(lines)

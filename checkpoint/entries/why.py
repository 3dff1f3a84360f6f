"""Decisions as a person looks them up: their list, those that answer a question, and the story of one."""

from dataclasses import asdict

from aams.documents import Documents
from aams.records import Decision, Passage, Status, Voice
from aams.text.plain import one_line
from checkpoint.archive import Archive, Category, Hit
from checkpoint.conversation.commands import command_in
from checkpoint.entries.book import Entries
from checkpoint.search.find import Match, look_up

_HITS = 20
_SHOWN = 3


def current(documents: Documents) -> list[Decision]:
    """The decisions in force and the open ones, oldest first."""
    return [decision for decision in documents.decisions() if decision.status in (Status.IN_FORCE, Status.OPEN)]


def why(entries: Entries, query: str) -> list[Decision]:
    """The decision with that ID, else those that match best; those in force first."""
    if decision := entries.documents.decision(query.strip()):
        return [decision]
    entries.index()
    matches = [
        one for one in look_up(entries.archive, query, [Category.ENTRIES], _HITS) if (one.hit.path or "")[:1] == "D"
    ]
    keys = dict.fromkeys(hit.path or "" for hit in _leading(matches))
    found = filter(None, map(entries.documents.decision, keys))
    return sorted(found, key=lambda decision: decision.status is not Status.IN_FORCE)[:_SHOWN]


def said_on(archive: Archive, query: str) -> list[Hit]:
    """What the person said on a subject, oldest first, for a question that no recorded decision answers."""
    matches = look_up(archive, query, [Category.WORDS, Category.PASTES], _HITS)
    best = _leading([match for match in matches if not command_in(match.hit.text)])[:_SHOWN]
    return sorted(best, key=lambda hit: (hit.when, hit.order))


def _leading(matches: list[Match]) -> list[Hit]:
    """The list ends where the score has halved."""
    return [hit for hit, score in matches if 2 * score >= matches[0].score]


def tell(found: list[Hit]) -> str:
    lines = [f'  {hit.when[:10]}: "{one_line(hit.text)}" ({hit.source})' for hit in found]
    return "\n".join(["No decision on that is recorded. You said, oldest first:", *lines]) if found else ""


def as_json(hit: Hit) -> dict[str, object]:
    """A passage as JSON for scripts. It has a decision's keys, no ID, and the status `said`."""
    passage = Passage(one_line(hit.text), Voice.USER, hit.source, hit.partial)
    unrecorded = Decision("", passage.text, "", passage, (), None, False, Status.OPEN, None, hit.when, "", ())
    return asdict(unrecorded) | {"status": "said"}


def listed(decision: Decision) -> str:
    """A decision for a list: its words, and whether a person has to settle it."""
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

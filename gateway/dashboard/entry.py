"""One entry's page, whatever its kind."""

from collections.abc import Iterable

from aams.records import Decision, Status
from aams.text.names import short_id
from checkpoint.entries.record import Entry
from gateway.dashboard.references import document_key
from gateway.dashboard.rendering import shown
from gateway.dashboard.visit import PageResponse, Visit
from gateway.errors import refusal


def entry(visit: Visit) -> PageResponse:
    documents, tree, found = visit.project.documents, visit.project.tree, find_entry(visit)
    decision = found.stored if isinstance(found.stored, Decision) else None
    papers = [paper for paper in [documents.workpaper(found.task)] if paper]
    stating = [paper for paper in documents.whitepapers() if decision and paper.id in decision.whitepapers]
    values = {
        "entry": found,
        "decision": decision,
        "archived": archived(visit, [found]),
        "workpapers": [(paper.title, document_key(tree.relative(paper.path))) for paper in papers],
        "whitepapers": [(paper.title, document_key(tree.relative(paper.path))) for paper in stating],
        "related": [(label, key, visit.project.entries.get(key)) for label, key in related(visit, found)],
        "seen": ".".join(map(version, fields_of(found))),
        "typed": dict(zip(("text", "why"), fields_of(found), strict=True)),
        "problems": [],
        "outdated": [],
        "done": visit.text("done"),
    }
    return PageResponse("entry", values)


def related(visit: Visit, found: Entry) -> list[tuple[str, str]]:
    """The other entries that it bears on, each with how. Of a settled conflict, that says which holds."""
    entries = visit.project.entries
    pairs = [("Replaced by", found.successor), *(("In conflict with", other) for other in found.conflicts)]
    if isinstance(found.stored, Decision):
        pairs.append(("Replaces", found.stored.replaces or ""))
    for other in entries.all() if found.stands or found.status is Status.RETIRED else ():
        if other.id in found.conflicts or other is found:
            continue
        was_conflict = found.stored.disputes == other.id or other.stored.disputes == found.id
        if _holds_over(found, other) or (was_conflict and found.stands and not other.stands):
            pairs.append(("Holds over", other.id))
        elif _holds_over(other, found) or (was_conflict and other.stands and not found.stands):
            pairs.append(("Gives way to", other.id))
    return [(label, key) for label, key in pairs if key]


def fields_of(found: Entry) -> tuple[str, str]:
    """An entry's text and its reason."""
    return found.text, found.stored.why if isinstance(found.stored, Decision) else ""


def version(text: str) -> str:
    """A short hash of a field, as its page shows it and a browser sends it back."""
    return short_id(" ".join(shown(text).split()))


def archived(visit: Visit, entries: Iterable[Entry]) -> set[str]:
    """The IDs of those whose message is here. A git clone has the entries without the chats."""
    return {one.id for one in entries if one.passage.source and visit.project.archive.read(one.passage.source)}


def find_entry(visit: Visit) -> Entry:
    found = visit.project.entries.get(visit.text("id"))
    if found is None:
        message = "There is no such entry. It may have been reworded in its file, or be on another git branch."
        raise refusal(404, "unknown_entry", message)
    return found


def _holds_over(one: Entry, other: Entry) -> bool:
    return one.stands and isinstance(one.stored, Decision) and one.stored.restored_over == other.id

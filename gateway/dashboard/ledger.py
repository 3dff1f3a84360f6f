"""The decisions: their list, and each one's page."""

from collections import Counter
from collections.abc import Iterable

from aams.records import Decision, Status
from aams.text.names import short_id
from gateway.dashboard.references import document_key
from gateway.dashboard.rendering import shown
from gateway.dashboard.visit import Screen, Visit
from gateway.errors import refusal

DECISIONS = 25
ALL = "all"


def ledger(visit: Visit) -> Screen:
    status, chat, words = visit.choice("status", [*Status, ALL]), visit.text("chat"), visit.text("q").casefold().split()
    everything = visit.project.documents.decisions()
    found = [d for d in reversed(everything) if _holds(d, words) and (not chat or _is_from(d, chat))]
    page = visit.page([decision for decision in found if status in (ALL, decision.status)], DECISIONS)
    counts = Counter(decision.status for decision in found)
    values = {
        "page": page,
        "status": status,
        "counts": {**{each.value: counts[each] for each in Status}, ALL: len(found)},
        "blank": not everything,
        "archived": archived(visit, page.items),
    }
    return Screen("ledger", values)


def decision(visit: Visit) -> Screen:
    documents, tree, found = visit.project.documents, visit.project.tree, find_decision(visit)
    papers = [paper for paper in [documents.workpaper(found.workpaper)] if paper]
    stating = [paper for paper in documents.whitepapers() if paper.id in found.whitepapers]
    values = {
        "decision": found,
        "archived": archived(visit, [found]),
        "workpapers": [(paper.title, document_key(tree.relative(paper.path))) for paper in papers],
        "whitepapers": [(paper.title, document_key(tree.relative(paper.path))) for paper in stating],
        "related": [
            (label, key, documents.decision(key))
            for label, key in (
                ("Replaces", found.replaces),
                ("Replaced by", found.superseded_by),
                *(("In conflict with", other) for other in found.conflicts),
            )
            if key
        ],
        "seen": f"{version(found.text)}.{version(found.why)}",
        "problems": [],
    }
    return Screen("decision", values)


def version(text: str) -> str:
    """Of a field, as its page shows it and a browser sends it back."""
    return short_id(" ".join(shown(text).split()))


def archived(visit: Visit, decisions: Iterable[Decision]) -> set[str]:
    """The IDs of those whose message is here. A git clone has the ledger without the chats."""
    return {d.id for d in decisions if d.passage.source and visit.project.archive.read(d.passage.source)}


def find_decision(visit: Visit) -> Decision:
    found = visit.project.documents.decision(visit.text("id"))
    if found is None:
        raise refusal(404, "unknown_decision", "The ledger has no such entry. It may be on another git branch.")
    return found


def _holds(decision: Decision, words: list[str]) -> bool:
    text = f"{decision.id} {decision.text} {decision.why} {decision.passage.text}".casefold() if words else ""
    return all(word in text for word in words)


def _is_from(decision: Decision, chat: str) -> bool:
    return decision.passage.source is not None and decision.passage.source.chat == chat

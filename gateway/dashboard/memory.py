"""All that is remembered, the changes that wait for a person, and those that can be undone."""

from collections import Counter
from collections.abc import Callable, Iterable

from aams.memory.entry import MemoryRecord
from aams.records import DocumentError, Source
from checkpoint.entries import checks
from checkpoint.entries.record import Entry
from checkpoint.entries.runs import Run, State
from gateway.dashboard.entry import archived, fields_of, related
from gateway.dashboard.visit import PageResponse, Redirect, Visit

ENTRIES = 50
RUNS = 20
ALL = "all"
KINDS = {
    "rule": "rules",
    "decision": "decisions",
    "question": "questions",
    "skill": "skills",
    **dict.fromkeys(("user", "feedback", "context"), "facts"),
    "code": "code candidates",
}


def memory(visit: Visit) -> PageResponse:
    project, store = visit.project, visit.project.memory
    pending, proposed, now = store.pending(), checks.waiting(project.entries), store.now()
    words, chat = visit.text("q").casefold().split(), visit.text("chat")
    lists: dict[str, list[Entry]] = {"entries": [], "past": []}
    for entry in reversed(project.entries.all()):
        if _holds(entry, words) and (not chat or (entry.passage.source and entry.passage.source.chat == chat)):
            lists["entries" if entry.stands and not "" < entry.expires <= now else "past"].append(entry)
    counts = {
        "review": len(pending) + len(proposed),
        **{name: len(found) for name, found in lists.items()},
        "changes": store.journal.count(),
    }
    is_asked_for = any(map(visit.text, ("q", "chat", "kind")))
    show = visit.choice("show", ["review" if counts["review"] and not is_asked_for else "entries", *counts])
    values: dict[str, object] = {"show": show, "counts": counts, "problems": project.problems()}
    if show in lists:
        return PageResponse("memory", values | _listing(visit, lists[show]))
    places = visit.page(range(len(pending) if show == "review" else counts["changes"]), RUNS)
    listed = pending if show == "review" else store.runs(places.offset + RUNS)
    shown = listed[places.offset : places.offset + RUNS]
    sources = _sources(visit, (change.entry for run in shown for change in run.changes))
    with_checks = [entry for entry, _ in proposed] if show == "review" else []
    values |= {"proposed": with_checks, "archived": archived(visit, with_checks)}
    return PageResponse("memory", values | {"page": places, "runs": shown, "sources": sources})


def _listing(visit: Visit, entries: list[Entry]) -> dict[str, object]:
    kind = visit.choice("kind", [ALL, *dict.fromkeys(KINDS.values())])
    counts = Counter(KINDS[entry.kind] for entry in entries)
    page = visit.page([entry for entry in entries if kind in (ALL, KINDS[entry.kind])], ENTRIES)
    return {
        "page": page,
        "kind": kind,
        "kinds": {ALL: len(entries), **{name: counts[name] for name in KINDS.values() if counts[name] or name == kind}},
        "covered": visit.project.memory.covered(),
        "archived": archived(visit, page.items),
        "related": {entry.id: related(visit, entry) for entry in page.items},
        "just_retired": list(filter(None, map(visit.project.entries.get, visit.text("ids").split()))),
    }


def _holds(entry: Entry, words: list[str]) -> bool:
    text = " ".join([entry.id, *fields_of(entry), entry.passage.text]).casefold() if words else ""
    return all(word in text for word in words)


def approve(visit: Visit) -> Redirect:
    _settle(visit, visit.project.memory.approve, "applied")
    return Redirect(visit.url("memory", done="approved"))


def reject(visit: Visit) -> Redirect:
    _settle(visit, visit.project.memory.reject, "rejected")
    return Redirect(visit.url("memory", done="rejected"))


def undo(visit: Visit) -> Redirect:
    store = visit.project.memory
    _settle(visit, store.undo, "undone")
    redone = store.journal.takes_back(store.journal.get(visit.number("run")))
    return Redirect(visit.url("memory", show="changes", done="redone" if redone else "undone"))


def _settle(visit: Visit, change: Callable[[int], Run], wanted: State) -> None:
    """A double click sends a form twice. To find the run as it was asked to be is no error."""
    try:
        change(visit.number("run"))
    except DocumentError:
        if visit.project.memory.journal.get(visit.number("run")).state != wanted:
            raise


def _sources(visit: Visit, entries: Iterable[MemoryRecord]) -> dict[str, Source]:
    """The messages that entries rest on, where the archive has them."""
    named = {entry.source: entry.message for entry in entries}
    return {name: source for name, source in named.items() if source and visit.project.archive.read(source)}

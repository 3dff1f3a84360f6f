"""What is remembered, the changes that wait for a person, and those that can be undone."""

from collections.abc import Callable, Iterable

from aams.memory.entry import MemoryRecord
from aams.records import DocumentError, Source
from checkpoint.entries import life
from checkpoint.entries.runs import Run, State
from gateway.dashboard.visit import Redirect, Screen, Visit

ENTRIES = 50
RUNS = 20


def memory(visit: Visit) -> Screen:
    store = visit.project.memory
    pending, now, entries = store.pending(), store.now(), store.entries(everything=True)
    lists = {
        "entries": [entry for entry in entries if entry.in_force(now)],
        "past": [entry for entry in entries if not entry.in_force(now)],
    }
    with store.db.read() as db:
        (runs,) = db.execute("SELECT count(*) FROM memory_runs").fetchone()
    counts = {"review": len(pending), **{name: len(found) for name, found in lists.items()}, "changes": runs}
    show = visit.choice("show", ["review" if pending else "entries", *counts])
    values: dict[str, object] = {"show": show, "counts": counts, "problems": store.problems()}
    if show in lists:
        page = visit.page(lists[show], ENTRIES)
        return Screen(
            "memory", values | {"page": page, "covered": store.covered(), "sources": _sources(visit, page.items)}
        )
    places = visit.page(range(counts[show]), RUNS)
    listed = pending if show == "review" else store.runs(places.offset + RUNS)
    shown = listed[places.offset : places.offset + RUNS]
    sources = _sources(visit, (change.entry for run in shown for change in run.changes))
    return Screen("memory", values | {"page": places, "runs": shown, "sources": sources})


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


def retire(visit: Visit) -> Redirect:
    store, key = visit.project.memory, visit.text("id")
    try:
        life.retire(visit.project.entries, key)
    except DocumentError:
        if not any(entry.id == key and entry.status == "retired" for entry in store.entries(everything=True)):
            raise
    return Redirect(visit.url("memory", show="entries", done="retired"))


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

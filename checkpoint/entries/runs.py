"""Sets of changes to the store: applied once, held for approval, or undone."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from aams.documents import Documents
from aams.memory.entry import Change, MemoryRecord
from aams.memory.formats import from_record, record
from aams.memory.listing import update_listing
from aams.memory.store import Store
from aams.records import DocumentError
from checkpoint.storage.database import Database

State = Literal["applying", "applied", "waiting", "rejected", "undone"]
_SELECT = "SELECT id, at, title, state, reason, undoes, changes FROM memory_runs"
_NEXT = "(SELECT coalesce(max(applied), 0) + 1 FROM memory_runs)"
# A run with all that undid and redid it.
_FAMILY = "WITH RECURSIVE family(key) AS (SELECT ? UNION SELECT id FROM memory_runs JOIN family ON undoes = key)"


@dataclass(frozen=True)
class Run:
    id: int  # 0 until it is stored
    at: str
    title: str
    state: State
    reason: str  # why it waits, or waited, for approval
    undoes: int | None
    changes: tuple[Change, ...]

    @property
    def lines(self) -> list[str]:
        return [describe(change) for change in self.changes]


def describe(change: Change) -> str:
    before, after, entry = change.before, change.after, change.entry
    if after is None:
        verb = "remove"
    elif before is None or (before.status != "in force" and after.status == "in force"):
        verb = "add" if before is None else "restore"
    elif before.status != after.status:
        verb = "supersede" if after.status == "superseded" else "retire"
    else:
        verb = "edit" if before.text != after.text else "reclassify" if before.kind != after.kind else "update"
    details = [
        f"by {entry.successor}" if verb == "supersede" else "",
        f"from {', '.join(entry.covers)}" if entry.covers else "",
        f'on "{entry.quote}"' if entry.quote and verb == "add" else "",
        f"{entry.basis}: {entry.source}" if entry.source and verb == "add" else "",
    ]
    more = "; ".join(filter(None, details))
    return " ".join(f"{verb} {entry.kind} {entry.id}: {entry.text}".split()) + (f" ({more})" if more else "")


class Runs:
    def __init__(self, db: Database, store: Store, documents: Documents, written: Callable[[], object]) -> None:
        self._db, self._store, self._documents = db, store, documents
        self._written = written  # called when the files have changed

    def commit(self, runs: Sequence[Run], marks: Mapping[str, int]) -> list[Run]:
        """Store the runs and the marks in one transaction, then change the files. Returns the runs as stored."""
        with self._store.tree.lock():
            self.recover()
            keys = []
            ready = [(run, run.changes if run.state == "waiting" else self._current(run)) for run in runs]
            with self._db.write() as db:
                for run, changes in ready:
                    if changes and (key := _insert(db, run, changes)):
                        keys.append(key)
                db.executemany("INSERT OR REPLACE INTO memory_marks VALUES (?, ?)", marks.items())
            self.recover()
        return [self.get(key) for key in keys]

    def recover(self) -> None:
        """Finish what was begun. Entries that someone has changed since are left as they are."""
        if not self._select("WHERE state = 'applying' LIMIT 1"):
            return
        with self._store.tree.lock():
            for run in self._select("WHERE state = 'applying' ORDER BY applied"):
                entries = self._store.load().entries
                changes = [change for change in run.changes if change.onto(entries.get(change.entry.id))]
                self._store.apply([c for change in changes if (c := change.onto(entries.get(change.entry.id)))])
                with suppress(DocumentError, OSError):  # only a view; the documents report what is wrong with it
                    update_listing(self._store, self._documents, changes)
                with self._db.write() as db:
                    db.execute("UPDATE memory_runs SET state = 'applied' WHERE id = ?", (run.id,))
            self._written()

    def get(self, key: int) -> Run:
        found = self._select("WHERE id = ?", key) if 0 < key < 2**62 else []
        if not found:
            raise DocumentError(f"There is no run {key}. `baton memory runs` lists them.")
        return found[0]

    def newest(self, limit: int) -> list[Run]:
        return self._select("ORDER BY id DESC LIMIT ?", limit)

    def waiting(self) -> list[Run]:
        return self._select("WHERE state = 'waiting' ORDER BY id")

    def approve(self, key: int) -> Run:
        with self._store.tree.lock():
            self.recover()
            changes = self._current(self._waiting(key), "Reject it, and the curator will look again.")
            with self._db.write() as db:
                db.execute(
                    f"UPDATE memory_runs SET state = 'applying', applied = {_NEXT}, changes = ? WHERE id = ?",
                    (_dump(changes), key),
                )
            self.recover()
        return self.get(key)

    def reject(self, key: int) -> Run:
        with self._store.tree.lock(), self._db.write() as db:
            db.execute("UPDATE memory_runs SET state = 'rejected' WHERE id = ?", (self._waiting(key).id,))
        return self.get(key)

    def undo(self, key: int | None, now: str) -> Run:
        """Take a run back; without `key`, the one that took effect last. The undo is a run too, and can be undone."""
        with self._store.tree.lock():
            self.recover()
            last = self._select("WHERE state = 'applied' AND undoes IS NULL ORDER BY applied DESC LIMIT 1")
            if key is None and not last:
                raise DocumentError("There is nothing to undo.")
            run = last[0] if key is None else self.get(key)
            if run.state != "applied":
                raise DocumentError(f"Run {run.id} is {run.state}, so it can't be undone.")
            back = tuple(Change(change.after, change.before) for change in run.changes)
            first, again = self._lineage(run)[-1], self.takes_back(run)
            undoing = Run(0, now, f"{'redo' if again else 'undo'} of run {first}", "applying", "", run.id, back)
            changes = self._current(undoing, "Undo the later run first, or change the entry with `baton memory edit`.")
            with self._db.write() as db:
                db.execute(f"{_FAMILY} UPDATE memory_runs SET state = 'undone' WHERE id IN family", (first,))
                if again:
                    db.execute("UPDATE memory_runs SET state = 'applied' WHERE id = ?", (first,))
                made = _insert(db, undoing, changes)
            self.recover()
        return self.get(made)

    def takes_back(self, run: Run) -> bool:
        """Whether a run is an undo. One that undid an undo is none: it made the first change again."""
        return len(self._lineage(run)) % 2 == 0

    def entries(self) -> list[MemoryRecord]:
        """Every entry that some run knows, also those that were only proposed, or undone."""
        return [change.entry for run in self._select("ORDER BY id") for change in run.changes]

    def erase(self, ids: set[str], phrases: Sequence[str]) -> None:
        """Take out of every run the changes to these entries, and those that hold one of the phrases."""
        with self._db.write() as db:
            for run in self._select(""):
                kept = [change for change in run.changes if not _concerns(change, ids, phrases)]
                if not kept or any(phrase.casefold() in run.reason.casefold() for phrase in phrases):
                    db.execute("DELETE FROM memory_runs WHERE id = ?", (run.id,))
                elif len(kept) < len(run.changes):
                    db.execute("UPDATE memory_runs SET changes = ? WHERE id = ?", (_dump(kept), run.id))

    def marks(self) -> dict[str, int]:
        with self._db.read() as db:
            return dict(db.execute("SELECT name, value FROM memory_marks"))

    def _lineage(self, run: Run) -> list[int]:
        """The run's ID, that of the run which it undid, and so on. `forget` may have erased an earlier one."""
        if run.undoes is None:
            return [run.id]
        earlier = self._select("WHERE id = ?", run.undoes)
        return [run.id, *(self._lineage(earlier[0]) if earlier else [run.undoes])]

    def _waiting(self, key: int) -> Run:
        run = self.get(key)
        if run.state != "waiting":
            raise DocumentError(f"Run {key} is {run.state}; it doesn't wait for approval.")
        return run

    def _current(self, run: Run, fix: str = "") -> tuple[Change, ...]:
        """A run's changes as they apply now. One that clashes is refused with `fix`, or left out if there is none."""
        contents = self._store.load()
        changes = []
        for change in run.changes:
            current = change.onto(contents.entries.get(change.entry.id))
            if current is None and fix:
                cause = next(iter(contents.broken.values()), f"{change.entry.id} has changed since that run. {fix}")
                raise DocumentError(cause)
            if current and current.before != current.after:
                changes.append(current)
        self._store.check(changes)
        return tuple(changes)

    def _select(self, clause: str, *values: int) -> list[Run]:
        with self._db.read() as db:
            rows = db.execute(f"{_SELECT} {clause}", values).fetchall()
        return [
            Run(key, at, title, state, reason, undoes, _load(changes))
            for key, at, title, state, reason, undoes, changes in rows
        ]


def _concerns(change: Change, ids: set[str], phrases: Sequence[str]) -> bool:
    texts = [f"{e.text}\n{e.quote}\n{e.topic}".casefold() for e in (change.before, change.after) if e]
    return change.entry.id in ids or any(phrase.casefold() in text for phrase in phrases for text in texts)


def _insert(db: sqlite3.Connection, run: Run, changes: Sequence[Change]) -> int:
    """The new run's ID, or 0 for a proposal that is waiting already or was rejected before."""
    essence = sorted((change.entry.id, change.entry.status, change.entry.kind) for change in changes)
    digest = hashlib.sha256(json.dumps(essence).encode()).hexdigest()
    asked = "SELECT 1 FROM memory_runs WHERE state IN ('waiting', 'rejected') AND digest = ?"
    if run.state == "waiting" and db.execute(asked, (digest,)).fetchone():
        return 0
    inserted = db.execute(
        "INSERT INTO memory_runs (at, title, state, reason, undoes, digest, changes, applied)"
        f" VALUES (?, ?, ?, ?, ?, ?, ?, {'NULL' if run.state == 'waiting' else _NEXT})",
        (run.at, run.title, run.state, run.reason, run.undoes, digest, _dump(changes)),
    )
    return inserted.lastrowid or 0


def _dump(changes: Sequence[Change]) -> str:
    return json.dumps([[entry and record(entry) for entry in (change.before, change.after)] for change in changes])


def _load(text: str) -> tuple[Change, ...]:
    pairs: list[list[Any]] = json.loads(text)
    return tuple(Change(*(values and from_record(values) for values in pair)) for pair in pairs)

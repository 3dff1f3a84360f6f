"""Sets of changes to the store: applied once, held for approval, or undone."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, cast

from sqlmodel import Session, col, delete, func, select, update
from sqlmodel.sql.expression import SelectOfScalar

from aams.documents import Documents
from aams.memory.entry import Change, MemoryRecord
from aams.memory.formats import from_record, record
from aams.memory.listing import update_listing
from aams.memory.store import Store
from aams.records import DocumentError
from checkpoint.storage.database import Database
from checkpoint.storage.schema import insert_all
from checkpoint.storage.tables import MemoryMark, RunRow

State = Literal["applying", "applied", "waiting", "rejected", "undone"]
_ALL = select(RunRow).order_by(col(RunRow.id))
_APPLYING = select(RunRow).where(RunRow.state == "applying").order_by(col(RunRow.applied))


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
                insert_all(db, MemoryMark, [{"name": name, "value": marks[name]} for name in marks], replace=True)
            self.recover()
        return [self.get(key) for key in keys]

    def recover(self) -> None:
        """Finish what was begun. Entries that someone has changed since are left as they are."""
        if not self._select(_APPLYING):
            return
        with self._store.tree.lock():
            for run in self._select(_APPLYING):
                entries = self._store.load().entries
                changes = [change for change in run.changes if change.onto(entries.get(change.entry.id))]
                self._store.apply([c for change in changes if (c := change.onto(entries.get(change.entry.id)))])
                with suppress(DocumentError, OSError):  # only a view; the documents report what is wrong with it
                    update_listing(self._store, self._documents, changes)
                with self._db.write() as db:
                    _update(db, run.id, state="applied")
            self._written()

    def get(self, key: int) -> Run:
        found = self._select(select(RunRow).where(RunRow.id == key)) if 0 < key < 2**62 else []
        if not found:
            raise DocumentError(f"There is no run {key}. `baton memory runs` lists them.")
        return found[0]

    def newest(self, limit: int) -> list[Run]:
        return self._select(select(RunRow).order_by(col(RunRow.id).desc()).limit(limit))

    def count(self) -> int:
        with self._db.read() as db:
            return db.exec(select(func.count()).select_from(RunRow)).one()

    def waiting(self) -> list[Run]:
        return self._select(_ALL.where(RunRow.state == "waiting"))

    def approve(self, key: int) -> Run:
        with self._store.tree.lock():
            self.recover()
            changes = self._current(self._waiting(key), "Reject it, and the curator will look again.")
            with self._db.write() as db:
                _update(db, key, state="applying", applied=_next_place(db), changes=_dump(changes))
            self.recover()
        return self.get(key)

    def reject(self, key: int) -> Run:
        with self._store.tree.lock(), self._db.write() as db:
            _update(db, self._waiting(key).id, state="rejected")
        return self.get(key)

    def undo(self, key: int | None, now: str) -> Run:
        """Take a run back; without `key`, the one that took effect last. The undo is a run too, and can be undone."""
        with self._store.tree.lock():
            self.recover()
            in_effect = select(RunRow).where(RunRow.state == "applied", col(RunRow.undoes).is_(None))
            last = self._select(in_effect.order_by(col(RunRow.applied).desc()).limit(1))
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
                family = [first]  # grows by all that undid and redid it
                for member in family:
                    family += db.exec(select(RunRow.id).where(RunRow.undoes == member))
                    _update(db, member, state="applied" if again and member == first else "undone")
                made = _insert(db, undoing, changes)
            self.recover()
        return self.get(made)

    def takes_back(self, run: Run) -> bool:
        """Whether a run is an undo. One that undid an undo is none: it made the first change again."""
        return len(self._lineage(run)) % 2 == 0

    def entries(self) -> list[MemoryRecord]:
        """Every entry that some run knows, also those that were only proposed, or undone."""
        return [change.entry for run in self._select(_ALL) for change in run.changes]

    def erase(self, ids: set[str], phrases: Sequence[str]) -> None:
        """Take out of every run the changes to these entries, and those that hold one of the phrases."""
        with self._db.write() as db:
            for run in self._select(_ALL):
                kept = [change for change in run.changes if not _concerns(change, ids, phrases)]
                if not kept or any(phrase.casefold() in run.reason.casefold() for phrase in phrases):
                    db.exec(delete(RunRow).where(col(RunRow.id) == run.id))
                elif len(kept) < len(run.changes):
                    _update(db, run.id, changes=_dump(kept))

    def marks(self) -> dict[str, int]:
        with self._db.read() as db:
            return dict(db.exec(select(MemoryMark.name, MemoryMark.value)).all())

    def _lineage(self, run: Run) -> list[int]:
        """The run's ID, that of the run which it undid, and so on. `forget` may have erased an earlier one."""
        if run.undoes is None:
            return [run.id]
        earlier = self._select(select(RunRow).where(RunRow.id == run.undoes))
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

    def _select(self, query: SelectOfScalar[RunRow]) -> list[Run]:
        with self._db.read() as db:
            rows = db.connection().execute(query).all()
        return [Run(r.id, r.at, r.title, cast(State, r.state), r.reason, r.undoes, _load(r.changes)) for r in rows]


def _update(db: Session, key: int, **values: object) -> None:
    db.exec(update(RunRow).where(col(RunRow.id) == key).values(values))


def _next_place(db: Session) -> int:
    return (db.exec(select(func.max(RunRow.applied))).one() or 0) + 1


def _concerns(change: Change, ids: set[str], phrases: Sequence[str]) -> bool:
    texts = [f"{e.text}\n{e.quote}\n{e.topic}".casefold() for e in (change.before, change.after) if e]
    return change.entry.id in ids or any(phrase.casefold() in text for phrase in phrases for text in texts)


def _insert(db: Session, run: Run, changes: Sequence[Change]) -> int:
    """The new run's ID, or 0 for a proposal that is waiting already or was rejected before."""
    essence = sorted((change.entry.id, change.entry.status, change.entry.kind) for change in changes)
    digest = hashlib.sha256(json.dumps(essence).encode()).hexdigest()
    asked = select(RunRow.id).where(col(RunRow.state).in_(["waiting", "rejected"]), RunRow.digest == digest)
    if run.state == "waiting" and db.exec(asked).first():
        return 0
    row = RunRow(
        at=run.at,
        title=run.title,
        state=run.state,
        reason=run.reason,
        undoes=run.undoes,
        digest=digest,
        applied=None if run.state == "waiting" else _next_place(db),
        changes=_dump(changes),
    )
    db.add(row)
    db.flush()
    return row.id


def _dump(changes: Sequence[Change]) -> str:
    return json.dumps([[entry and record(entry) for entry in (change.before, change.after)] for change in changes])


def _load(text: str) -> tuple[Change, ...]:
    pairs: list[list[Any]] = json.loads(text)
    return tuple(Change(*(values and from_record(values) for values in pair)) for pair in pairs)

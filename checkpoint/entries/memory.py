"""The memory's files: facts, skills and rules. Every change to them is a run, which can be undone."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from sqlmodel import col, delete, select

from aams.disk.file_stamps import fingerprint, looked
from aams.documents import Documents
from aams.memory.entry import Kind, MemoryRecord, Origin, covered, fact_kind, new_entry, stamp
from aams.memory.formats import from_record, record
from aams.memory.guides import Guide, guide_files, read_guide
from aams.memory.store import MemoryContents, Store
from aams.records import Check, DocumentError, Passage
from aams.tree import Tree
from checkpoint.archive import Archive
from checkpoint.entries.forgetting import Forgotten, forget
from checkpoint.entries.jobs import Jobs
from checkpoint.entries.plan import Plan
from checkpoint.entries.runs import Run, Runs
from checkpoint.entries.settings import MemorySettings
from checkpoint.storage.database import Database
from checkpoint.storage.tables import LastRead, MemoryMark

T = TypeVar("T")
_UNTOLD = "untold:"  # begins the marks of entries whose change the user has yet to hear of
_MOST_TOLD = 8  # in one reply; the others wait for the next
_WAITING_TO_BE_TOLD = select(MemoryMark.name).where(col(MemoryMark.name).op("GLOB")(f"{_UNTOLD}*")).limit(_MOST_TOLD)


class _Loaded(NamedTuple):
    fingerprint: str | None
    records: Sequence[MemoryRecord] = ()
    problems: Sequence[str] = ()


class Memory:
    def __init__(self, tree: Tree, db: Database, documents: Documents, archive: Archive) -> None:
        self.tree, self.db, self.documents, self.archive = tree, db, documents, archive
        self.settings = MemorySettings()
        self.clock: Callable[[], datetime] = lambda: datetime.now(UTC)
        self.store = Store(tree)
        self.journal = Runs(db, self.store, documents, self._read)  # so that the last good state is the newest
        self.jobs = Jobs(db)
        self.failure = ""  # why the curator's last run in the background failed
        self._personal: Store | None = None
        self._reading = _Loaded(None)
        self._guides: tuple[str, list[Guide]] = ("", [])

    def configure(self, settings: MemorySettings) -> None:
        if settings.personal != self.settings.personal:
            folder = Path(settings.personal).expanduser()
            tree = Tree(folder) if settings.personal and folder.is_absolute() else None
            # A project can't be the personal layer, or its facts would reach every other.
            self._personal = Store(tree) if tree and not tree.workpapers.exists() else None
        self.settings = settings

    def now(self) -> str:
        return stamp(self.clock())

    def records(self) -> Sequence[MemoryRecord]:
        """The entries of the project and the personal layer. The same object is returned until a file changes."""
        return looked((self, self.tree.epoch), self._read).records

    def guides(self) -> list[Guide]:
        """A person's own files in `GUIDELINES/` and `TOOLS/skills/`."""
        files = guide_files(self.tree, self.store.files)
        if (current := fingerprint(files)) != self._guides[0]:
            self._guides = current, list(filter(None, (read_guide(self.tree, path) for path in files)))
        return self._guides[1]

    def remember(self, topic: str, text: str, passage: Passage | None) -> MemoryRecord:
        """Store what a model wrote with `baton_write`. Unless its topic is a type, the curator gives it one later."""

        def write(plan: Plan) -> MemoryRecord:
            kind = fact_kind(topic)
            entry = self.fact(plan, kind or Kind.CONTEXT, text, passage, "" if kind else topic)
            return plan.add(replace(entry, expires="") if kind is None and entry.origin is Origin.USER else entry)

        return self._change("baton_write", write)

    def fact(self, plan: Plan, kind: Kind, text: str, passage: Passage | None, topic: str = "") -> MemoryRecord:
        """Plan a new fact, dated by the time at which its passage was said."""
        said = self.archive.read(passage.source) if passage and passage.source else []
        return plan.fact(kind, text, passage, said[0].when if said else "", topic)

    def set_undone(self, keys: Collection[str], undone: bool) -> None:
        """Take these entries out of force and restore what they replaced, or the reverse.

        One said again elsewhere stays.
        """

        def write(plan: Plan) -> None:
            entries = list(plan.entries.values())
            for entry in entries:
                if entry.id in keys and entry.seen == 1 and not entry.edited:
                    plan.put(replace(entry, status="undone" if undone else "in force"))
                    for old in entries:
                        if old.successor == entry.id and old.status in ("in force", "superseded"):
                            plan.put(replace(old, status="in force" if undone else "superseded"))

        if self._load().keys() & keys:
            self._change("a chat was edited", write)

    def set_conflict(self, key: str, other: str) -> None:
        title = "a conflict" if other else "a conflict was settled"
        self._change(title, lambda plan: plan.put(replace(plan.get(key), disputes=other)))

    def set_checks(self, key: str, checks: Sequence[Check]) -> None:
        self._change("its checks changed", lambda plan: plan.put(plan.get(key).with_checks(checks)))

    def set_author(self, key: str, author: str) -> None:
        self._change("its author changed", lambda plan: plan.put(replace(plan.get(key), author=author)))

    def take_untold(self) -> list[str]:
        """The IDs of the user's entries that the curator has replaced or disputed. Each is given out once."""
        with self.db.read() as db:
            names = db.connection().scalars(_WAITING_TO_BE_TOLD).all()
        if names:
            with self.db.write() as db:
                db.exec(delete(MemoryMark).where(col(MemoryMark.name).in_(names)))
        return [name.removeprefix(_UNTOLD) for name in names]

    def problems(self) -> list[str]:
        problems = list(looked((self, self.tree.epoch), self._read).problems)
        try:
            self.journal.recover()
        except (DocumentError, OSError, sqlite3.Error) as error:
            problems.append(f"A change to the memory is waiting to be written. {error}")
        if self.settings.personal and self._personal is None:
            problems.append(
                f"[memory] personal is {self.settings.personal!r}. Give the full path of a folder that is no project."
            )
        return problems + [self.failure] * bool(self.failure)

    def _read(self) -> _Loaded:
        stores = [*filter(None, [self._personal]), self.store]
        if _fingerprint(stores) != self._reading.fingerprint:
            self._recover()  # the change may be half of a run
            current = _fingerprint(stores)
            records: dict[str, MemoryRecord] = {}
            problems: list[str] = []
            for store in stores:
                contents = store.load()
                records |= {one.id: one for one in self._last_read(store, contents)} | contents.entries
                where = "" if store is self.store else f"In {store.tree.project}: "
                problems += [where + problem for problem in contents.broken.values()]
            self._reading = _Loaded(current, [_with_words(one, records) for one in records.values()], problems)
        return self._reading

    def _last_read(self, store: Store, contents: MemoryContents) -> Iterable[MemoryRecord]:
        """What the broken files held before. That of the others is kept for when they break."""
        found: list[MemoryRecord] = []
        with suppress(sqlite3.Error):
            with self.db.read() as db:
                kept = dict(db.exec(select(LastRead.file, LastRead.records)).all())
            for path in store.files:
                known = kept.get(str(path), "[]")
                held = json.dumps([record(one) for one in contents.entries.values() if store.home(one) == path])
                if path in contents.broken:
                    found += map(from_record, json.loads(known))
                elif held != known:
                    with self.db.write() as db:
                        db.merge(LastRead(file=str(path), records=held))
        return found

    def entries(self, everything: bool = False) -> list[MemoryRecord]:
        """The entries in force, rules first and oldest first; with `everything`, also the expired and the history."""
        now, order = self.now(), list(Kind)
        entries = [entry for entry in self._load().values() if everything or entry.in_force(now)]
        return sorted(entries, key=lambda entry: (order.index(entry.kind), entry.created, entry.id))

    def covered(self) -> dict[str, str]:
        """Map each entry that a skill or rule stands for to the ID of that skill or rule."""
        return covered(self._load().values(), self.now())

    def pending(self) -> list[Run]:
        return self.journal.waiting()

    def runs(self, limit: int = 20) -> list[Run]:
        return self.journal.newest(limit)

    def approve(self, run: int) -> Run:
        return self.journal.approve(run)

    def reject(self, run: int) -> Run:
        rejected = self.journal.reject(run)

        def write(plan: Plan) -> None:
            for change in rejected.changes:
                plan.end_conflicts(change.entry.id)

        self._change("a conflict was settled", write)
        return rejected

    def undo(self, run: int | None = None) -> Run:
        return self.journal.undo(run, self.now())

    def add(self, kind: Kind, text: str, personal: bool = False, checks: Sequence[Check] = ()) -> MemoryRecord:
        """Store what a person typed."""

        def write(plan: Plan) -> MemoryRecord:
            return plan.add(
                new_entry(kind, text, Origin.PERSON, plan.now, expires=plan.expiry(kind)).with_checks(checks)
            )

        return self._change("added by hand", write, personal)

    def edit(self, key: str, text: str | None = None, kind: Kind | None = None, personal: bool = False) -> MemoryRecord:
        def write(plan: Plan) -> MemoryRecord:
            entry = plan.get(key)
            if text is not None:
                said = entry.quote or (entry.text if entry.message and not entry.edited else "")
                typed = new_entry(entry.kind, text, Origin.PERSON, plan.now)
                entry = plan.put(replace(entry, text=typed.text, origin=Origin.PERSON, quote=said))
            if kind is not None:
                plan.classify(entry, kind)
            return plan.get(key)

        return self._change("edited by hand", write, personal)

    def end(self, key: str, successor: str = "") -> MemoryRecord:
        """Retire an entry with those that it stands for, or put `successor` in their place."""

        def write(plan: Plan) -> MemoryRecord:
            entry = plan.get(key)
            for member in plan.family(entry, but=successor):
                plan.put(replace(member, status="superseded" if successor else "retired", successor=successor))
            return entry

        is_personal = key not in self._load() and self._personal is not None
        return self._change("replaced" if successor else "retired by hand", write, is_personal)

    def restore(self, key: str) -> MemoryRecord:
        def write(plan: Plan) -> MemoryRecord:
            if entry := plan.entries.get(key[:2].upper() + key[2:].lower(), plan.entries.get(key)):
                return plan.restore(entry)
            raise DocumentError(f"No memory entry has the ID {key[:40]!r}. `baton memory list --all` shows them.")

        return self._change("restored by hand", write, key not in self._load() and self._personal is not None)

    def forget(self, what: str) -> Forgotten:
        """Remove the entry with this ID, or everything that holds these words. This can't be undone."""
        return forget(what, self.store, self._personal, self.journal, self.db, self.documents, self.archive)

    def personal(self) -> Store:
        if self._personal is None:
            raise DocumentError('There is no personal layer. Set one under [memory] in models.toml: personal = "~/x".')
        return self._personal

    def plan(self) -> Plan:
        return Plan(self._load(), self.settings, self.now(), self.documents.quotes() == "local", self.tree.author)

    def commit(self, plan: Plan, title: str) -> list[Run]:
        """The curator's changes. The user is told of those that touch their own entries."""
        planned = plan.runs(title)
        untold = {_UNTOLD + entry.id: 1 for entry in plan.displaced()} if planned else {}
        return self.journal.commit(planned, plan.marks | untold)

    def _load(self) -> dict[str, MemoryRecord]:
        self._recover()
        return self.store.load().entries

    def _recover(self) -> None:
        with suppress(DocumentError, OSError, sqlite3.Error):  # `problems` tells
            self.journal.recover()

    def _change(self, title: str, write: Callable[[Plan], T], personal: bool = False) -> T:
        store = self.personal() if personal else self.store
        if personal:
            store.tree.project.mkdir(parents=True, exist_ok=True)
        with store.tree.lock():
            plan = Plan(store.load().entries, self.settings, self.now()) if personal else self.plan()
            result = write(plan)
            if personal:  # the journal is this project's, and that layer is every project's
                store.apply([change for run in plan.runs(title, guarded=False) for change in run.changes])
            else:
                self.journal.commit(plan.runs(title, guarded=False), {})
        return result


def _with_words(entry: MemoryRecord, entries: dict[str, MemoryRecord]) -> MemoryRecord:
    """Format 1 has a skill or rule in the model's wording alone. The user's words are in what it covers."""
    below = [entries[key].words for key in entry.covers if key in entries]
    if entry.basis is not Origin.USER or entry.quote or not below or entry.text in below:
        return entry
    return replace(entry, quote=below[-1])


def _fingerprint(stores: Iterable[Store]) -> str:
    return " | ".join(store.fingerprint() for store in stores)

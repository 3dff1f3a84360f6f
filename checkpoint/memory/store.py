"""A project's memory, as the rest of Baton uses it."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from aams.disk.file_stamps import looked
from aams.documents import Documents
from aams.memory.entry import Entry, Kind, Origin, covered, fact_kind, new_entry, stamp
from aams.memory.store import Store
from aams.records import DocumentError, Passage, Source
from aams.text.plain import one_line, shorten
from aams.tree import Tree
from checkpoint.archive import Archive
from checkpoint.memory.forgetting import Forgotten, forget
from checkpoint.memory.index import Index
from checkpoint.memory.injection import build_injection
from checkpoint.memory.jobs import Jobs
from checkpoint.memory.news import News
from checkpoint.memory.plan import Plan
from checkpoint.memory.provenance import borrowed
from checkpoint.memory.runs import Run, Runs
from checkpoint.memory.settings import MemorySettings
from checkpoint.storage.database import Database

T = TypeVar("T")


class Memory:
    def __init__(self, tree: Tree, db: Database, documents: Documents, archive: Archive) -> None:
        self.tree, self.db, self.documents, self.archive = tree, db, documents, archive
        self.settings = MemorySettings()
        self.clock: Callable[[], datetime] = lambda: datetime.now(UTC)
        self.store = Store(tree)
        self.index = Index(archive, self.store)
        self.journal = Runs(db, self.store, documents)
        self.jobs = Jobs(db)
        self.news = News(db, self.store)
        self.failure = ""  # why the curator's last run in the background failed

    def configure(self, settings: MemorySettings) -> None:
        if settings.personal != self.settings.personal:
            folder = Path(settings.personal).expanduser()
            tree = Tree(folder) if settings.personal and folder.is_absolute() else None
            # A project can't be the personal layer, or its facts would reach every other.
            self.index.personal = Store(tree) if tree and not tree.workpapers.exists() else None
        self.settings = settings

    def now(self) -> str:
        return stamp(self.clock())

    def injection(self, task: str, window: int, at_most: int) -> str:
        self.refresh()
        self.news.may_wait = True  # `baton curate` runs in a process of its own
        return build_injection(self.index, task, min(at_most, int(window * self.settings.share)), self.now())

    def search(self, query: str, limit: int) -> list[str]:
        """Labelled lines, also of entries that are covered, expired or out of force. A person's files are not here."""
        self.refresh()
        now = self.now()
        found = [line for line in self.index.matching(query, 4 * limit) if line.label]
        return [
            f"[{line.label}{', EXPIRED' if '' < line.expires <= now else ''}] {shorten(one_line(line.line), 700)}"
            for line in found[:limit]
        ]

    def remember(self, topic: str, text: str, passage: Passage | None, replaces: str | None = None) -> str:
        """Store what a model wrote with `baton_write`. Unless its topic is a type, the curator gives it one later."""

        def write(plan: Plan) -> Entry:
            kind = fact_kind(topic)
            entry = self.fact(plan, kind or Kind.CONTEXT, text, passage, "" if kind else topic)
            if kind is None and entry.origin is Origin.USER:
                entry = replace(entry, expires="")
            old = plan.entries.get((replaces or "").strip())
            repeated = old is not None and old.successor == entry.id
            return plan.add(entry, [plan.get(replaces)] if replaces and not repeated else [])

        return self._change("baton_write", write, by_model=True).id

    def fact(self, plan: Plan, kind: Kind, text: str, passage: Passage | None, topic: str = "") -> Entry:
        """A model's `text` as an entry. Wording that it took from a tool's output never passes for anything else."""
        said = self.archive.read(passage.source) if passage and passage.source else []
        when = said[0].when if said else ""
        entry = plan.fact(kind, text, passage, when, topic)
        if entry.origin is Origin.USER and borrowed(self.archive, entry.text, entry.words):
            return plan.fact(kind, entry.words, passage, when)
        if entry.origin is Origin.MODEL and borrowed(self.archive, entry.text, ""):
            return replace(entry, origin=Origin.TOOL)
        return entry

    def set_undone(self, sources: Iterable[Source], undone: bool) -> None:
        """Follow an edit of a chat: what rests only on these messages leaves force, and what it replaced returns."""
        gone = set(map(str, sources))
        status = "in force" if undone else "undone"

        def write(plan: Plan) -> None:
            entries = list(plan.entries.values())
            for entry in (
                e for e in entries if e.source in gone and e.seen == 1 and e.status == status and not e.edited
            ):
                plan.put(replace(entry, status="undone" if undone else "in force"))
                for old in (e for e in entries if e.successor == entry.id and e.status in ("in force", "superseded")):
                    plan.put(replace(old, status="in force" if undone else "superseded"))

        if any(entry.source in gone for entry in self._load().values()):
            self._change("a chat was edited", write)

    def chat_moved(self, chat: str, model_name: str) -> None:
        self.jobs.add(chat, model_name)

    def problems(self) -> list[str]:
        try:
            problems = self.refresh()
        except sqlite3.Error as error:
            problems = [f"The memory can't be indexed: {error}."]
        if self.settings.personal and self.index.personal is None:
            problems.append(
                f"[memory] personal is {self.settings.personal!r}. Give the full path of a folder that is no project."
            )
        if self.settings.at and self.settings.set_time is None:
            problems.append(f'[memory] at is {self.settings.at!r}. Write a time of day in 24 hours, such as "03:30".')
        return problems + [self.failure] * bool(self.failure)

    def refresh(self) -> list[str]:
        """Finish an interrupted run and follow the files. Returns what is wrong with them."""
        return list(looked((self, self.tree.epoch), self._refresh))

    def _refresh(self) -> list[str]:
        stuck = []
        try:
            self.journal.recover()
        except (DocumentError, OSError) as error:
            stuck = [f"A change to the memory is waiting to be written. {error}"]
        return self.index.refresh(self.now()) + stuck

    def entries(self, everything: bool = False) -> list[Entry]:
        """The entries in force, rules first and oldest first; with `everything`, also the expired and the history."""
        now, order = self.now(), list(Kind)
        entries = [entry for entry in self._load().values() if everything or entry.in_force(now)]
        return sorted(entries, key=lambda entry: (order.index(entry.kind), entry.created, entry.id))

    def covered(self) -> dict[str, str]:
        """For each entry that is no longer injected because a skill or rule stands for it, the ID of that one."""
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

    def add(self, kind: Kind, text: str, personal: bool = False) -> Entry:
        """Store what a person typed."""

        def write(plan: Plan) -> Entry:
            return plan.add(new_entry(kind, text, Origin.PERSON, plan.now, expires=plan.expiry(kind)))

        return self._change("added by hand", write, personal)

    def edit(self, key: str, text: str | None = None, kind: Kind | None = None, personal: bool = False) -> Entry:
        def write(plan: Plan) -> Entry:
            entry = plan.get(key)
            if text is not None:
                typed = new_entry(entry.kind, text, Origin.PERSON, plan.now)
                entry = plan.put(replace(entry, text=typed.text, origin=Origin.PERSON, quote=""))
            if kind is not None:
                plan.classify(entry, kind)
            return plan.get(key)

        return self._change("edited by hand", write, personal)

    def retire(self, key: str) -> Entry:
        def write(plan: Plan) -> Entry:
            entry = plan.get(key)
            for member in plan.family(entry):
                plan.put(replace(member, status="retired"))
            return entry

        return self._change("retired by hand", write)

    def restore(self, key: str) -> Entry:
        def write(plan: Plan) -> Entry:
            if entry := plan.entries.get(key[:2].upper() + key[2:].lower(), plan.entries.get(key)):
                return plan.restore(entry)
            raise DocumentError(f"No memory entry has the ID {key[:40]!r}. `baton memory list --all` shows them.")

        return self._change("restored by hand", write)

    def forget(self, what: str) -> Forgotten:
        """Remove the entry with this ID, or everything that holds these words. This can't be undone."""
        return forget(what, self.store, self.index, self.journal, self.db, self.documents, self.archive)

    def personal(self) -> Store:
        if self.index.personal is None:
            raise DocumentError('There is no personal layer. Set one under [memory] in models.toml: personal = "~/x".')
        return self.index.personal

    def plan(self) -> Plan:
        return Plan(self._load(), self.settings, self.now(), local=self.documents.quotes() == "local")

    def commit(self, plan: Plan, title: str, guarded: bool = True, by_model: bool = True) -> list[Run]:
        planned = plan.runs(title, guarded)
        marks = plan.marks | (self.news.marks(plan.displaced()) if by_model and planned else {})
        runs = self.journal.commit(planned, marks)
        self.news.may_wait = True
        self.index.refresh(self.now())  # now, and not on the way to some chat's first token
        return runs

    def _load(self) -> dict[str, Entry]:
        with suppress(DocumentError, OSError):  # `problems` tells
            self.journal.recover()
        return self.store.load().entries

    def _change(self, title: str, write: Callable[[Plan], T], personal: bool = False, by_model: bool = False) -> T:
        store = self.personal() if personal else self.store
        if personal:
            store.tree.project.mkdir(parents=True, exist_ok=True)
        with store.tree.lock():
            plan = Plan(store.load().entries, self.settings, self.now()) if personal else self.plan()
            result = write(plan)
            if personal:  # the journal is this project's, and that layer is every project's
                store.apply([change for run in plan.runs(title, guarded=False) for change in run.changes])
            else:
                self.commit(plan, title, guarded=False, by_model=by_model)
        return result

"""All of a project's entries as the files state them now, and which of them are in force."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import xxhash

from aams.documents import Documents
from aams.memory.entry import AUTHORITY, Kind, MemoryRecord, Origin
from aams.records import AGENT, Decision, DocumentError, Passage, Source, Status
from aams.text.markdown import escape
from checkpoint.archive import Archive, Category
from checkpoint.entries.memory import Memory
from checkpoint.entries.record import Entry, fingerprint_of
from checkpoint.search.find import find

_FIRST = {Kind.RULE.value: 0, Kind.SKILL.value: 1}  # of entries with the same words, these stand for the others


class _Snapshot:
    def __init__(self, entries: Sequence[Entry], rivals: Sequence[tuple[str, str]] = ()) -> None:
        self.by_id = {entry.id: entry for entry in entries}
        self.by_source: dict[Source | None, list[str]] = defaultdict(list)
        for entry in entries:
            self.by_source[entry.passage.source].append(entry.id)
        for entry in entries:
            self._follow_successor(entry)
        for entry in list(self.by_id.values()):
            self._pass_on_to_twins(entry)
        for entry in entries:
            self._mark_conflict(entry.id, entry.stored.disputes or "")
        for pair in rivals:
            self._mark_conflict(*pair)
        self.all = sorted(self.by_id.values(), key=lambda entry: entry.when or "Z")  # what is typed by hand is newest
        self.with_checks = [entry for entry in self.all if entry.stands and entry.checks]
        self.changed = [entry for entry in self.all if entry.edited or not entry.stands]

    def _follow_successor(self, entry: Entry) -> None:
        """What was replaced by words that the user then took back is in force again."""
        successor = self.by_id.get(entry.successor)
        if entry.status is Status.SUPERSEDED and successor and successor.status is Status.UNDONE:
            self.by_id[entry.id] = replace(entry, status=Status.IN_FORCE, successor="")

    def _pass_on_to_twins(self, entry: Entry) -> None:
        """A sentence may stand in a workpaper and in the memory. What a person does to one copy holds for both."""
        if not entry.passage.source or (entry.stands and not entry.edited):
            return
        for key in self.by_source[entry.passage.source]:
            twin = self.by_id[key]
            is_copy = type(twin.stored) is not type(entry.stored) and entry.holds(twin.passage)
            if is_copy and twin.stands and not twin.edited and entry.successor != twin.id:
                status = Status.SUPERSEDED if entry.stands else entry.status
                self.by_id[key] = replace(twin, status=status, successor=entry.id if entry.stands else entry.successor)

    def _mark_conflict(self, *keys: str) -> None:
        pair = [self.by_id.get(key) for key in keys]
        if pair[0] and pair[1] and pair[0] is not pair[1] and pair[0].stands and pair[1].stands:
            for one, other in ((pair[0], pair[1]), (pair[1], pair[0])):
                self.by_id[one.id] = replace(one, conflicts=(*one.conflicts, other.id))


class Entries:
    def __init__(self, documents: Documents, memory: Memory, archive: Archive) -> None:
        self.documents, self.memory, self.archive = documents, memory, archive
        self._lock = threading.RLock()  # guards all below
        self._read_from: tuple[object, object] = (None, None)
        self._converted: dict[str, Entry] = {}
        self._snapshot = _Snapshot([])
        self._indexed: tuple[object, int] = (None, -1)

    def all(self) -> Sequence[Entry]:
        """All entries, oldest first, whatever their status."""
        return self._now().all

    def changed(self) -> Sequence[Entry]:
        """The entries whose passage no longer holds as it was said."""
        return self._now().changed

    def with_checks(self) -> Sequence[Entry]:
        return self._now().with_checks

    def file_of(self, entry: Entry) -> Path | None:
        if isinstance(entry.stored, MemoryRecord):
            return self.memory.store.home(entry.stored)
        paper = self.documents.workpaper(entry.task)
        return paper.path if paper else None

    def get(self, key: str) -> Entry | None:
        """Small models and people get an ID's case and its brackets wrong."""
        key, known = key.strip(" []`.:"), self._now().by_id
        return known.get(key) or known.get(key[:2].upper() + key[2:].lower())

    def named(self, key: str) -> Entry:
        if entry := self.get(key):
            return entry
        name = "decision" if key.upper().startswith("D-") else "entry"
        raise DocumentError(
            f"There is no {name} {key[:40]}. `baton decisions --all` and `baton memory list --all` list them."
        )

    def resting_on(self, source: Source | None) -> list[Entry]:
        now = self._now()
        return [now.by_id[key] for key in now.by_source.get(source, ())] if source else []

    def holding(self, passage: Passage) -> Entry | None:
        """The entry that has this sentence already. One that has ended comes back only by being said again."""
        for entry in sorted(self.resting_on(passage.source), key=lambda entry: not entry.stands):
            if entry.status is not Status.UNDONE and entry.holds(passage):
                return entry
        twin = fingerprint_of(passage)
        same = (entry for entry in self.in_force() if entry.fingerprint == twin and not entry.edited)
        return next((entry for entry in same if entry.passage.voice is passage.voice), None)

    def twins(self, entry: Entry) -> list[Entry]:
        """The other entries that are the same sentence. Earlier releases made two decisions of one sentence."""
        found = []
        for other in self.all():
            is_sibling = entry.task and other.task and other.passage.source == entry.passage.source
            if other.fingerprint == entry.fingerprint and other.id != entry.id and not (is_sibling or other.edited):
                found.append(other)
        return found

    def in_force(self) -> list[Entry]:
        """The entries in force, oldest first and each sentence once. Expired and covered ones are left out."""
        now = self.memory.now()
        standing = [entry for entry in self.all() if entry.stands and not "" < entry.expires <= now]
        covered: set[str] = set()
        for entry in standing:
            if entry.kind in _FIRST and isinstance(entry.stored, MemoryRecord):
                covered.update(key for key in entry.stored.covers if key != entry.id)
        chosen: dict[tuple[object, ...], Entry] = {}
        newest_first = standing[::-1]
        for entry in sorted(newest_first, key=lambda entry: _FIRST.get(entry.kind, len(_FIRST))):
            if entry.id not in covered and entry.kind != Kind.CODE:
                chosen.setdefault((entry.text if entry.edited else entry.fingerprint, entry.is_users), entry)
        kept = {entry.id for entry in chosen.values()}
        return [entry for entry in standing if entry.id in kept]

    def successor(self, entry: Entry) -> Entry | None:
        """The entry that stands in the place of a replaced one."""
        seen = set()
        current: Entry | None = entry
        while current and current.status is Status.SUPERSEDED and current.id not in seen:
            seen.add(current.id)
            current = self.get(current.successor)
        return current if current and current.stands else None

    def search(self, query: str, most: int) -> list[Entry]:
        """The entries that best match the query, whatever their status."""
        if named := self.get(query):
            return [named]
        self.index()
        keys = dict.fromkeys(hit.path or "" for hit in find(self.archive, query, [Category.ENTRIES], most))
        return list(filter(None, map(self.get, keys)))

    def index(self) -> None:
        """Bring the archive's copies in line with the files."""
        now, copies = self._now(), self.archive.copies
        git = self.documents.tree.files.git
        # Each worktree has its own decisions, and puts them in the place of the others'.
        if self._indexed == (now, self.archive.generation) and not (git and git.has_worktrees):
            return
        with suppress(sqlite3.OperationalError):  # an archive that can't be written still has much to read
            stamps = copies.stamps(Category.ENTRIES)
            copies.put(Category.ENTRIES, [copy for copy in map(_copy, now.all) if stamps.pop(copy[0], None) != copy[1]])
            copies.drop(Category.ENTRIES, stamps)
            self._indexed = now, self.archive.generation

    def _now(self) -> _Snapshot:
        decisions, records = self.documents.decisions(), self.memory.records()
        with self._lock:
            if decisions is not self._read_from[0] or records is not self._read_from[1]:
                stored: list[Decision | MemoryRecord] = [*decisions, *records]
                self._converted = {one.id: self._entry(one) for one in stored}
                rivals = [(one.id, other.id) for one, other, _ in self.documents.rivals()]
                self._read_from, self._snapshot = (
                    (decisions, records),
                    _Snapshot(list(self._converted.values()), rivals),
                )
            return self._snapshot

    def _entry(self, stored: Decision | MemoryRecord) -> Entry:
        known = self._converted.get(stored.id)
        if known and known.stored is stored:
            return known
        entry = Entry.of(stored)
        if not (other := self._other_author(entry)):
            return entry
        return replace(entry, other=other, authority=AUTHORITY[Origin.MODEL] if other == AGENT else entry.authority)

    def _other_author(self, entry: Entry) -> str:
        """A file says what anyone wrote into it. So unless the archive here has its message, git is asked."""
        named, source = entry.stored.author, entry.passage.source
        tree = self.documents.tree if entry.task else self.memory.tree
        if named and (named == AGENT or tree.files.git) and tree.author not in named.split(", "):
            return named
        if not tree.files.git or (source and not entry.edited and self.archive.read(source)):
            return ""
        home = self.file_of(entry)
        lines = tree.files.git.committers(tree.relative(home)) if home else {}
        start = escape(entry.text.partition("\n")[0])[:40]
        author = next((name for text, name in lines.items() if start in text and text.lstrip()[:1] != ">"), "")
        return "" if author == tree.author else author


def _copy(entry: Entry) -> tuple[str, str, str]:
    stored = entry.stored
    more = (stored.why, *stored.rejected) if isinstance(stored, Decision) else (stored.topic,)
    text = "\n".join(dict.fromkeys(filter(None, (entry.text, entry.passage.text, entry.passage.proposal, *more))))
    return entry.id, xxhash.xxh3_64_hexdigest(text.encode(errors="replace")), text

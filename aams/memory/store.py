"""The one store behind rules, skills and memory: which file holds an entry, and how a change reaches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aams.memory import formats
from aams.memory.entry import FACTS, Change, Kind, MemoryRecord
from aams.records import DocumentError
from aams.text.plain import decode, encode
from aams.tree import Tree


@dataclass(frozen=True)
class MemoryContents:
    entries: dict[str, MemoryRecord]
    broken: dict[Path, str]  # each file that can't be read, with its line and the cause


@dataclass(frozen=True)
class _File:
    fingerprint: str
    entries: Sequence[MemoryRecord] = ()
    problem: str = ""


class Store:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._by_kind = {kind: tree.memory / f"{kind}.json" for kind in FACTS} | {
            Kind.CODE: tree.memory / "code-candidates.json",
            Kind.SKILL: tree.skills / "baton-skills.md",
            Kind.RULE: tree.guidelines / "baton-rules.md",
        }
        self._history = tree.memory / "history.json"
        self._local = tree.logs / "memory.json"
        self.files: dict[Path, Kind | None] = {path: kind for kind, path in self._by_kind.items()}
        self.files |= {self._history: None, self._local: None}
        self._read: dict[Path, _File] = {}

    def home(self, entry: MemoryRecord) -> Path:
        """What is out of force leaves its file, because other agents read `GUIDELINES/` without knowing a status."""
        if entry.local:
            return self._local
        return self._by_kind[entry.kind] if entry.status == "in force" else self._history

    def fingerprint(self) -> str:
        return self.tree.fingerprint(self.files)

    def load(self) -> MemoryContents:
        entries: dict[str, MemoryRecord] = {}
        broken = {}
        for path in self.files:
            file = self._file(path)
            if file.problem:
                broken[path] = file.problem
            for entry in file.entries:
                twin = entries.get(entry.id)
                if twin is None or _recency(entry) >= _recency(twin):
                    entries[entry.id] = entry
        return MemoryContents(entries, broken)

    def check(self, changes: Sequence[Change]) -> None:
        """Refuse changes that would write to a file that can't be read."""
        for path in self._updates(changes):
            if problem := self._file(path).problem:
                raise DocumentError(problem)

    def apply(self, changes: Sequence[Change]) -> None:
        """Make the changes. Repeating this is harmless, and an entry that moves is in some file at every moment."""
        with self.tree.lock():
            self.check(changes)
            updates = self._updates(changes)
            for path, entries in updates.items():
                self._write(path, {key: entry for key, entry in entries.items() if entry})
            for path, entries in updates.items():
                self._write(path, {key: None for key, entry in entries.items() if entry is None})

    def _updates(self, changes: Sequence[Change]) -> dict[Path, dict[str, MemoryRecord | None]]:
        changed = {change.entry.id for change in changes}
        updates: dict[Path, dict[str, MemoryRecord | None]] = {}
        for path in self.files:
            for entry in self._file(path).entries:
                if entry.id in changed:
                    updates.setdefault(path, {})[entry.id] = None
        for change in changes:
            if change.after:
                updates.setdefault(self.home(change.after), {})[change.after.id] = change.after
        return updates

    def _write(self, path: Path, updates: dict[str, MemoryRecord | None]) -> None:
        if not updates:
            return
        kind = self.files[path]

        def changed(text: str) -> str:
            file = self._file(path)
            if file.problem:
                raise DocumentError(file.problem)
            if kind is Kind.SKILL or kind is Kind.RULE:
                return formats.write_markdown(text, kind, updates)
            kept = {entry.id: entry for entry in sorted(file.entries, key=_recency)}
            entries = list(filter(None, (kept | updates).values()))
            new = formats.write_json(entries, kind)
            # A file saved in a legacy code page stays in it, and JSON has its own way to write what that lacks.
            fits = not text or decode(encode(new, self.tree.files.read(path) or b"")) == new
            return new if fits else formats.write_json(entries, kind, ascii_only=True)

        attributes = path.with_name(".gitattributes")
        if path != self._local and not self.tree.exists(attributes):
            names = [other.name for other in self.files if other.parent == path.parent]
            self.tree.write(attributes, "".join(f"{name} merge=union\n" for name in names))
        self.tree.edit(path, changed)
        self._read.pop(path, None)

    def _file(self, path: Path) -> _File:
        current = self.tree.fingerprint([path])
        file = self._read.get(path)
        if file is None or file.fingerprint != current:
            file = self._read[path] = self._parse(path, current) if current else _File(current)
        return file

    def _parse(self, path: Path, current: str) -> _File:
        kind = self.files[path]
        try:
            text = self.tree.read(path)
            with self.tree.screen.in_use():
                if kind in (Kind.SKILL, Kind.RULE):
                    return _File(current, formats.parse_markdown(text, kind))
                return _File(current, formats.parse_json(text, kind))
        except formats.UnreadableFile as error:
            cause = f"{self.tree.relative(path)}, line {error.line}: {error}"
        except (OSError, DocumentError) as error:
            cause = f"{self.tree.relative(path)} can't be read: {error}"
        return _File(current, problem=f"{cause.rstrip('.')}. The file is left as it is.")


def _recency(entry: MemoryRecord) -> tuple[str, bool]:
    return entry.updated, entry.status != "in force"

"""The memory files as an index, so that a session's start costs the same however much is remembered."""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence

from xxhash import xxh3_128_digest

from aams.disk.file_stamps import fingerprint
from aams.memory.entry import covered
from aams.memory.guides import guide_files, read_guide
from aams.memory.store import Store
from checkpoint.archive import Archive, Shelf
from checkpoint.memory.lines import VERSION, Line, Section, line_of, line_of_guide, with_words
from checkpoint.search.find import Bar, look_up

_COLUMNS = ", ".join(Line._fields)
_MATCHES = Bar(evidence=0.75, coverage=0.35, likeness=0.35)
_SHELVES = (Shelf.MEMORY, Shelf.HISTORY)  # apart, so that history can't crowd out what is in force

# The lines of one layer, its problems, and the files whose last good lines are to stay.
_Reading = tuple[list[Line], list[str], Collection[str]]


class Index:
    def __init__(self, archive: Archive, store: Store) -> None:
        self._archive, self._db = archive, archive.db
        self._store = store
        self.personal: Store | None = None

    def refresh(self, now: str) -> list[str]:
        """Follow the files that have changed, and return what is wrong with them."""
        store, personal = self._store, self.personal
        guides = guide_files(store.tree, store.files)
        layers: dict[str, tuple[str, Callable[[], _Reading]]] = {
            "project": (store.fingerprint(), lambda: _read(store, now)),
            "personal": (personal.fingerprint() if personal else "", lambda: _read(personal, now, "personal")),
            "guides": (
                fingerprint(guides),
                lambda: ([line_of_guide(guide) for path in guides if (guide := read_guide(store.tree, path))], [], ()),
            ),
        }
        with self._db.read() as db:
            known = {layer: (mark, said) for layer, mark, said in db.execute("SELECT * FROM memory_layers")}
        problems: list[str] = []
        for layer, (files, read) in layers.items():
            current = f"{VERSION} {files}"
            mark, said = known.get(layer, ("", "[]"))
            if mark != current:
                lines, found, kept = read()
                said = json.dumps(found)
                with self._db.write() as db:
                    self._store_lines(db, layer, lines, kept)
                    db.execute("INSERT OR REPLACE INTO memory_layers VALUES (?, ?, ?)", (layer, current, said))
            problems += json.loads(said)
        return problems

    def empty(self) -> bool:
        with self._db.read() as db:
            return not db.execute("SELECT 1 FROM memory_lines WHERE section > '' LIMIT 1").fetchone()

    def top(self, section: Section, limit: int, now: str) -> list[Line]:
        with self._db.read() as db:
            rows = db.execute(
                f"SELECT {_COLUMNS} FROM memory_lines WHERE section = ? AND (expires = '' OR expires > ?)"
                " ORDER BY rank DESC, id DESC LIMIT ?",
                (section.value, now, limit),
            ).fetchall()
        return [Line(*row) for row in rows]

    def matching(self, query: str, limit: int, shown_only: bool = False) -> list[Line]:
        """The lines that match `query` best, by their words or their meaning."""
        _, matches = look_up(self._archive, query, _SHELVES[: 1 if shown_only else 2], limit)
        keys = dict.fromkeys(int(match.hit.path or 0) for match in matches if match.reaches(_MATCHES))
        with self._db.read() as db:
            rows = db.execute(
                f"SELECT {_COLUMNS} FROM (SELECT key AS place, value AS wanted FROM json_each(?))"
                " CROSS JOIN memory_lines ON id = wanted ORDER BY place",
                (json.dumps(list(keys)),),
            ).fetchall()
        return [Line(*row) for row in rows]

    def clear(self) -> None:
        with self._db.write() as db:
            self._delete(db, [key for (key,) in db.execute("SELECT id FROM memory_lines").fetchall()])
            db.execute("DELETE FROM memory_layers")

    def _store_lines(self, db: sqlite3.Connection, layer: str, lines: Sequence[Line], kept: Collection[str]) -> None:
        wanted = {xxh3_128_digest("\0".join(line).encode(errors="replace")): line for line in lines}
        entries = {line.entry for line in lines}
        rows = db.execute("SELECT id, digest, entry, file FROM memory_lines WHERE layer = ?", (layer,)).fetchall()
        outdated = [(key, entry, file) for key, digest, entry, file in rows if wanted.pop(digest, None) is None]
        self._delete(db, [key for key, entry, file in outdated if file not in kept or entry in entries])
        insert = f"INSERT INTO memory_lines (layer, digest, {_COLUMNS}) VALUES (?, ?{', ?' * len(Line._fields)})"
        for digest, line in wanted.items():
            key = db.execute(insert, (layer, digest, *line)).lastrowid
            self._archive.copies.put(Shelf.MEMORY if line.section else Shelf.HISTORY, [(str(key), "", line.words)])

    def _delete(self, db: sqlite3.Connection, keys: Sequence[int]) -> None:
        db.executemany("DELETE FROM memory_lines WHERE id = ?", [(key,) for key in keys])
        for shelf in _SHELVES:
            self._archive.copies.drop(shelf, map(str, keys))


def _read(store: Store | None, now: str, prefix: str = "") -> _Reading:
    if store is None:
        return [], [], ()
    contents = store.load()
    above = covered(contents.entries.values(), now)
    names = {path: store.tree.relative(path) for path in store.files}
    lines = [
        line_of(with_words(entry, contents.entries), names[store.home(entry)], above.get(entry.id, ""))
        for entry in sorted(contents.entries.values(), key=lambda entry: entry.created)
    ]
    problems = list(contents.broken.values())
    if prefix:
        lines = [line._replace(label=f"{line.label}, {prefix}") for line in lines]
        problems = [f"In {store.tree.project}: {problem}" for problem in problems]
    return lines, problems, {names[path] for path in contents.broken}

"""What the user is still to be told: a model has taken an entry of theirs out of the prompt, or disputed it."""

from collections.abc import Iterable, Mapping

from aams.memory.entry import Entry
from aams.memory.store import Store
from aams.text.plain import one_line, shorten
from checkpoint.storage.database import Database

_MARK = "untold:"
_MOST = 8  # in one reply; the others wait for the next
_CITED = 200  # characters


class News:
    """Kept in the database, since the curator works when no chat is open."""

    def __init__(self, db: Database, store: Store) -> None:
        self._db, self._store = db, store
        self.may_wait = True  # saves each turn the query

    def marks(self, displaced: Iterable[Entry]) -> dict[str, int]:
        """To be stored with the run that displaces these."""
        return {_MARK + entry.id: 1 for entry in displaced}

    def take(self) -> list[str]:
        if not self.may_wait:
            return []
        self.may_wait = False
        with self._db.read() as db:
            names = db.execute("SELECT name FROM memory_marks WHERE name GLOB ?", (f"{_MARK}*",)).fetchmany(_MOST)
        if not names:
            return []
        with self._db.write() as db:
            db.executemany("DELETE FROM memory_marks WHERE name = ?", names)
        self.may_wait = True
        entries = self._store.load().entries
        found = filter(None, (entries.get(name.removeprefix(_MARK)) for (name,) in names))
        return list(filter(None, (_notice(entry, entries) for entry in found)))


def _notice(old: Entry, entries: Mapping[str, Entry]) -> str:
    """Nothing if the change waits for approval, or was undone meanwhile."""
    undo = f"To undo: `baton: restore {old.id}`"
    standing = [entry for entry in entries.values() if entry.status == "in force"]
    if old.status == "retired":
        return f"Your entry {_cited(old)} was retired from the memory. {undo}"
    if heir := entries.get(old.successor) or next((entry for entry in standing if old.id in entry.covers), None):
        return f"In the memory, your entry {_cited(old)} was replaced by {_cited(heir)}. {undo}"
    if rival := next((entry for entry in standing if entry.disputes == old.id), None):
        return (
            f"The model thinks that {_cited(rival)} overturns your entry {_cited(old)}. Both stay in the memory, "
            f"marked as a conflict. `baton: retire {old.id}` drops yours, and `baton: restore {old.id}` confirms it."
        )
    return ""


def _cited(entry: Entry) -> str:
    return f'{entry.id} ("{shorten(one_line(entry.words), _CITED)}")'

"""Texts, stored as their passages."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from checkpoint.archive import index
from checkpoint.archive.passages import cut, join
from checkpoint.archive.records import Shelf

AT_ONCE = 16_000  # characters up to which a text is indexed as it is stored
_ROWS = 512  # passages in one statement


def new(db: sqlite3.Connection, text: str, shelf: Shelf, digest: bytes | None = None, later: bool = False) -> int:
    """Store a text. With `later`, even a short one is left to the backlog."""
    text_id = db.execute("INSERT INTO archive_texts (digest, length) VALUES (?, ?)", (digest, len(text))).lastrowid
    assert text_id is not None
    _append(db, text_id, cut(text), shelf, later or len(text) > AT_ONCE)
    return text_id


def rewrite(db: sqlite3.Connection, text_id: int, text: str, shelf: Shelf) -> None:
    """Make `text` the content of `text_id`. Passages that it already had stay, with their vectors."""
    db.execute("UPDATE archive_texts SET length = ? WHERE id = ?", (len(text), text_id))
    stored: dict[tuple[str, str], list[tuple[int, int]]] = {}
    query = "SELECT id, start, shelf, body FROM archive_passages WHERE text = ?"
    for key, start, held_on, body in db.execute(query, (text_id,)).fetchall():
        stored.setdefault((held_on, body), []).append((key, start))
    added = []
    for start, body in cut(text) if text else ():
        if same := stored.get((shelf, body)):
            key, was_at = same.pop(0)
            if was_at != start:
                db.execute("UPDATE archive_passages SET start = ? WHERE id = ?", (start, key))
        else:
            added.append((start, body))
    _append(db, text_id, added, shelf, later=sum(len(body) for _, body in added) > AT_ONCE)
    gone = sorted((key, Shelf(held_on), body) for (held_on, body), left in stored.items() for key, _ in left)
    index.remove(db, [(held_on.rows[key], body) for key, held_on, body in gone])
    db.executemany("DELETE FROM archive_passages WHERE id = ?", [(key,) for key, _, _ in gone])
    for held_on, count in Counter(held_on for _, held_on, _ in gone).items():
        _count(db, held_on, -count)


def remove(db: sqlite3.Connection, text_id: int) -> None:
    rewrite(db, text_id, "", Shelf.OUTPUT)
    db.execute("DELETE FROM archive_texts WHERE id = ?", (text_id,))


def load(db: sqlite3.Connection, text_id: int) -> str:
    return join(db.execute("SELECT start, body FROM archive_passages WHERE text = ? ORDER BY start", (text_id,)))


def storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which SQLite can't."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _append(db: sqlite3.Connection, text_id: int, cuts: Iterable[tuple[int, str]], shelf: Shelf, later: bool) -> None:
    """Many rows a statement, as each statement gives the GIL away and has to wait for it again."""
    cuts = iter(cuts)
    while some := list(islice(cuts, _ROWS)):
        values = ", ".join([f"({text_id}, '{shelf}', ?, ?)"] * len(some))
        insert = f"INSERT INTO archive_passages (text, shelf, start, body) VALUES {values}"
        last = db.execute(insert, [value for one in some for value in one]).lastrowid
        assert last is not None
        rows = shelf.rows[last - len(some) + 1 : last + 1]
        if later:
            index.postpone(db, rows)
        else:
            index.add(db, [(row, body) for row, (_, body) in zip(rows, some, strict=True)])
        _count(db, shelf, len(some))


def _count(db: sqlite3.Connection, shelf: Shelf, change: int) -> None:
    db.execute(
        "INSERT INTO archive_shelves VALUES (?, ?) ON CONFLICT DO UPDATE SET passages = passages + excluded.passages",
        (shelf, change),
    )

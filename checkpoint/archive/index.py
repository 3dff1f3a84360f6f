"""The full-text index of the passages, and the backlog of those that are not in it yet."""

import sqlite3
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import orjson

from checkpoint.archive.records import CHATS, ID_OF_ROW, Shelf
from checkpoint.archive.terms import VERSION, terms
from checkpoint.storage.database import Database

Passage = tuple[int, str]  # its row, and its text
_BATCH = 128  # passages of the backlog that one transaction indexes


def add(db: sqlite3.Connection, passages: Sequence[Passage]) -> None:
    _insert(db, passages, [_entry(body) for _, body in passages])


def postpone(db: sqlite3.Connection, rows: range) -> None:
    db.execute("INSERT INTO search_backlog SELECT value FROM json_each(?)", (json(list(rows)),))


def remove(db: sqlite3.Connection, passages: Iterable[Passage]) -> None:
    for row, body in passages:
        if not db.execute("DELETE FROM search_backlog WHERE row = ?", (row,)).rowcount:
            delete = "INSERT INTO search_words (search_words, rowid, terms) VALUES ('delete', ?, ?)"
            db.execute(delete, (row, _entry(body)))
        db.execute("DELETE FROM search_vectors WHERE row = ?", (row,))


def start_over_if_outdated(db: Database) -> None:
    """After a migration, or an upgrade of the stemmer, every passage goes into the backlog."""
    with db.read() as connection:
        if mark(connection, "terms") == VERSION:
            return
    with db.write() as connection:
        connection.execute("INSERT INTO search_words (search_words) VALUES ('delete-all')")
        for shelf in Shelf:
            connection.execute(
                "INSERT OR IGNORE INTO search_backlog SELECT ? + id FROM archive_passages WHERE shelf = ?",
                (shelf.rows.start, shelf),
            )
        set_mark(connection, "terms", VERSION)


def index_some(db: Database) -> bool:
    """Index the front of the backlog, which is the person's words. False if it was empty."""
    with db.read() as connection:
        waiting = connection.execute(
            f"SELECT row, body FROM search_backlog CROSS JOIN archive_passages ON id = row & {ID_OF_ROW}"
            f" ORDER BY row LIMIT {_BATCH}"
        ).fetchall()
    if not waiting:
        return False
    entries = {}
    for place, (row, body) in enumerate(waiting):
        entries[row] = _entry(body)
        if place % 8 == 0:
            time.sleep(0)  # hands the GIL to a turn that waits for it
    with db.write() as connection:
        # Meanwhile a passage may have been removed, or indexed by another thread.
        taken = "DELETE FROM search_backlog WHERE row IN (SELECT value FROM json_each(?)) RETURNING row"
        rows = {row for (row,) in connection.execute(taken, (json(list(entries)),)).fetchall()}
        passages = [passage for passage in waiting if passage[0] in rows]
        _insert(connection, passages, [entries[row] for row, _ in passages])
    return True


def sizes(db: sqlite3.Connection) -> dict[Shelf, int]:
    """The passages on each shelf that has any."""
    return {Shelf(shelf): size for shelf, size in db.execute("SELECT * FROM archive_shelves WHERE passages > 0")}


def counts(db: sqlite3.Connection, queries: Sequence[str]) -> list[int]:
    """How many passages match each query. One statement for all: each costs more than a lookup in it."""
    count = "SELECT count(*) FROM search_words WHERE search_words MATCH q.value"
    rows = db.execute(f"SELECT ({count}) FROM json_each(?) q ORDER BY q.key", (json(queries),))
    return [found for (found,) in rows.fetchall()]


def best(
    db: sqlite3.Connection, shelf: Shelf, query: str, most: int, chats: Collection[str] | None, undone: bool
) -> dict[int, float]:
    """The BM25 scores of the passages on the shelf that match best, by ID. Of equals, the newest."""
    said = (
        "SELECT 1 FROM archive_passages p CROSS JOIN archive_said s ON s.text = p.text"
        " WHERE p.id = search_words.rowid - :first AND (:undone OR NOT s.undone)"
        " AND (:chats = 'null' OR s.chat IN (SELECT value FROM json_each(:chats)))"
    )
    rows = db.execute(
        "SELECT rowid - :first, -bm25(search_words) AS score FROM search_words"
        " WHERE search_words MATCH :query AND rowid BETWEEN :first AND :last"
        f" {f'AND EXISTS ({said})' if shelf in CHATS else ''} ORDER BY score DESC, rowid DESC LIMIT :most",
        {
            "first": shelf.rows[0],
            "last": shelf.rows[-1],
            "query": query,
            "most": most,
            "undone": undone,
            "chats": json(None if chats is None else list(chats)),
        },
    )
    return dict(rows.fetchall())


def mark(db: sqlite3.Connection, name: str) -> Any:
    row = db.execute("SELECT value FROM search_marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_mark(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO search_marks VALUES (?, ?)", (name, value))


def json(values: object) -> str:
    """Many values as one parameter, for `json_each`."""
    return orjson.dumps(values).decode()


def _insert(db: sqlite3.Connection, passages: Sequence[Passage], entries: Sequence[str]) -> None:
    rows = [(row, entry) for (row, _), entry in zip(passages, entries, strict=True)]
    db.executemany("INSERT INTO search_words (rowid, terms) VALUES (?, ?)", rows)


def _entry(body: str) -> str:
    return " ".join(terms(body))

"""The full-text index of the passages, and the backlog of those that are not in it yet.

FTS5 has a syntax of its own, so this is the one place with SQL by hand.
"""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import CursorResult, bindparam
from sqlmodel import Session, col, delete, insert, select

from checkpoint.archive.records import CHATS, ID_OF_ROW, Category
from checkpoint.archive.terms import VERSION, terms
from checkpoint.storage.database import Database
from checkpoint.storage.schema import as_json, each_of, insert_all
from checkpoint.storage.tables import BacklogRow, CategorySize, PassageRow, SearchMark, VectorRow

RowAndText = tuple[int, str]
_BATCH = 128  # passages of the backlog that one transaction indexes
_WAITING = (
    select(BacklogRow.row, PassageRow.body)
    .join(PassageRow, col(PassageRow.id) == col(BacklogRow.row).bitwise_and(ID_OF_ROW))
    .order_by(col(BacklogRow.row))
    .limit(_BATCH)
)
_SIZES = select(CategorySize.category, CategorySize.passages).where(CategorySize.passages > 0)
_MARK = select(SearchMark.value).where(SearchMark.name == bindparam("name"))

_INSERT = """
    INSERT INTO search_words (rowid, terms)
    SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:terms)"""
_DELETE = "INSERT INTO search_words (search_words, rowid, terms) VALUES ('delete', :row, :terms)"
_COMMAND = "INSERT INTO search_words (search_words) VALUES (:command)"
_COUNTS = """
    SELECT (SELECT count(*) FROM search_words WHERE search_words MATCH query.value)
    FROM json_each(:queries) query ORDER BY query.key"""
_BEST = """
    SELECT rowid - :first AS id, -bm25(search_words) AS score FROM search_words
    WHERE search_words MATCH :query AND rowid BETWEEN :first AND :last AND (NOT :of_chats OR EXISTS (
        SELECT 1 FROM archive_passages passage CROSS JOIN archive_said said ON said.text = passage.text
        WHERE passage.id = search_words.rowid - :first AND (:undone OR NOT said.undone)
        AND (:chats IS NULL OR said.chat IN (SELECT value FROM json_each(:chats)))))
    ORDER BY score DESC, rowid DESC LIMIT :most"""


def add(db: Session, passages: Sequence[RowAndText]) -> None:
    _insert(db, {row: _terms_of(body) for row, body in passages})


def postpone(db: Session, rows: Sequence[int]) -> None:
    insert_all(db, BacklogRow, [{"row": row} for row in rows])


def remove(db: Session, passages: Sequence[RowAndText]) -> None:
    if not passages:
        return
    rows = [row for row, _ in passages]
    never_indexed = _take_from_backlog(db, rows)
    for row, body in passages:
        if row not in never_indexed:
            _sql(db, _DELETE, row=row, terms=_terms_of(body))
    db.exec(delete(VectorRow).where(col(VectorRow.row).in_(each_of(rows))))


def merge(db: Session) -> None:
    """Rewrite the index as one segment. A removed term lives on in the old ones."""
    _sql(db, _COMMAND, command="optimize")


def start_over_if_outdated(db: Database) -> None:
    """After a migration, or an upgrade of the stemmer, every passage goes into the backlog."""
    with db.read() as connection:
        if mark(connection, "terms") == VERSION:
            return
    with db.write() as connection:
        _sql(connection, _COMMAND, command="delete-all")
        for category in Category:
            rows = select(PassageRow.id + category.rows.start).where(PassageRow.category == category)
            connection.exec(insert(BacklogRow).prefix_with("OR IGNORE").from_select(["row"], rows))
        set_mark(connection, "terms", VERSION)


def index_some(db: Database) -> bool:
    """Index the front of the backlog, which is the person's words. False if it was empty."""
    with db.read() as connection:
        waiting = connection.exec(_WAITING).all()
    if not waiting:
        return False
    found = {}
    for place, (row, body) in enumerate(waiting):
        found[row] = _terms_of(body)
        if place % 8 == 0:
            time.sleep(0)  # hands the GIL to a turn that waits for it
    with db.write() as connection:
        # Meanwhile a passage may have been removed, or indexed by another thread.
        _insert(connection, {row: found[row] for row in sorted(_take_from_backlog(connection, found))})
    return True


def sizes(db: Session) -> dict[Category, int]:
    """The number of passages in each category that has any."""
    return {Category(category): size for category, size in db.exec(_SIZES)}


def counts(db: Session, queries: Sequence[str]) -> list[int]:
    """How many passages match each query. One statement for all: each costs more than a lookup in it."""
    return list(_sql(db, _COUNTS, queries=as_json(queries)).scalars())


def best(
    db: Session, category: Category, query: str, most: int, chats: Collection[str] | None, undone: bool
) -> dict[int, float]:
    """The BM25 scores of the passages in the category that match best, by ID. Of equals, the newest."""
    rows = _sql(
        db,
        _BEST,
        first=category.rows[0],
        last=category.rows[-1],
        query=query,
        most=most,
        of_chats=category in CHATS,
        undone=undone,
        chats=None if chats is None else as_json(chats),
    )
    return {row.id: row.score for row in rows}


def mark(db: Session, name: str) -> Any:
    return db.connection().scalar(_MARK, {"name": name})


def set_mark(db: Session, name: str, value: object) -> None:
    insert_all(db, SearchMark, [{"name": name, "value": value}], replace=True)


def _take_from_backlog(db: Session, rows: Collection[int]) -> set[int]:
    """Returns those that were in it."""
    taken = delete(BacklogRow).where(col(BacklogRow.row).in_(each_of(rows))).returning(col(BacklogRow.row))
    return set(db.connection().scalars(taken))


def _insert(db: Session, terms_by_row: dict[int, str]) -> None:
    if terms_by_row:
        _sql(db, _INSERT, terms=as_json(terms_by_row.items()))


def _sql(db: Session, statement: str, **values: object) -> CursorResult[Any]:
    return db.connection().exec_driver_sql(statement, values)


def _terms_of(body: str) -> str:
    return " ".join(terms(body))

"""Texts, stored as their passages."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Session, col, delete, func, select, update

from checkpoint.archive import index
from checkpoint.archive.passages import cut, join
from checkpoint.archive.records import Category
from checkpoint.storage.schema import as_json, each_in, insert_all
from checkpoint.storage.tables import CategorySize, PassageRow, TextRow

AT_ONCE = 16_000  # characters up to which a text is indexed as it is stored
_LAST_TEXT, _LAST_PASSAGE = select(func.max(TextRow.id)), select(func.max(PassageRow.id))
_PASSAGES = (
    select(PassageRow.text, PassageRow.start, PassageRow.body)
    .where(col(PassageRow.text).in_(each_in("ids")))
    .order_by(col(PassageRow.text), col(PassageRow.start))
)
_COUNT = insert(CategorySize)
_COUNT = _COUNT.on_conflict_do_update(["category"], set_={"passages": CategorySize.passages + _COUNT.excluded.passages})


class NewText(NamedTuple):
    text: str
    category: Category
    digest: bytes | None = None  # with one, the same text is stored only once


class _NewPassage(NamedTuple):
    text: int
    start: int
    body: str
    category: Category
    later: bool  # it is left to the backlog


def add(db: Session, texts: Sequence[NewText], later: bool = False) -> list[int]:
    """Store texts, and return their IDs. With `later`, even short ones are left to the backlog."""
    last = db.exec(_LAST_TEXT).one() or 0
    ids, rows, passages = [], [], []
    by_digest: dict[bytes | None, int] = {}
    for text, category, digest in texts:
        if digest and (known := by_digest.get(digest) or _with_digest(db, digest)):
            ids.append(known)
            continue
        by_digest[digest] = last = last + 1
        ids.append(last)
        rows.append({"id": last, "digest": digest, "length": len(text)})
        passages += [
            _NewPassage(last, start, body, category, later or len(text) > AT_ONCE) for start, body in cut(text)
        ]
    insert_all(db, TextRow, rows)
    _append(db, passages)
    return ids


def rewrite(db: Session, text_id: int, text: str, category: Category) -> None:
    """Make `text` the content of `text_id`. Passages that it already had stay, with their vectors."""
    db.exec(update(TextRow).where(col(TextRow.id) == text_id).values(length=len(text)))
    stored = defaultdict(list)
    for passage in db.exec(select(PassageRow).where(PassageRow.text == text_id)):
        stored[passage.category, passage.body].append(passage)
    added = []
    for start, body in cut(text) if text else ():
        if same := stored.get((category, body)):
            same.pop(0).start = start
        else:
            added.append((start, body))
    later = sum(len(body) for _, body in added) > AT_ONCE
    _append(db, [_NewPassage(text_id, start, body, category, later) for start, body in added])
    gone = sorted(chain.from_iterable(stored.values()), key=lambda passage: passage.id)
    index.remove(db, [(Category(passage.category).rows[passage.id], passage.body) for passage in gone])
    for passage in gone:
        db.delete(passage)
    for left, count in Counter(passage.category for passage in gone).items():
        db.connection().execute(_COUNT, {"category": left, "passages": -count})
    db.flush()


def remove(db: Session, text_id: int) -> None:
    rewrite(db, text_id, "", Category.OUTPUT)
    db.exec(delete(TextRow).where(col(TextRow.id) == text_id))


def load(db: Session, text_ids: Collection[int]) -> dict[int, str]:
    passages = defaultdict(list)
    for text_id, start, body in db.connection().execute(_PASSAGES, {"ids": as_json(text_ids)}) if text_ids else ():
        passages[text_id].append((start, body))
    return {text_id: join(passages[text_id]) for text_id in text_ids}


def storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which SQLite can't."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _with_digest(db: Session, digest: bytes) -> int | None:
    return db.exec(select(TextRow.id).where(TextRow.digest == digest)).first()


def _append(db: Session, passages: Sequence[_NewPassage]) -> None:
    if not passages:
        return
    insert_all(
        db, PassageRow, [{"text": p.text, "start": p.start, "category": p.category, "body": p.body} for p in passages]
    )
    now, later = [], []
    first = db.exec(_LAST_PASSAGE).one() - len(passages) + 1
    for key, passage in enumerate(passages, first):
        if passage.later:
            later.append(passage.category.rows[key])
        else:
            now.append((passage.category.rows[key], passage.body))
    index.add(db, now)
    index.postpone(db, later)
    for category, count in Counter(passage.category for passage in passages).items():
        db.connection().execute(_COUNT, {"category": category, "passages": count})

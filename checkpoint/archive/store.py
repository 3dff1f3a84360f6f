"""Everything that was said in a project, and copies of what is written in it, kept searchable."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import xxhash
from sqlalchemy import ColumnElement, Select, bindparam
from sqlalchemy.orm import aliased
from sqlmodel import Session, and_, col, delete, func, select, update

from aams.records import Source, Voice
from aams.sweep import take_in
from aams.tree import Tree
from checkpoint.archive import index, texts
from checkpoint.archive.copies import NAMED, Copies
from checkpoint.archive.indexer import Indexer
from checkpoint.archive.passages import PASSAGE
from checkpoint.archive.records import Category, Hit, Said
from checkpoint.archive.texts import NewText, storable
from checkpoint.storage.database import Database
from checkpoint.storage.schema import as_json, each_in, insert_all
from checkpoint.storage.tables import CopyRow, PassageRow, SaidRow, TextRow

FORGOTTEN = "[forgotten]"
_FEW = 8  # messages that are indexed one by one, as they are stored
_AT_ONCE = 8  # of more, the batches of the backlog that are indexed before the background takes over
_COMMON = 500  # passages
_LARGEST_NUMBER = 2**62

# Statements that every turn runs are built once.
_ID, _NUMBER = col(SaidRow.id), col(SaidRow.number)
_SAID = select(SaidRow)
_IN_CHAT = col(SaidRow.chat) == bindparam("chat")
_MESSAGE = _SAID.where(_IN_CHAT, bindparam("number") == _NUMBER).order_by(_ID)
_STANDING = _SAID.where(_IN_CHAT, ~col(SaidRow.undone))
_BY_VOICE = _STANDING.where(col(SaidRow.voice) == bindparam("voice"))
_KNOWN = select(SaidRow.chat, SaidRow.number, SaidRow.voice, SaidRow.digest).where(
    col(SaidRow.chat).in_(each_in("chats")), _NUMBER.in_(each_in("numbers"))
)
_BEGINNINGS = (
    select(PassageRow.id)
    .join(SaidRow, col(SaidRow.text) == PassageRow.text)
    .where(_IN_CHAT, col(SaidRow.voice).in_([Voice.USER, Voice.ASSISTANT]), ~col(SaidRow.undone))
    .where(_NUMBER.between(bindparam("first"), bindparam("last")), PassageRow.start < PASSAGE)
)
_OTHER = aliased(SaidRow)
_LAST_SAID = (
    select(_OTHER.id)
    .where(_OTHER.text == PassageRow.text)
    .order_by(col(_OTHER.undone), col(_OTHER.chat).not_in(each_in("chats")), col(_OTHER.id).desc())
    .limit(1)
    .correlate(PassageRow)
    .scalar_subquery()
)
_HITS = (
    select(PassageRow.id, PassageRow.body, PassageRow.start, TextRow.length)
    .add_columns(col(CopyRow.path), col(SaidRow.chat), _NUMBER, col(SaidRow.voice), col(SaidRow.at))
    .add_columns(_ID, col(SaidRow.undone))
    .select_from(PassageRow)
    .join(TextRow, col(TextRow.id) == PassageRow.text)
    .outerjoin(CopyRow, col(CopyRow.text) == PassageRow.text)
    .outerjoin(SaidRow, _ID == _LAST_SAID)
    .where(col(PassageRow.id).in_(each_in("keys")))
)


class Archive:
    def __init__(self, db: Database, tree: Tree) -> None:
        self.db = db
        self._tree = tree
        self.indexer = Indexer(db)
        self.copies = Copies(db, tree, self.indexer.wake)
        self._common: dict[str, tuple[int, int]] = {}  # how many passages held a phrase, and of how many
        with suppress(sqlite3.OperationalError):  # a full disk, which the first write reports
            index.start_over_if_outdated(db)

    @property
    def generation(self) -> int:
        """Goes up when the database's contents were lost."""
        return self.db.generation

    def add(self, said: Sequence[Said]) -> None:
        """Store what isn't stored yet, without its secrets."""
        said = [one for one in said if one.text and not one.text.isspace()]
        clean = take_in(self._tree, [(storable(one.text), one.voice) for one in said])
        if not clean:
            return
        with self.db.write() as db:
            places = {
                "chats": as_json({one.source.chat for one in said}),
                "numbers": as_json({one.source.number for one in said}),
            }
            known = set(db.exec(_KNOWN, params=places))
            rows, new = [], []
            for one, text in zip(said, clean, strict=True):
                digest = xxhash.xxh3_128_digest(text.encode())
                if (key := (one.source.chat, one.source.number, one.voice.value, digest)) not in known:
                    known.add(key)
                    place = {"chat": one.source.chat, "number": one.source.number, "voice": one.voice.value}
                    rows.append(place | {"digest": digest, "session": one.session, "at": one.when})
                    new.append(_new_text(text, one.voice, digest))
            for row, text_id in zip(rows, texts.add(db, new, later=len(said) > _FEW), strict=True):
                row["text"] = text_id
            insert_all(db, SaidRow, rows)
        # FTS5 is far quicker with many rows in a row. A history that has just come is searched at once.
        for _ in range(_AT_ONCE if len(said) > _FEW else 0):
            index.index_some(self.db)
        self.indexer.wake()

    def set_undone(self, sources: Iterable[Source], undone: bool) -> None:
        with self.db.write() as db:
            for source in sources:
                db.exec(update(SaidRow).where(_is_of(source)).values(undone=undone))

    def reword(self, source: Source, voice: Voice, text: str) -> None:
        """What a voice said in a message is now `text`, or nothing. It keeps its place in time."""
        (text,) = take_in(self._tree, [(storable(text), voice)])
        digest = xxhash.xxh3_128_digest(text.encode())
        with self.db.write() as db:
            rows = db.exec(select(SaidRow).where(_is_of(source), SaidRow.voice == voice).order_by(_ID)).all()
            if not rows or [row.digest for row in rows] == [digest]:
                return
            earlier = [row.text for row in rows]
            for row in rows[1:] if text else rows:
                db.delete(row)
            db.flush()
            if text:
                rows[0].digest, rows[0].text = digest, texts.add(db, [_new_text(text, voice, digest)])[0]
            _remove_unsaid(db, earlier)
        self.indexer.wake()

    def is_undone(self, source: Source) -> bool:
        return bool(self._said(_SAID.where(_is_of(source), col(SaidRow.undone))))

    def read(self, source: Source) -> list[Said]:
        """The texts of one message, also if it was undone."""
        if abs(source.number) > _LARGEST_NUMBER:
            return []
        return self._said(_MESSAGE, chat=source.chat, number=source.number)

    def transcript(self, chat: str, after: int = 0, limit: int | None = None) -> list[Said]:
        """The chat as it stands, without what was undone. `limit` counts rows."""
        return self._said(_STANDING.where(after < _NUMBER).order_by(_NUMBER, _ID).limit(limit), chat=chat)

    def words(self, chat: str, after: int = 0) -> list[Said]:
        """What the person said in the chat and didn't undo."""
        return self._said(_BY_VOICE.where(after < _NUMBER).order_by(_NUMBER, _ID), chat=chat, voice=Voice.USER)

    def said_by(self, chat: str, voice: Voice, most: int) -> list[Said]:
        """A voice's first message in the chat and its `most` newest, without what was undone. Oldest first."""
        newest = self._said(_BY_VOICE.order_by(_NUMBER.desc(), _ID.desc()).limit(most), chat=chat, voice=voice)
        if len(newest) < most:
            return newest[::-1]
        first = self._said(_BY_VOICE.order_by(_NUMBER, _ID).limit(1), chat=chat, voice=voice)
        return list(dict.fromkeys([*first, *reversed(newest)]))

    def beside(self, source: Source, step: int) -> Said | None:
        """The text of the message after this one (`step` 1) or before it (-1); the person's words, if it has any."""
        if step > 0:
            query = _STANDING.where(source.number < _NUMBER).order_by(_NUMBER, _ID)
        else:
            query = _STANDING.where(source.number > _NUMBER).order_by(_NUMBER.desc(), _ID)
        return next(iter(self._said(query.limit(1), chat=source.chat)), None)

    def chats(self) -> dict[str, int]:
        """The chats in which the person spoke, each with the number of their newest message."""
        query = select(SaidRow.chat, func.max(_NUMBER)).where(SaidRow.voice == Voice.USER).group_by(SaidRow.chat)
        with self.db.read() as db:
            return dict(db.exec(query).all())

    def counts(self, db: Session, phrases: Sequence[str], size: int) -> list[int]:
        """How many of the `size` passages hold each phrase. Counting a common one takes long, so its share is kept."""
        unknown = [phrase for phrase in phrases if not size / 2 < self._common.get(phrase, (0, 0))[1] <= size]
        found = dict(zip(unknown, index.counts(db, unknown), strict=True)) if unknown else {}
        self._common |= {phrase: (count, size) for phrase, count in found.items() if count >= _COMMON}
        return [
            found[phrase] if phrase in found else size * self._common[phrase][0] // self._common[phrase][1]
            for phrase in phrases
        ]

    def passages(self, keys: Collection[int], chats: Collection[str] = ()) -> list[Hit]:
        """The passages with these IDs, in order. One that was said often comes as last said, in `chats` if there."""
        if not keys:
            return []
        with self.db.read() as db:
            rows = db.connection().execute(_HITS, {"keys": as_json(keys), "chats": as_json(chats)}).all()
        hits = {}
        for key, body, start, length, path, chat, number, voice, when, order, undone in rows:
            if path:
                hits[key] = Hit(key, body, start, length, path=path.rpartition(NAMED)[2])
            else:
                hits[key] = Hit(key, body, start, length, Source(chat, number), Voice(voice), when, order, undone)
        return [hits[key] for key in keys if key in hits]

    def around(self, sources: Collection[Source], reach: int) -> list[Hit]:
        """What the person and the assistant said up to `reach` messages from these, as far as each begins."""
        keys: list[int] = []
        with self.db.read() as db:
            for source in sources:
                span = {"chat": source.chat, "first": source.number - reach, "last": source.number + reach}
                keys += db.connection().scalars(_BEGINNINGS, span)
            return self.passages(dict.fromkeys(keys), {source.chat for source in sources})

    def forget(self, text: str) -> int:
        """Remove `text`, in any case, from every message and from the database's files. Returns how many held it."""
        if not text.strip():
            return 0
        pattern = re.compile(re.escape(storable(text)), re.IGNORECASE)
        messages = 0
        with self.db.write() as db:
            for text_id, category in db.exec(
                select(PassageRow.text, PassageRow.category).where(PassageRow.start == 0)
            ).all():
                cleaned, found = pattern.subn(FORGOTTEN, texts.load(db, [text_id])[text_id])
                if found:
                    texts.rewrite(db, text_id, cleaned, Category(category))
                    messages += db.exec(select(func.count()).where(SaidRow.text == text_id)).one()
        self.scrub()
        return messages

    def drop(self, chat: str) -> None:
        """Remove a chat's messages."""
        with self.db.write() as db:
            held = db.exec(select(SaidRow.text).where(SaidRow.chat == chat)).all()
            db.exec(delete(SaidRow).where(col(SaidRow.chat) == chat))
            _remove_unsaid(db, sorted(set(held)))

    def scrub(self) -> None:
        """Leave no trace in the database's files of what was removed."""
        with self.db.write() as db:
            index.merge(db)
        self.db.compact()

    def _said(self, query: Select[Any], **values: object) -> list[Said]:
        with self.db.read() as db:
            rows = db.connection().execute(query, values).all()
            text = texts.load(db, {row.text for row in rows})
        return [Said(Source(r.chat, r.number), r.session, Voice(r.voice), text[r.text], r.at) for r in rows]


def _is_of(source: Source) -> ColumnElement[bool]:
    return and_(SaidRow.chat == source.chat, SaidRow.number == source.number)


def _remove_unsaid(db: Session, text_ids: list[int]) -> None:
    for text_id in text_ids:
        if not db.exec(select(SaidRow.id).where(SaidRow.text == text_id).limit(1)).first():
            texts.remove(db, text_id)


def _new_text(text: str, voice: Voice, digest: bytes) -> NewText:
    category = Category.of(voice, len(text))
    if category is Category.WORDS or len(text) <= PASSAGE:
        return NewText(text, category)
    return NewText(
        text, category, digest + voice.encode()
    )  # or a tool that prints the person's paste would take it over

"""Everything that was said in a project, and copies of what is written in it, kept searchable."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, suppress

import xxhash

from aams.records import Source, Voice
from aams.sweep import take_in
from aams.tree import Tree
from checkpoint.archive import index, texts
from checkpoint.archive.copies import NAMED, Copies
from checkpoint.archive.indexer import Indexer
from checkpoint.archive.passages import PASSAGE
from checkpoint.archive.records import Hit, Said, Shelf
from checkpoint.archive.texts import storable
from checkpoint.storage.database import Database

FORGOTTEN = "[forgotten]"
_FEW = 8  # messages that are indexed one by one, as they are stored
_AT_ONCE = 8  # of more, the batches of the backlog that are indexed before the background takes over
_COMMON = 500  # passages
_LARGEST_NUMBER = 2**62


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

    def snapshot(self) -> AbstractContextManager[None]:
        """For a search of many small reads, with no write among them."""
        return self.db.snapshot()

    def add(self, said: Sequence[Said]) -> None:
        """Store what isn't stored yet, without its secrets."""
        said = [one for one in said if one.text and not one.text.isspace()]
        clean = take_in(self._tree, [(storable(one.text), one.voice) for one in said])
        if not clean:
            return
        with self.db.write() as db:
            for one, text in zip(said, clean, strict=True):
                digest = xxhash.xxh3_128_digest(text.encode())
                key = (one.source.chat, one.source.number, one.voice.value, digest)
                known = "SELECT 1 FROM archive_said WHERE chat = ? AND number = ? AND voice = ? AND digest = ?"
                if not db.execute(known, key).fetchone():
                    db.execute(
                        "INSERT INTO archive_said (chat, number, voice, digest, session, at, text)"
                        " VALUES (?, ?, ?, ?, ?, ?, ?)",
                        (*key, one.session, one.when, _text_id(db, text, one.voice, digest, later=len(said) > _FEW)),
                    )
        # FTS5 is far quicker with many rows in a row. A history that has just come is searched at once.
        for _ in range(_AT_ONCE if len(said) > _FEW else 0):
            index.index_some(self.db)
        self.indexer.wake()

    def set_undone(self, sources: Iterable[Source], undone: bool) -> None:
        with self.db.write() as db:
            db.executemany(
                "UPDATE archive_said SET undone = ? WHERE chat = ? AND number = ?",
                [(undone, source.chat, source.number) for source in sources],
            )

    def reword(self, source: Source, voice: Voice, text: str) -> None:
        """What a voice said in a message is now `text`, or nothing. It keeps its place in time."""
        (text,) = take_in(self._tree, [(storable(text), voice)])
        digest = xxhash.xxh3_128_digest(text.encode())
        with self.db.write() as db:
            query = "SELECT id, digest, text FROM archive_said WHERE chat = ? AND number = ? AND voice = ? ORDER BY id"
            rows = db.execute(query, (source.chat, source.number, voice.value)).fetchall()
            if not rows or [row[1] for row in rows] == [digest]:
                return
            db.executemany("DELETE FROM archive_said WHERE id = ?", [row[:1] for row in rows[bool(text) :]])
            if text:
                values = (digest, _text_id(db, text, voice, digest, later=False), rows[0][0])
                db.execute("UPDATE archive_said SET digest = ?, text = ? WHERE id = ?", values)
            _remove_unsaid(db, [row[2] for row in rows])
        self.indexer.wake()

    def is_undone(self, source: Source) -> bool:
        return bool(self._said("chat = ? AND number = ? AND undone", (source.chat, source.number)))

    def read(self, source: Source) -> list[Said]:
        """One message, also if it was undone."""
        if abs(source.number) > _LARGEST_NUMBER:
            return []
        return self._said("chat = ? AND number = ? ORDER BY id", (source.chat, source.number))

    def transcript(self, chat: str, after: int = 0, limit: int | None = None) -> list[Said]:
        """The chat as it stands, without what was undone. `limit` counts rows."""
        where = "chat = ? AND number > ? AND NOT undone ORDER BY number, id LIMIT ?"
        return self._said(where, (chat, after, -1 if limit is None else limit))

    def words(self, chat: str, after: int = 0) -> list[Said]:
        """What the person said in the chat and didn't undo."""
        return self._said(
            "chat = ? AND voice = 'user' AND number > ? AND NOT undone ORDER BY number, id", (chat, after)
        )

    def said_by(self, chat: str, voice: Voice, most: int) -> list[Said]:
        """A voice's first message in the chat and its `most` newest, without what was undone. Oldest first."""
        where = "chat = ? AND voice = ? AND NOT undone ORDER BY number {0}, id {0} LIMIT ?"
        first = self._said(where.format("ASC"), (chat, voice.value, 1))
        newest = self._said(where.format("DESC"), (chat, voice.value, most))
        return list(dict.fromkeys([*first, *reversed(newest)]))

    def beside(self, source: Source, step: int) -> Said | None:
        """The text of the message after this one (`step` 1) or before it (-1); the person's words, if it has any."""
        side, order = (">", "ASC") if step > 0 else ("<", "DESC")
        where = f"chat = ? AND number {side} ? AND NOT undone ORDER BY number {order}, id LIMIT 1"
        return next(iter(self._said(where, (source.chat, source.number))), None)

    def chats(self) -> dict[str, int]:
        """The chats in which the person spoke, each with the number of their newest message."""
        with self.db.read() as db:
            rows = db.execute("SELECT chat, max(number) FROM archive_said WHERE voice = 'user' GROUP BY chat")
            return dict(rows.fetchall())

    def counts(self, db: sqlite3.Connection, phrases: Sequence[str], size: int) -> list[int]:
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
            rows = db.execute(
                "SELECT p.id, p.body, p.start, t.length, s.chat, s.number, s.voice, s.at, s.id, s.undone,"
                " d.path"
                " FROM json_each(?1) k CROSS JOIN archive_passages p ON p.id = k.value"
                " JOIN archive_texts t ON t.id = p.text LEFT JOIN archive_documents d ON d.text = p.text"
                " LEFT JOIN archive_said s ON s.id = (SELECT id FROM archive_said WHERE text = p.text"
                "  ORDER BY undone, chat NOT IN (SELECT value FROM json_each(?2)), id DESC LIMIT 1) ORDER BY k.key",
                (index.json(list(keys)), index.json(list(chats))),
            ).fetchall()
        return [
            Hit(key, body, start, length, path=path.rpartition(NAMED)[2])
            if path
            else Hit(key, body, start, length, Source(said_in, number), Voice(voice), when, order, bool(undone))
            for key, body, start, length, said_in, number, voice, when, order, undone, path in rows
        ]

    def around(self, sources: Collection[Source], reach: int) -> list[Hit]:
        """What the person and the assistant said up to `reach` messages from these, as far as each begins."""
        with self.db.read() as db:
            rows = db.execute(
                "SELECT DISTINCT p.id FROM json_each(?1) k CROSS JOIN archive_said s"
                " ON s.chat = json_extract(k.value, '$[0]') AND s.voice IN ('user', 'assistant') AND NOT s.undone"
                " AND s.number BETWEEN json_extract(k.value, '$[1]') - ?2 AND json_extract(k.value, '$[1]') + ?2"
                " CROSS JOIN archive_passages p ON p.text = s.text AND p.start < ?3",
                (index.json([(source.chat, source.number) for source in sources]), reach, PASSAGE),
            ).fetchall()
        return self.passages([key for (key,) in rows], {source.chat for source in sources})

    def forget(self, text: str) -> int:
        """Remove `text`, in any case, from every message and from the database's files. Returns how many held it."""
        if not text.strip():
            return 0
        pattern = re.compile(re.escape(storable(text)), re.IGNORECASE)
        messages = 0
        with self.db.write() as db:
            for text_id, shelf in db.execute("SELECT text, shelf FROM archive_passages WHERE start = 0").fetchall():
                cleaned, found = pattern.subn(FORGOTTEN, texts.load(db, text_id))
                if found:
                    texts.rewrite(db, text_id, cleaned, Shelf(shelf))
                    messages += db.execute("SELECT count(*) FROM archive_said WHERE text = ?", (text_id,)).fetchone()[0]
        self.scrub()
        return messages

    def drop(self, chat: str) -> None:
        """Remove a chat's messages."""
        with self.db.write() as db:
            held = db.execute("SELECT DISTINCT text FROM archive_said WHERE chat = ? ORDER BY text", (chat,)).fetchall()
            db.execute("DELETE FROM archive_said WHERE chat = ?", (chat,))
            _remove_unsaid(db, [text_id for (text_id,) in held])

    def scrub(self) -> None:
        """A removed term lives on in the index's old segments, in free pages and in the write-ahead log."""
        with self.db.write() as db:
            db.execute("INSERT INTO search_words (search_words) VALUES ('optimize')")
        with self.db.read() as db:
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _said(self, where: str, values: tuple[str | int, ...]) -> list[Said]:
        with self.db.read() as db:
            rows = db.execute(f"SELECT chat, number, session, voice, text, at FROM archive_said WHERE {where}", values)
            return [
                Said(Source(chat, number), session, Voice(voice), texts.load(db, text_id), when)
                for chat, number, session, voice, text_id, when in rows.fetchall()
            ]


def _remove_unsaid(db: sqlite3.Connection, text_ids: list[int]) -> None:
    for text_id in text_ids:
        if not db.execute("SELECT 1 FROM archive_said WHERE text = ?", (text_id,)).fetchone():
            texts.remove(db, text_id)


def _text_id(db: sqlite3.Connection, text: str, voice: Voice, digest: bytes, later: bool) -> int:
    shelf = Shelf.of(voice, len(text))
    if shelf is Shelf.WORDS or len(text) <= PASSAGE:
        return texts.new(db, text, shelf, later=later)
    digest += voice.encode()  # or a tool that prints the person's paste would take it over
    row = db.execute("SELECT id FROM archive_texts WHERE digest = ?", (digest,)).fetchone()
    return int(row[0]) if row else texts.new(db, text, shelf, digest, later)

"""Everything that was said in a project, and its documents, kept searchable."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import islice

import orjson
import xxhash

from aams.records import DocumentError, Source, Voice
from aams.secrets import redact
from aams.tree import Tree
from checkpoint.archive import index
from checkpoint.archive.index import Lookup, Shelf
from checkpoint.archive.passages import PASSAGE
from checkpoint.archive.records import Hit, Said
from checkpoint.archive.terms import terms
from checkpoint.storage.database import Database

PASTE = 1200  # characters from which a person's message counts as pasted, not typed
FORGOTTEN = "[forgotten]"
QUOTED = "\x1f"  # ends the name of a chat that is known only from what the documents quote of it
_QUERY_TERMS = 24
_LARGEST_NUMBER = 2**62


class Archive:
    def __init__(self, db: Database, tree: Tree) -> None:
        self._db = db
        self._tree = tree

    @property
    def generation(self) -> int:
        """Goes up when the database's contents were lost."""
        return self._db.generation

    def snapshot(self) -> AbstractContextManager[None]:
        """For a search of many small reads, with no write among them."""
        return self._db.snapshot()

    def add(self, said: Sequence[Said]) -> None:
        """Store what isn't stored yet, without its secrets."""
        texts = [(one, redact(_storable(one.text))) for one in said if one.text.strip()]
        if not texts:
            return
        with self._db.write() as db:
            for one, text in texts:
                digest = xxhash.xxh3_128_digest(text.encode())
                key = (one.source.chat, one.source.number, one.voice.value, digest)
                known = "SELECT 1 FROM archive_said WHERE chat = ? AND number = ? AND voice = ? AND digest = ?"
                if not db.execute(known, key).fetchone():
                    db.execute(
                        "INSERT INTO archive_said (chat, number, voice, digest, session, at, text)"
                        " VALUES (?, ?, ?, ?, ?, ?, ?)",
                        (*key, one.session, one.when, _text_id(db, text, one.voice, digest)),
                    )

    def set_undone(self, sources: Iterable[Source], undone: bool) -> None:
        with self._db.write() as db:
            db.executemany(
                "UPDATE archive_said SET undone = ? WHERE chat = ? AND number = ?",
                [(undone, source.chat, source.number) for source in sources],
            )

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

    def openings(self, chat: str, voice: Voice, limit: int, after: int | None = None) -> list[Hit]:
        """The first passage of each of a voice's messages: from the newest back, or onward from `after`."""
        onward = "ORDER BY s.number DESC, s.id DESC" if after is None else f"AND s.number > {after:d} ORDER BY s.number"
        return self._hits(f"s.voice = ? AND p.start = 0 {onward} LIMIT ?", chat, voice.value, limit)

    def message(self, source: Source, holding: str = "", limit: int = -1) -> list[Hit]:
        """The passages of a message that is not undone, or those of them that hold a text."""
        where = "s.number = ? AND instr(p.body, ?) ORDER BY s.id, p.start LIMIT ?"
        return self._hits(where, source.chat, min(source.number, _LARGEST_NUMBER), _storable(holding), limit)

    def beyond(self, hit: Hit, offset: int) -> list[Hit]:
        """The passages of the same message and voice that start at `offset` or later."""
        where = "s.id = ? AND p.start >= ? ORDER BY p.start"
        return self._hits(where, hit.source.chat, hit.order, offset) if hit.source else []

    def count(self, chat: str, voice: Voice) -> int:
        """How many messages of the chat a voice has a part in."""
        with self._db.read() as db:
            query = "SELECT count(*) FROM archive_said WHERE chat = ? AND voice = ? AND NOT undone"
            return int(db.execute(query, (chat, voice.value)).fetchone()[0])

    def chats(self) -> dict[str, int]:
        """The chats in which the person spoke, each with the number of their newest message."""
        with self._db.read() as db:
            rows = db.execute("SELECT chat, max(number) FROM archive_said WHERE voice = 'user' GROUP BY chat")
            return {chat: number for chat, number in rows if not chat.endswith(QUOTED)}

    def quoted_chats(self) -> set[str]:
        """The chats that are known only from the documents, without `QUOTED`."""
        with self._db.read() as db:
            rows = db.execute("SELECT DISTINCT chat FROM archive_said WHERE substr(chat, -1) = char(31)").fetchall()
        return {chat.removesuffix(QUOTED) for (chat,) in rows}

    def search(self, query: str, limit: int) -> list[Hit]:
        """The passages of chats and documents that match best. Any query is only text."""
        self.index_documents()
        wanted = list(islice(dict.fromkeys(terms(_storable(query))), _QUERY_TERMS))
        shelves = [self.look_up(shelf, wanted, stems=True) for shelf in Shelf]
        weight = {term: min(shelf.weight(term) for shelf in shelves) + 0.5 for term in wanted}
        ranked = sorted(
            (-sum(weight[term] for term in held), place, rank, key)
            for rank, shelf in enumerate(shelves)
            for held, keys in shelf.groups().items()
            for place, key in enumerate(keys[: 2 * limit])
        )
        hits = self.passages([key for *_, key in ranked[: 4 * limit]])
        phrase = query.strip().casefold()
        hits.sort(key=lambda hit: phrase not in hit.text.casefold())
        return hits[:limit]

    def newest(self) -> int:
        """The ID of the newest passage."""
        with self._db.read() as db:
            return index.newest(db)

    def still_said(self, keys: Collection[int]) -> int:
        """How many of these passages are there, in a message that is not undone."""
        with self._db.read() as db:
            found = db.execute(
                "SELECT count(*) FROM json_each(?) k CROSS JOIN archive_passages p ON p.id = k.value"
                " WHERE EXISTS (SELECT 1 FROM archive_said WHERE text = p.text AND NOT undone)",
                (orjson.dumps(list(keys)).decode(),),
            )
            return int(found.fetchone()[0])

    def look_up(self, shelf: Shelf, wanted: Sequence[str], stems: bool = False) -> Lookup:
        with self._db.read() as db:
            return index.look_up(db, shelf, wanted, stems)

    def is_routine(self, wanted: Sequence[str]) -> bool:
        """Whether the person uses every one of these terms all the time, so that they point at nothing."""
        with self._db.read() as db:
            return index.is_routine(db, wanted)

    def passages(self, keys: Collection[int], chat: str | None = None) -> list[Hit]:
        """The passages with these IDs, in order. One that was said often comes as last said, in `chat` if there."""
        if not keys:
            return []
        with self._db.read() as db:
            rows = db.execute(
                "SELECT p.id, p.body, p.start, t.length, s.chat, s.number, s.voice, s.at, s.id, s.undone,"
                " p.familiar, d.path"
                " FROM json_each(?1) k CROSS JOIN archive_passages p ON p.id = k.value"
                " JOIN archive_texts t ON t.id = p.text LEFT JOIN archive_documents d ON d.text = p.text"
                " LEFT JOIN archive_said s ON s.id = (SELECT id FROM archive_said WHERE text = p.text"
                "  ORDER BY undone, chat IS NOT ?2, id DESC LIMIT 1) ORDER BY k.key",
                (orjson.dumps(list(keys)).decode(), chat),
            ).fetchall()
        return [
            Hit(key, body, start, length, path=path)
            if path
            else Hit(
                key,
                body,
                start,
                length,
                Source(said_in, number),
                Voice(voice),
                when,
                order,
                bool(undone),
                bool(familiar),
            )
            for key, body, start, length, said_in, number, voice, when, order, undone, familiar, path in rows
        ]

    def index_documents(self) -> None:
        """Bring the index in line with the files whose size or time changed."""
        with self._db.read() as db:
            known = {path: (stamp, text) for path, stamp, text in db.execute("SELECT * FROM archive_documents")}
        for file in self._tree.documents():
            try:
                path = _storable(file.relative_to(self._tree.project).as_posix())
                status = file.stat()
                stamp = f"{status.st_mtime_ns}:{status.st_size}"
                if known.get(path, ("",))[0] != stamp:
                    self._index_document(path, stamp, redact(_storable(self._tree.read(file))))
            except (OSError, ValueError, DocumentError):
                continue  # gone or unreadable: it leaves the index below
            known.pop(path, None)
        for path, (_, text_id) in known.items():
            with self._db.write() as db:
                if db.execute("DELETE FROM archive_documents WHERE path = ?", (path,)).rowcount:
                    index.remove(db, text_id)

    def forget(self, text: str) -> int:
        """Remove `text`, in any case, from every message and from the database's files. Returns how many held it."""
        if not text.strip():
            return 0
        pattern = re.compile(re.escape(_storable(text)), re.IGNORECASE)
        messages = 0
        with self._db.write() as db:
            for text_id, shelf in db.execute("SELECT text, shelf FROM archive_passages WHERE start = 0").fetchall():
                cleaned, found = pattern.subn(FORGOTTEN, index.load(db, text_id))
                if found:
                    index.rewrite(db, text_id, cleaned, Shelf(shelf))
                    messages += db.execute("SELECT count(*) FROM archive_said WHERE text = ?", (text_id,)).fetchone()[0]
        self.scrub()
        return messages

    def drop(self, chat: str) -> None:
        """Remove a chat's messages."""
        with self._db.write() as db:
            texts = db.execute(
                "SELECT DISTINCT text FROM archive_said WHERE chat = ? ORDER BY text", (chat,)
            ).fetchall()
            db.execute("DELETE FROM archive_said WHERE chat = ?", (chat,))
            for (text_id,) in texts:
                if not db.execute("SELECT 1 FROM archive_said WHERE text = ?", (text_id,)).fetchone():
                    index.remove(db, text_id)

    def scrub(self) -> None:
        """A removed term lives on in the index's old segments, in free pages and in the write-ahead log."""
        with self._db.write() as db:
            db.execute("INSERT INTO archive_index (archive_index) VALUES ('optimize')")
        with self._db.read() as db:
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _index_document(self, path: str, stamp: str, text: str) -> None:
        with self._db.write() as db:
            row = db.execute("SELECT text FROM archive_documents WHERE path = ?", (path,)).fetchone()
            if row:
                index.rewrite(db, row[0], text, Shelf.DOCUMENTS)
            text_id = row[0] if row else index.new_text(db, text, Shelf.DOCUMENTS)
            db.execute("INSERT OR REPLACE INTO archive_documents VALUES (?, ?, ?)", (path, stamp, text_id))

    def _hits(self, where: str, chat: str, *values: str | int) -> list[Hit]:
        with self._db.read() as db:
            rows = db.execute(
                "SELECT p.id, p.body, p.start, t.length, s.number, s.voice, s.at, s.id FROM archive_said s"
                " CROSS JOIN archive_texts t ON t.id = s.text CROSS JOIN archive_passages p ON p.text = s.text"
                f" WHERE s.chat = ? AND NOT s.undone AND {where}",
                (chat, *values),
            ).fetchall()
        return [
            Hit(key, body, start, length, Source(chat, number), Voice(voice), when, order)
            for key, body, start, length, number, voice, when, order in rows
        ]

    def _said(self, where: str, values: tuple[str | int, ...]) -> list[Said]:
        with self._db.read() as db:
            rows = db.execute(f"SELECT chat, number, session, voice, text, at FROM archive_said WHERE {where}", values)
            return [
                Said(Source(chat, number), session, Voice(voice), index.load(db, text_id), when)
                for chat, number, session, voice, text_id, when in rows.fetchall()
            ]


def shelf_for(voice: Voice, length: int) -> Shelf:
    if voice is Voice.USER:
        return Shelf.WORDS if length < PASTE else Shelf.PASTES
    return Shelf.REPLIES if voice in (Voice.ASSISTANT, Voice.AGENT) else Shelf.OUTPUT


def _text_id(db: sqlite3.Connection, text: str, voice: Voice, digest: bytes) -> int:
    shelf = shelf_for(voice, len(text))
    if shelf is Shelf.WORDS or len(text) <= PASSAGE:
        return index.new_text(db, text, shelf)
    digest += voice.encode()  # or a tool that prints the person's paste would take it over
    row = db.execute("SELECT id FROM archive_texts WHERE digest = ?", (digest,)).fetchone()
    return int(row[0]) if row else index.new_text(db, text, shelf, digest)


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which SQLite can't."""
    return text if text.isascii() else text.encode(errors="replace").decode()

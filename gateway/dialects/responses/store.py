"""Stored responses, for `previous_response_id` and `GET /v1/responses/{id}`.

Each text is kept once, under its hash. A history is a chain of links, each naming a text and the link before it. So a
turn adds only what is new, whether the client refers to its history or resends it.
"""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cachetools import LRUCache

from aams.secrets import redact
from aams.text.plain import with_strings
from checkpoint.archive.store import FORGOTTEN
from checkpoint.model import Json, ModelError
from gateway.codec import dumps
from gateway.dialects.fields import label
from gateway.dialects.seal import within_seals
from gateway.errors import refusal

FILE = "responses.db"
FORMAT = 1
KEEP_DAYS = 30

_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS texts (hash BLOB PRIMARY KEY, json BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS links (hash BLOB PRIMARY KEY, parent BLOB NOT NULL, text BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS responses (
    id TEXT PRIMARY KEY, created INTEGER NOT NULL, tip BLOB NOT NULL, outputs INTEGER NOT NULL,
    envelope BLOB NOT NULL, instructions BLOB NOT NULL, tools BLOB NOT NULL
);
"""
_CHAIN = """
WITH RECURSIVE chain (parent, text, depth) AS (
    SELECT parent, text, 1 FROM links WHERE hash = :tip
    UNION ALL
    SELECT links.parent, links.text, depth + 1 FROM chain JOIN links ON links.hash = chain.parent
    WHERE :most IS NULL OR depth < :most
)
SELECT hash, json FROM chain JOIN texts ON hash = text WHERE :most IS NULL OR depth <= :most ORDER BY depth DESC
"""
_SWEEP = (
    """
    WITH RECURSIVE live (hash) AS (SELECT tip FROM responses UNION SELECT parent FROM links JOIN live USING (hash))
    DELETE FROM links WHERE hash NOT IN live
    """,
    """
    DELETE FROM texts WHERE hash NOT IN (
        SELECT text FROM links UNION SELECT envelope FROM responses
        UNION SELECT instructions FROM responses UNION SELECT tools FROM responses
    )
    """,
)
# Rewriting one of these would unpair a call and its result, or make an item unreadable.
_STRUCTURE = frozenset({"id", "call_id", "previous_response_id", "type", "role", "status", "object", "execution"})
# Texts as they were before redaction, in memory only, so that a running chat's history doesn't change.
_originals: LRUCache[tuple[Path, bytes], bytes] = LRUCache(16 << 20, getsizeof=len)
_originals_lock = threading.Lock()


class ResponseStore:
    """The responses of one project. `folder` is its LOGS. Every failure is raised as a refusal."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def put(self, response: Json, items: list[Json]) -> None:
        """Store a response, with the input items that followed its `previous_response_id`."""
        with self._open(write=True, create=True) as db:
            tip = b""
            if previous := response["previous_response_id"]:
                tip = self._row(db, previous)["tip"]
            for item in items + response["output"]:
                data = dumps(item)
                text = _hash(data)
                parent, tip = tip, _hash(tip + text)
                if db.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", (tip, parent, text)).rowcount:
                    self._keep(db, item)
            envelope = response | {"output": None, "instructions": None, "tools": None}
            texts = [self._keep(db, value) for value in (envelope, response["instructions"], response["tools"])]
            row = (response["id"], response["created_at"], tip, len(response["output"]), *texts)
            db.execute("INSERT OR REPLACE INTO responses VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def history(self, response_id: str) -> list[Json] | None:
        """Every item up to the end of that response, or None if it isn't stored."""
        with self._open() as db:
            row = _find(db, response_id)
            return self._chain(db, row["tip"], None) if row else None

    def output(self, response_id: str) -> list[Json]:
        """That response's output items; none if it isn't stored."""
        with self._open() as db:
            row = _find(db, response_id)
            return self._chain(db, row["tip"], row["outputs"]) if row else []

    def get(self, response_id: str) -> Json:
        """The answer to `GET /v1/responses/{id}`: the response as it is on disk."""
        with self._open() as db:
            row = self._row(db, response_id)
            envelope, instructions, tools = (
                json.loads(db.execute("SELECT json FROM texts WHERE hash = ?", (row[key],)).fetchone()[0])
                for key in ("envelope", "instructions", "tools")
            )
            output = [json.loads(data) for _, data in db.execute(_CHAIN, {"tip": row["tip"], "most": row["outputs"]})]
            return {**envelope, "instructions": instructions, "tools": tools, "output": output}

    def delete(self, response_id: str) -> Json:
        """The answer to `DELETE /v1/responses/{id}`. Later responses keep the history that they build on."""
        with self._open(write=True) as db:
            db.execute("DELETE FROM responses WHERE id = ?", (self._row(db, response_id)["id"],))
            _sweep(db)
        return {"id": response_id, "object": "response", "deleted": True}

    def prune(self, days: float = KEEP_DAYS) -> int:
        """Delete the responses that are older than `days`, and return how many there were."""
        with self._open(write=True) as db:
            deleted = db.execute("DELETE FROM responses WHERE created <= ?", (time.time() - days * 86400,)).rowcount
            if deleted:
                _sweep(db)
            return deleted

    def forget(self, text: str) -> int:
        """Replace `text` wherever it is stored, and return the number of items that held it."""
        # In a call's arguments, which are JSON inside a string, it stands escaped.
        forms = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]} if text else set()

        def without(value: str) -> str:
            for form in sorted(forms, key=len, reverse=True):
                value = value.replace(form, FORGOTTEN)
            return value

        changed = 0
        with self._open(write=True) as db:
            for digest, data in db.execute("SELECT hash, json FROM texts").fetchall():
                value = json.loads(self._original(digest, data))
                if (rewritten := _changed(value, without)) != value:
                    # A new hash would hide the text from the links; the old one only stops it from being stored again.
                    stored = dumps(_changed(rewritten, redact))
                    db.execute("UPDATE texts SET json = ? WHERE hash = ?", (stored, digest))
                    changed += 1
        return changed

    def _keep(self, db: sqlite3.Connection, value: object) -> bytes:
        data = dumps(value)
        digest = _hash(data)
        if not db.execute("SELECT 1 FROM texts WHERE hash = ?", (digest,)).fetchone():
            redacted = dumps(_changed(value, redact))
            db.execute("INSERT INTO texts VALUES (?, ?)", (digest, redacted))
            if redacted != data and len(data) <= _originals.maxsize:
                with _originals_lock:
                    _originals[self._path, digest + _hash(redacted)] = data
        return digest

    def _original(self, digest: bytes, stored: bytes) -> bytes:
        # The key holds the stored form too, so an original is void once any process has forgotten part of it.
        with _originals_lock:
            return _originals.get((self._path, digest + _hash(stored)), stored)

    def _chain(self, db: sqlite3.Connection, tip: bytes, most: int | None) -> list[Json]:
        return [json.loads(self._original(*row)) for row in db.execute(_CHAIN, {"tip": tip, "most": most})]

    def _row(self, db: sqlite3.Connection, response_id: str) -> sqlite3.Row:
        if row := _find(db, response_id):
            return row
        raise refusal(404, "response_not_found", f"This project has no stored response `{label(response_id)}`.")

    @contextmanager
    def _open(self, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. Until something is stored there is no file, and an empty store stands in."""
        try:
            if self._path.is_symlink():
                raise OSError("it is a symbolic link")
            with closing(sqlite3.connect(self._path if create or self._path.exists() else ":memory:")) as db, db:
                db.row_factory = sqlite3.Row
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise _newer(version)
                db.executescript(_SCHEMA)
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if write and version < FORMAT:
                    db.execute(f"PRAGMA user_version = {FORMAT}")
                yield db
        except (sqlite3.Error, OSError) as error:
            raise _unusable(error) from error


def _unusable(error: Exception) -> ModelError:
    advice = "Check the disk; if the file is damaged, delete it and resend the history."
    return refusal(500, "store_unusable", f"WORKING/LOGS/{FILE} can't be used: {error}. {advice}")


def _newer(version: int) -> ModelError:
    cause = f"has format {version}, which is newer than this Baton reads ({FORMAT})"
    return refusal(500, "store_unusable", f"WORKING/LOGS/{FILE} {cause}. Upgrade baton-gateway.")


def _find(db: sqlite3.Connection, response_id: str) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute("SELECT * FROM responses WHERE id = ?", (label(response_id),)).fetchone()
    return row if row and row["id"] == response_id else None


def _sweep(db: sqlite3.Connection) -> None:
    for statement in _SWEEP:
        db.execute(statement)


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def _changed(value: object, change: Callable[[str], str]) -> object:
    return with_strings(value, within_seals(change), _is_no_prose)


def _is_no_prose(key: str, item: object) -> bool:
    return isinstance(item, str) and (key in _STRUCTURE or (key in ("image_url", "file_data") and item[:5] == "data:"))

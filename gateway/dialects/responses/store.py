"""Stored responses, for `previous_response_id` and `GET /v1/responses/{id}`."""

import hashlib
import json
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cachetools import LRUCache
from sqlalchemy.orm import Mapped
from sqlmodel import Session, col, delete, literal, select, union

from aams.secrets import redact
from aams.text.plain import with_strings
from checkpoint.archive.store import FORGOTTEN
from checkpoint.model import Json
from checkpoint.storage.schema import NewerFormat, SmallDatabase, insert_all
from gateway.codec import dumps
from gateway.dialects.fields import label
from gateway.dialects.responses.tables import SCHEMA, Link, StoredResponse, StoredText
from gateway.dialects.seal import within_seals
from gateway.errors import refusal

FILE = "responses.db"
KEEP_DAYS = 30
_AT_ONCE = 500  # hashes in one statement
# Rewriting one of these would unpair a call and its result, or make an item unreadable.
_STRUCTURE = frozenset({"id", "call_id", "previous_response_id", "type", "role", "status", "object", "execution"})


class ResponseStore:
    """The responses of one project. `folder` is its LOGS. Every failure is raised as a refusal."""

    def __init__(self, folder: Path) -> None:
        self._file = SmallDatabase(folder / FILE, SCHEMA)
        # Texts as they were before redaction, in memory only, so that a running chat's history doesn't change.
        self._originals: LRUCache[bytes, bytes] = LRUCache(16 << 20, getsizeof=len)
        self._originals_lock = threading.Lock()

    def put(self, response: Json, items: list[Json]) -> None:
        """Store a response, with the input items that followed its `previous_response_id`."""
        with self._open(write=True, create=True) as db:
            previous = response["previous_response_id"]
            tip = self._row(db, previous).tip if previous else b""
            links, values = {}, {}
            for item in items + response["output"]:
                text = _hash(dumps(item))
                parent, tip = tip, _hash(tip + text)
                links[tip], values[tip] = {"hash": tip, "parent": parent, "text": text}, item
            for known in _present(db, col(Link.hash), list(links)):
                del links[known], values[known]
            insert_all(db, Link, list(links.values()))
            bare = response | {"output": None, "instructions": None, "tools": None}
            hashes = self._keep(db, [bare, response["instructions"], response["tools"], *values.values()])
            row = {"id": response["id"], "created": response["created_at"], "tip": tip}
            row |= {"envelope": hashes[0], "instructions": hashes[1], "tools": hashes[2]}
            insert_all(db, StoredResponse, [row | {"outputs": len(response["output"])}], replace=True)

    def history(self, response_id: str) -> list[Json] | None:
        """Every item up to the end of that response, or None if it isn't stored."""
        with self._open() as db:
            row = _find(db, response_id)
            return self._chain(db, row.tip, None) if row else None

    def output(self, response_id: str) -> list[Json]:
        """That response's output items; none if it isn't stored."""
        with self._open() as db:
            row = _find(db, response_id)
            return self._chain(db, row.tip, row.outputs) if row else []

    def get(self, response_id: str) -> Json:
        """The answer to `GET /v1/responses/{id}`: the response as it is on disk."""
        with self._open() as db:
            row = self._row(db, response_id)
            envelope, instructions, tools = (
                json.loads(db.get_one(StoredText, key).data) for key in (row.envelope, row.instructions, row.tools)
            )
            output = [json.loads(data) for _, data in _texts_of_chain(db, row.tip, row.outputs)]
            return {**envelope, "instructions": instructions, "tools": tools, "output": output}

    def delete(self, response_id: str) -> Json:
        """The answer to `DELETE /v1/responses/{id}`. Later responses keep the history that they build on."""
        with self._open(write=True) as db:
            db.delete(self._row(db, response_id))
            _sweep(db)
        return {"id": response_id, "object": "response", "deleted": True}

    def prune(self, days: float = KEEP_DAYS) -> int:
        """Delete the responses that are older than `days`, and return how many there were."""
        with self._open(write=True) as db:
            deleted = db.exec(
                delete(StoredResponse).where(col(StoredResponse.created) <= time.time() - days * 86400)
            ).rowcount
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
            for row in db.exec(select(StoredText)).all():
                value = json.loads(self._original(row.hash, row.data))
                if (rewritten := _changed(value, without)) != value:
                    # A new hash would hide the text from the links; the old one only stops it from being stored again.
                    row.data = dumps(_changed(rewritten, redact))
                    changed += 1
        return changed

    def _keep(self, db: Session, values: list[object]) -> list[bytes]:
        """Store those that are new, without their secrets. Returns the hash of each."""
        hashes = [_hash(dumps(value)) for value in values]
        new = dict(zip(hashes, values, strict=True))
        for known in _present(db, col(StoredText.hash), list(new)):
            del new[known]
        for digest, value in new.items():
            data, redacted = dumps(value), dumps(_changed(value, redact))
            db.add(StoredText(hash=digest, data=redacted))
            if redacted != data and len(data) <= self._originals.maxsize:
                with self._originals_lock:
                    self._originals[digest + _hash(redacted)] = data
        return hashes

    def _original(self, digest: bytes, stored: bytes) -> bytes:
        # The key holds the stored form too, so an original is void once any process has forgotten part of it.
        with self._originals_lock:
            return self._originals.get(digest + _hash(stored), stored)

    def _chain(self, db: Session, tip: bytes, most: int | None) -> list[Json]:
        return [json.loads(self._original(digest, data)) for digest, data in _texts_of_chain(db, tip, most)]

    def _row(self, db: Session, response_id: str) -> StoredResponse:
        if row := _find(db, response_id):
            return row
        raise refusal(404, "response_not_found", f"This project has no stored response `{label(response_id)}`.")

    @contextmanager
    def _open(self, write: bool = False, create: bool = False) -> Iterator[Session]:
        """One transaction. Until something is stored there is no file, and an empty store stands in."""
        try:
            if self._file.path.is_symlink():
                raise OSError("it is a symbolic link")
            with self._file.transaction(write, create) as db:
                yield db
        except NewerFormat as error:
            raise refusal(500, "store_unusable", str(error)) from error
        except (sqlite3.Error, OSError) as error:
            advice = "Check the disk; if the file is damaged, delete it and resend the history."
            raise refusal(500, "store_unusable", f"WORKING/LOGS/{FILE} can't be used: {error}. {advice}") from error


def _find(db: Session, response_id: str) -> StoredResponse | None:
    row = db.get(StoredResponse, label(response_id))
    return row if row and row.id == response_id else None


def _present(db: Session, column: Mapped[bytes], hashes: list[bytes]) -> list[bytes]:
    found: list[bytes] = []
    for start in range(0, len(hashes), _AT_ONCE):
        found += db.exec(select(column).where(column.in_(hashes[start : start + _AT_ONCE])))
    return found


def _texts_of_chain(db: Session, tip: bytes, most: int | None) -> Sequence[tuple[bytes, bytes]]:
    """The hash and the JSON of the last `most` items of a history, oldest first."""
    limit = sys.maxsize if most is None else most
    chain = select(Link.parent, Link.text, literal(1).label("depth")).where(Link.hash == tip).cte(recursive=True)
    earlier = select(Link.parent, Link.text, chain.c.depth + 1).where(
        Link.hash == chain.c.parent, chain.c.depth < limit
    )
    chain = chain.union_all(earlier)
    query = select(StoredText.hash, StoredText.data).join(chain, chain.c.text == StoredText.hash)
    return db.exec(query.where(chain.c.depth <= limit).order_by(chain.c.depth.desc())).all()


def _sweep(db: Session) -> None:
    """Delete the links and texts that no response leads to."""
    db.flush()
    live = select(col(StoredResponse.tip).label("hash")).cte(recursive=True)
    live = live.union(select(Link.parent).where(Link.hash == live.c.hash))
    db.connection().execute(delete(Link).where(col(Link.hash).not_in(select(live.c.hash))))
    holders = Link.text, StoredResponse.envelope, StoredResponse.instructions, StoredResponse.tools
    used = union(*(select(column) for column in holders))
    db.connection().execute(delete(StoredText).where(col(StoredText.hash).not_in(used)))


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def _changed(value: object, change: Callable[[str], str]) -> object:
    return with_strings(value, within_seals(change), _is_no_prose)


def _is_no_prose(key: str, item: object) -> bool:
    return isinstance(item, str) and (key in _STRUCTURE or (key in ("image_url", "file_data") and item[:5] == "data:"))

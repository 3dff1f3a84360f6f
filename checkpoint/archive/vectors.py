"""The passages' vectors: making them, and finding those nearest to a query."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Boolean, bindparam
from sqlmodel import col, delete, insert, or_, select

from checkpoint.archive import index
from checkpoint.archive.records import ID_OF_ROW, Category
from checkpoint.encoder import Encoder, EncoderError, Vector
from checkpoint.prompts import render
from checkpoint.storage.database import Database
from checkpoint.storage.schema import as_json, each_in
from checkpoint.storage.tables import PassageRow, SearchMark, TextRow, VectorRow

Matrix = NDArray[np.float32]

# Tool output is most of a chat's bytes and is looked for by name, so it is found by its words alone.
_ENCODED = [category for category in Category if category is not Category.OUTPUT]
_EACH_END = 2400  # characters of a long message that are encoded; between them lies a paste or a written file
_BATCH = 16
_SHORTLIST = 256  # passages whose vectors are read, of those whose signs agree most with the query's
_PATIENCE = 4.0  # seconds for a query's vector
_IS_NEAR_AN_END = or_(PassageRow.start < _EACH_END, PassageRow.start > TextRow.length - _EACH_END)
_WAITING = (
    select(PassageRow.id, PassageRow.body)
    .join(TextRow, col(TextRow.id) == PassageRow.text)
    .where(col(PassageRow.category) == bindparam("category"), col(PassageRow.id) > bindparam("done"))
    .where(or_(bindparam("whole", type_=Boolean), _IS_NEAR_AN_END))
    .order_by(col(PassageRow.id))
    .limit(_BATCH)
)
_OF_ROWS = select(VectorRow.row, VectorRow.vector).where(col(VectorRow.row).in_(each_in("rows")))
_NEWER = (
    select(VectorRow.row, VectorRow.vector, VectorRow.id)
    .where(col(VectorRow.id) > bindparam("loaded"))
    .order_by(col(VectorRow.id))
)


class Vectors:
    """An encoder's vectors all point much the same way. They are stored less that, so unrelated texts score near 0."""

    _loaded: int  # the newest vector whose signs are in memory
    _rows: NDArray[np.int64]
    _signs: NDArray[np.uint64]

    def __init__(self, db: Database, encoder: Encoder) -> None:
        self._db, self.encoder = db, encoder
        self._maker = f"{encoder.name} {encoder.version}"
        self._lock = threading.Lock()
        self._overdue: Future[list[Vector]] | None = None
        self._forget()

    def encode_some(self) -> bool:
        """Encode a few passages of the first category that has any waiting. False if none has."""
        with self._db.read() as db:
            current = index.mark(db, "encoder") == self._maker
            for category in _ENCODED:
                done = (index.mark(db, f"encoded {category}") or 0) if current else 0
                values = {"category": category, "done": done, "whole": category is Category.DOCUMENTS}
                waiting = db.exec(_WAITING, params=values).all()
                if waiting:
                    break
        if not waiting:
            self._load()
        elif not current:
            self._start_over()
        else:
            self._encode(category, waiting)
        return bool(waiting)

    def ask(self, query: str, wait_for_loading: bool) -> Future[list[Vector]] | None:
        """Start encoding a query. None if there is nothing to compare it with, or if the encoder hangs or loads."""
        if self._overdue and not self._overdue.done():
            return None
        with self._db.read() as db:
            if index.mark(db, "encoder") != self._maker:
                return None
        was_loaded = self.encoder.is_loaded
        asked = self.encoder.encode([query], urgent=True)  # loads it for the next query, too
        return asked if was_loaded or wait_for_loading else None

    def nearest(self, asked: Future[list[Vector]], categories: Collection[Category], most: int) -> dict[int, float]:
        """The likeness of the passages that are most like the query, by ID. Empty if the encoder fails or lags."""
        try:
            query = self._centred(asked.result(_PATIENCE))[0]
        except (EncoderError, TimeoutError):
            self._overdue = asked
            return {}
        rows, signs = self._load()
        if not len(rows):
            return {}
        differing = np.zeros(len(rows), np.uint16)
        for stored, own in zip(signs, _signs(query[None]), strict=True):
            differing += np.bitwise_count(stored ^ own)
        wanted = np.zeros(len(rows), bool)
        for category in categories:
            wanted |= (rows >= category.rows.start) & (rows < category.rows.stop)
        shortlist, differing = rows[wanted], differing[wanted]
        if len(shortlist) > _SHORTLIST:
            shortlist = shortlist[np.argpartition(differing, _SHORTLIST)[:_SHORTLIST]]
        with self._db.read() as db:
            found = db.exec(_OF_ROWS, params={"rows": as_json(shortlist.tolist())}).all()
        if not found:
            return {}
        likeness = _unit(_matrix(found)) @ query
        return {found[at][0] & ID_OF_ROW: float(likeness[at]) for at in np.argsort(-likeness)[:most]}

    def _encode(self, category: Category, passages: Sequence[tuple[int, str]]) -> None:
        generation = self._db.generation
        texts = list(dict.fromkeys(body.strip() for _, body in passages))
        encoded = dict(zip(texts, self._centred(self.encoder.encode(texts).result()), strict=True))
        with self._db.write() as db:
            if generation != self._db.generation or index.mark(db, "encoder") != self._maker:
                return
            left = set(db.exec(select(PassageRow.id).where(col(PassageRow.id).in_([key for key, _ in passages]))))
            rows = [
                {"row": category.rows[key], "vector": _bytes(encoded[body.strip()])}
                for key, body in passages
                if key in left
            ]
            if rows:
                db.connection().execute(insert(VectorRow).prefix_with("OR IGNORE"), rows)
            index.set_mark(db, f"encoded {category}", passages[-1][0])

    def _start_over(self) -> None:
        """The stored vectors, if any, are another encoder's."""
        # Any prose shows the direction that all vectors share.
        sentences = [line for line in render("curator_goal", tools=True).splitlines() if line]
        centre = _unit(np.array(self.encoder.encode(sentences).result(), np.float32)).mean(axis=0)
        with self._db.write() as db:
            db.exec(delete(VectorRow))
            db.exec(delete(SearchMark).where(col(SearchMark.name).startswith("encoded ")))
            index.set_mark(db, "centre", centre.tobytes())
            index.set_mark(db, "encoder", self._maker)
        with self._lock:
            self._forget()

    def _centred(self, vectors: list[Vector]) -> Matrix:
        with self._db.read() as db:
            centre = np.frombuffer(index.mark(db, "centre") or b"", np.float32)
        if any(len(vector) != len(centre) for vector in vectors):
            raise EncoderError(f"{self.encoder.name} changed the size of its vectors. Name the model that it runs now.")
        return _unit(_unit(np.array(vectors, np.float32)) - centre)

    def _load(self) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The rows that have vectors, and the signs of those, which take a thirtieth of the room."""
        with self._db.read() as db, self._lock:
            if self._generation != self._db.generation:
                self._forget()
            if index.mark(db, "encoder") == self._maker:
                new = db.connection().execute(_NEWER, {"loaded": self._loaded})
                while some := new.fetchmany(4096):
                    signs = _signs(_matrix(some))
                    self._signs = np.hstack([self._signs, signs]) if len(self._rows) else signs
                    self._rows = np.append(self._rows, [row for row, _, _ in some])
                    self._loaded = some[-1][2]
            return self._rows, self._signs

    def _forget(self) -> None:
        self._generation, self._loaded = self._db.generation, 0
        self._rows, self._signs = np.zeros(0, np.int64), np.zeros((0, 0), np.uint64)


def _unit(vectors: Matrix) -> Matrix:
    unit: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return unit


def _bytes(vector: Matrix) -> bytes:
    return bytes(np.rint(vector * (127 / max(np.abs(vector).max(), 1e-9))).astype(np.int8))


def _matrix(rows: Sequence[Sequence[Any]]) -> Matrix:
    """The vectors in the second column of `rows`."""
    return np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1).astype(np.float32)


def _signs(vectors: Matrix) -> NDArray[np.uint64]:
    """A bit for each dimension, 64 to a number, with one column for each vector."""
    bits = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)

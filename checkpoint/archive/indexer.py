"""Working off what is not indexed yet, words first and then vectors, without holding up a turn."""

import logging
import threading
import time
from typing import TYPE_CHECKING

from checkpoint.archive import index
from checkpoint.encoder import Encoder
from checkpoint.storage.database import Database

if TYPE_CHECKING:
    from checkpoint.archive.vectors import Vectors

logger = logging.getLogger("baton")
_SETTLE = 0.02  # seconds for the turn that woke the thread to get its request out
_RETRY = 30.0


class Indexer:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.vectors: Vectors | None = None
        self.problem = ""  # why the last attempt failed
        self._due, self._stopping = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def use(self, encoder: Encoder | None) -> None:
        """Search by meaning with this encoder from now on, or by words alone."""
        if encoder is None:
            self.vectors = None
        elif self.vectors is None or self.vectors.encoder is not encoder:
            from checkpoint.archive.vectors import Vectors  # NumPy's memory is only spent where there is an encoder

            self.vectors = Vectors(self._db, encoder)
        self._due.set()

    @property
    def serves_chats(self) -> bool:
        """Whether this runs in a gateway, where a turn may be waiting for a search."""
        return self._thread is not None

    def start(self) -> None:
        """Keep up in a thread from now on."""
        self._thread = threading.Thread(target=self._run, name="baton-indexer", daemon=True)
        self._thread.start()
        self.wake()

    def stop(self) -> None:
        self._stopping.set()
        self._due.set()
        if self._thread:
            self._thread.join(2)  # a server's embeddings may take longer, and are then dropped

    def wake(self) -> None:
        """Something may wait. Without the thread, its words are indexed at once."""
        if self._thread:
            self._due.set()
        else:
            self.catch_up()

    def catch_up(self) -> None:
        """Index the words that wait: all of them, or for a moment if the thread will see to the rest."""
        deadline = time.monotonic() + 1
        while index.index_some(self._db) and not (self._thread and time.monotonic() > deadline):
            pass

    def step(self) -> bool:
        """Do a small part of what waits. False if nothing did."""
        vectors = self.vectors
        return index.index_some(self._db) | bool(vectors and vectors.encode_some())

    def _run(self) -> None:
        while self._due.wait() and not self._stopping.wait(_SETTLE):
            self._due.clear()
            try:
                with self._db.write():
                    pass  # whoever woke the thread may not have committed yet
                while not self._stopping.is_set() and self.step():
                    self.problem = ""
            except Exception as error:
                if not self._stopping.is_set() and self.problem != (problem := f"Indexing for search failed: {error}"):
                    logger.warning("%s", problem)
                    self.problem = problem
                self._stopping.wait(_RETRY)
                self._due.set()

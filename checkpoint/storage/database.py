"""A project's SQLite database: session state and indexes. The documents, not this file, are the truth."""

import random
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import NullPool, QueuePool, StaticPool, event
from sqlmodel import Session

from checkpoint.storage.schema import NewerFormat, engine_for
from checkpoint.storage.tables import SCHEMA

_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_UPGRADE_SECONDS = 1.5  # to wait for a program that only looks at the database


class InUse(Exception):
    """The database needs an upgrade, and an earlier Baton has it open."""


def _is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def _upgrade_alone(path: Path) -> None:
    """Upgrade an earlier format, unless another program has it open: that one would go on writing the old form."""
    deadline = time.monotonic() + _UPGRADE_SECONDS
    while True:
        with engine_for(path, poolclass=NullPool).connect() as connection:
            if SCHEMA.stored(connection) in (None, SCHEMA.revisions[-1]):
                return None
            # In WAL mode every open connection holds a shared lock, also while it does nothing.
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            connection.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE")
            try:
                connection.exec_driver_sql("BEGIN EXCLUSIVE")
                connection.commit()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            else:
                return SCHEMA.prepare(connection)
        if time.monotonic() > deadline:
            raise InUse(
                f"The database {path} needs an upgrade, and an earlier Baton still has it open. "
                "Stop that gateway first (`baton serve`, `baton run` or `baton mcp`), then try again."
            )
        time.sleep(random.uniform(0.02, 0.1))  # two that start together would otherwise block each other every time


class Database:
    """Always opens: where the file can't be used, it works in memory and `problem` says why."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.problem: str | None = None
        self.in_use: str | None = None  # the same, if the cause is an earlier Baton that still runs
        self.generation = 0  # goes up when the contents were lost, so that live chats store themselves again
        self._lock = threading.RLock()
        self._sessions: dict[int, Session] = {}  # the open transaction of each thread
        self._writing = False
        self._open()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a write transaction. An inner `write` or `read` joins it."""
        with self._lock:
            if self._writing:
                yield self._sessions[threading.get_ident()]
                return
            if self.path and not self.path.exists():
                self._start_over(f"The database {self.path} was deleted, so a new one was started.")
            with self._transaction("BEGIN IMMEDIATE") as session:
                self._writing = True
                try:
                    yield session
                    session.commit()
                finally:
                    self._writing = False

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Open a read transaction, which sees one state of the database. An inner `read` joins it."""
        if session := self._sessions.get(threading.get_ident()):
            yield session
        else:
            is_shared = self.path is None or not self.path.exists()
            with self.write() if is_shared else self._transaction("BEGIN") as session:
                yield session

    def compact(self) -> None:
        """Leave nothing that was deleted in free pages or in the write-ahead log."""
        with self._lock, self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        """Rolled back unless it is committed. A damaged file is replaced, and the error still raised."""
        thread, generation = threading.get_ident(), self.generation
        outer = self._sessions.get(thread)
        try:
            with Session(self.engine, expire_on_commit=False) as session:
                session.connection().exec_driver_sql(begin)
                self._sessions[thread] = session
                yield session
        except sqlite3.Error as error:
            if _is_damage(error) and self.path:
                with self._lock:
                    if generation == self.generation:
                        self._start_over(None)
            raise
        finally:
            self._sessions.pop(thread, None)
            if outer:
                self._sessions[thread] = outer

    def _open(self) -> None:
        try:
            self._attach(self.path)
        except Exception as error:
            if self.path is None:
                raise
            if _is_damage(error) and self._set_aside():
                return self._open()
            self.in_use = str(error) if isinstance(error, InUse) else None
            self.problem = (
                str(error)
                if isinstance(error, NewerFormat | InUse)
                else f"The database {self.path} can't be used ({error}). "
                "Check the folder's permissions and free space, then restart Baton."
            ) + " Until then, state is kept in memory only."
            self.path = None
            self._attach(None)
        return None

    def _attach(self, path: Path | None) -> None:
        if path and path.exists():
            _upgrade_alone(path)
        # The connection that was used last has the warmest cache.
        pool: dict[str, Any] = (
            {"poolclass": QueuePool, "pool_use_lifo": True, "max_overflow": -1} if path else {"poolclass": StaticPool}
        )
        engine = engine_for(path, **pool)
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
        try:
            with engine.connect() as connection:
                SCHEMA.stored(connection)  # refuses a newer format before anything is written
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                SCHEMA.prepare(connection)
        except BaseException:
            engine.dispose()
            raise
        self.engine = engine

    def _set_aside(self) -> bool:
        """Keep a damaged file for its owner, under another name."""
        assert self.path is not None
        kept = self.path.with_name(f"{self.path.name}.damaged-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
        try:
            self.path.rename(kept)
            for suffix in ("-wal", "-shm"):
                with suppress(FileNotFoundError):
                    Path(f"{self.path}{suffix}").rename(f"{kept}{suffix}")
        except OSError:
            return False
        self.problem = f"The database was damaged. It is kept as {kept}, and a new one was started."
        return True

    def _start_over(self, problem: str | None) -> None:
        self.close()
        if problem and self.path:
            self.problem = problem
            with suppress(OSError):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                for suffix in ("-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        elif not self._set_aside():
            self.path = None
        self.generation += 1
        self._open()

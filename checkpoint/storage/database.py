"""A project's SQLite database: session state and indexes. The documents, not this file, are the truth."""

import random
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from checkpoint.storage.migrations import InUse, NewerFormat, check_format, migrate

_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_UPGRADE_SECONDS = 1.5  # to wait for a program that only looks at the database


def _connect(path: Path | None) -> sqlite3.Connection:
    return sqlite3.connect(path or ":memory:", timeout=10, isolation_level=None, check_same_thread=False)


def _is_damage(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's error
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def _upgrade_alone(path: Path) -> None:
    """Upgrade an earlier format, unless another program has it open: that one would go on writing the old form."""
    deadline = time.monotonic() + _UPGRADE_SECONDS
    while True:
        with closing(_connect(path)) as connection:
            if check_format(connection, path) or not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                return None
            # In WAL mode every open connection holds a shared lock, also while it does nothing.
            connection.execute("PRAGMA busy_timeout = 0")
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            try:
                connection.executescript("BEGIN EXCLUSIVE; COMMIT")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            else:
                return migrate(connection)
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
        self._writing: int | None = None
        self._readers: list[sqlite3.Connection] = []
        self._snapshots: dict[int, sqlite3.Connection] = {}  # by thread
        self._open()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction. An inner `write` joins the outer one."""
        with self._lock:
            if self._writing is not None:
                yield self._writer
                return
            if self.path and not self.path.exists():
                self._start_over(f"The database {self.path} was deleted, so a new one was started.")
            with self._healing():
                self._writer.execute("BEGIN IMMEDIATE")
                self._writing = threading.get_ident()
                try:
                    yield self._writer
                    self._writer.commit()
                finally:
                    self._writing = None
                    self._writer.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let this thread's many small reads share one transaction, whose locks cost more than a read. Don't write."""
        with self._warmest() as connection:
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN")
            self._snapshots[threading.get_ident()] = connection
            try:
                yield
            finally:
                del self._snapshots[threading.get_ident()]
                connection.rollback()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        if shared := self._snapshots.get(threading.get_ident()):
            yield shared
            return
        if self.path is None or self._writing == threading.get_ident() or not self.path.exists():
            with self.write() as connection:
                yield connection
            return
        readers = self._readers
        with self._healing():
            try:
                connection = readers.pop()
            except IndexError:
                connection = _connect(self.path)
            try:
                yield connection
            finally:
                readers.append(connection)

    @contextmanager
    def _warmest(self) -> Iterator[sqlite3.Connection]:
        """The writer if it is free: every write empties the other connections' caches."""
        if self.path and self.path.exists() and self._lock.acquire(blocking=False):
            try:
                with self._healing():
                    yield self._writer
            finally:
                self._lock.release()
        else:
            with self.read() as connection:
                yield connection

    def close(self) -> None:
        with self._lock:
            readers, self._readers = self._readers, []
            for connection in (*readers, self._writer):
                with suppress(sqlite3.Error):
                    connection.close()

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
                else f"The database {self.path} can't be used ({getattr(error, 'orig', error)}). "
                "Check the folder's permissions and free space, then restart Baton."
            ) + " Until then, state is kept in memory only."
            self.path = None
            self._attach(None)
        return None

    def _attach(self, path: Path | None) -> None:
        if path and path.exists():
            _upgrade_alone(path)
        connection = _connect(path)
        try:
            current = check_format(connection, path)
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            if not current:
                migrate(connection)
        except BaseException:
            connection.close()
            raise
        self._writer = connection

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

    @contextmanager
    def _healing(self) -> Iterator[None]:
        generation = self.generation
        try:
            yield
        except Exception as error:
            if _is_damage(error) and self.path and self._writing != threading.get_ident():
                with self._lock:
                    if generation == self.generation:
                        self._start_over(None)
            raise

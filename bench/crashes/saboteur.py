"""Makes the n-th file or database operation inside one folder fail, for a gateway that runs in this process."""

import errno
import io
import os
import re
import sqlite3
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tests.support.gateway import REPO

_BY_PATH = ("open", "stat", "scandir", "listdir", "mkdir", "replace", "rename", "unlink", "chmod")
_PRODUCT = tuple(str(REPO / package) for package in ("aams", "checkpoint", "gateway"))
_SITE_DEPTH = 3  # lines of the product: the one that does the operation, and its callers
_DRAFT = re.compile(r"\.baton-\w+\.tmp")

Operation = tuple[str, int]  # what is done to what, and which time it is


class Saboteur:
    """Enter it before the gateway opens its database. The thread that made it is spared."""

    def __init__(self, folder: Path) -> None:
        self.operations: list[Operation] = []
        self.sites: dict[tuple[object, ...], Operation] = {}  # the first operation of each kind that each place makes
        self._folder, self._spared = str(folder), threading.get_ident()
        self._armed, self._victim = False, None

    @contextmanager
    def armed(self, victim: Operation | None) -> Iterator[None]:
        """Note the operations, and make one fail."""
        self.operations, self.sites, self._victim, self._armed = [], {}, victim, True
        self._times: Counter[str] = Counter()
        try:
            yield
        finally:
            self._armed = False

    def __enter__(self) -> "Saboteur":
        self._patches = ExitStack()
        changed = {f"os.{name}": self._by_path(name, getattr(os, name)) for name in _BY_PATH}
        changed["os.fsync"] = self._before("fsync", os.fsync)
        changed["io.open"] = changed["builtins.open"] = partial(self._open, self._by_path("open", io.open))
        changed["sqlite3.connect"] = partial(sqlite3.connect, factory=self._connection_class())
        for name, function in changed.items():
            self._patches.enter_context(patch(name, function))
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    def strikes(self, operation: str) -> bool:
        if not self._armed or threading.get_ident() == self._spared:
            return False
        name = _DRAFT.sub("DRAFT", operation.replace(self._folder, ""))
        self._times[name] += 1
        self.operations.append(this := (name, self._times[name]))
        if self._victim is None:
            self.sites.setdefault((name.split()[0], *islice(_callers(), _SITE_DEPTH)), this)
        return this == self._victim

    def _before(self, operation: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def sabotaged(*arguments: Any, **options: Any) -> Any:
            if self.strikes(operation):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return function(*arguments, **options)

        return sabotaged

    def _by_path(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def sabotaged(path: Any = ".", *arguments: Any, **options: Any) -> Any:
            inside = str(path).startswith(self._folder)
            return (self._before(f"{name} {path}", function) if inside else function)(path, *arguments, **options)

        return sabotaged

    def _open(self, opener: Callable[..., Any], path: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        file = opener(path, mode, *arguments, **options)
        return _Written(file, self) if str(path).startswith(self._folder) and set(mode) & set("wax+") else file

    def _connection_class(self) -> type[sqlite3.Connection]:
        def check(statement: str) -> None:
            if self.strikes(f"sql {' '.join(statement.split())[:60]}"):
                error = sqlite3.OperationalError("disk I/O error")
                error.sqlite_errorcode = sqlite3.SQLITE_IOERR
                raise error

        class Cursor(sqlite3.Cursor):
            def execute(self, statement: str, *values: Any) -> sqlite3.Cursor:
                check(statement)
                return super().execute(statement, *values)

            def executemany(self, statement: str, *values: Any) -> sqlite3.Cursor:
                check(statement)
                return super().executemany(statement, *values)

        class Connection(sqlite3.Connection):
            def cursor(self) -> sqlite3.Cursor:
                return super().cursor(Cursor)

            def execute(self, *arguments: Any) -> sqlite3.Cursor:
                return self.cursor().execute(*arguments)

            def executemany(self, *arguments: Any) -> sqlite3.Cursor:
                return self.cursor().executemany(*arguments)

            def commit(self) -> None:
                if self.in_transaction:
                    check("COMMIT")
                super().commit()

        return Connection


def _callers() -> Iterator[tuple[str, int]]:
    frame = sys._getframe()
    while frame := frame.f_back:
        if frame.f_code.co_filename.startswith(_PRODUCT):
            yield frame.f_code.co_filename, frame.f_lineno


class _Written:
    """A file whose failing write leaves half of its data behind, as on a disk that fills up."""

    def __init__(self, file: Any, saboteur: Saboteur) -> None:
        self._file, self._saboteur = file, saboteur

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def __enter__(self) -> "_Written":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, data: Any) -> int:
        if self._saboteur.strikes(f"write {self._file.name}"):
            self._file.write(data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return self._file.write(data)

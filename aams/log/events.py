"""`LOGS/chats/`: for each chat, its events as JSONL and a history for people beside them."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from io import FileIO
from pathlib import Path
from typing import Any, TypeVar

from aams.disk.file_stamps import fingerprint
from aams.log.markdown import History
from aams.records import FileError
from aams.secrets import redact
from aams.text.names import file_stem
from aams.text.plain import printable
from aams.tree import Tree

T = TypeVar("T")
FORMAT = 1
_CHATS_KEPT = 256
_TAIL_BYTES = 1 << 16


class Log:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree = tree.main
        self._folder = tree.logs / "chats"
        self._lock = threading.Lock()
        self._log_of = lru_cache(_CHATS_KEPT)(lambda chat: _ChatLog(tree, self.path(chat)))
        self._summaries: dict[object, Callable[[str, str], Any]] = {}

    def event(self, chat: str, session: int, event: str, /, **fields: Any) -> dict[str, Any]:
        """Append one event, and return it as it was written. Raises `OSError`."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        head = {"ts": now, "chat": _safe(chat), "session": session, "event": event, "v": FORMAT}
        record = head | {key: _safe(value) for key, value in fields.items() if key not in head}
        with self._lock:
            self._log_of(chat).append(record)
        return record

    def path(self, chat: str) -> Path:
        """A chat's events. Its history has the same name, ending in `.md`."""
        return self._folder / f"{file_stem(redact(chat))}.jsonl"

    def read(self, chat: str | None = None) -> Iterator[dict[str, Any]]:
        """The events of one chat, or of all, chat by chat. A line that a crash tore is skipped."""
        return self.since({}, chat)

    def summary(self, chat: str, summarise: Callable[[Iterator[dict[str, Any]]], T], keep: int) -> T:
        """What `summarise` makes of a chat's events. For `keep` chats, that is kept until their log changes."""
        if summarise not in self._summaries:
            self._summaries[summarise] = lru_cache(keep)(lambda chat, _: summarise(self.read(chat)))
        found: T = self._summaries[summarise](chat, fingerprint([self.path(chat)]))
        return found

    def since(self, positions: dict[Path, int], chat: str | None = None) -> Iterator[dict[str, Any]]:
        """The events past each file's position, which is moved on: call it again for what has been added."""
        for path in sorted(self._folder.glob("*.jsonl")) if chat is None else [self.path(chat)]:
            try:
                if path.stat().st_size <= positions.setdefault(path, 0):
                    continue
                file = path.open("rb")
            except (FileNotFoundError, NotADirectoryError):
                continue
            with file:
                file.seek(positions[path])
                for line in file:
                    if line.endswith(b"\n"):  # else it is still being written
                        positions[path] += len(line)
                        yield from filter(None, [_parse(self._tree, path, line)])


class _ChatLog:
    def __init__(self, tree: Tree, path: Path) -> None:
        self._tree = tree
        self._path = path
        self._history = History()
        self._left: tuple[int, int] | None = None  # the file as the last append left it

    def append(self, record: dict[str, Any]) -> None:
        tree, path = self._tree, self._path
        with tree.reporting("write", path):
            # While the file is as we left it, what was checked about it still holds.
            lead = b"" if self._left and self._left == _identity(path) else self._inspect()
            with path.open("ab", buffering=0) as file:
                _append(file, lead + json.dumps(record, ensure_ascii=False).encode() + b"\n")
                written = os.fstat(file.fileno())
            self._left = written.st_ino, written.st_size
            if text := self._history.tell(record):
                with tree.confine(path.with_suffix(".md")).open("ab", buffering=0) as page:
                    _append(page, (text if page.tell() else self._history.title(record) + text).encode())

    def _inspect(self) -> bytes:
        """Refuse a log of a newer format, and return the line end that a torn last line lacks."""
        self._tree.hide_logs()
        self._tree.confine(self._path).parent.mkdir(exist_ok=True)
        if not self._path.exists():
            return b""
        with self._path.open("rb") as file:
            first = file.readline()
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            tail = file.read()
        for line in (first, *tail.split(b"\n")[-2:]):
            _parse(self._tree, self._path, line)
        return b"\n" if tail and not tail.endswith(b"\n") else b""


def _append(file: FileIO, data: bytes) -> None:
    """All or nothing: a disk that fills up takes a part."""
    end = file.tell()
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        with suppress(OSError):
            file.truncate(end)
        raise


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_size


def _parse(tree: Tree, path: Path, line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict):
        return None
    if isinstance(version := record.get("v"), int) and version > FORMAT:
        raise FileError(
            f"{tree.relative(path)} has log format {version}, and this Baton knows format {FORMAT}. "
            "The file was left alone. Upgrade Baton."
        )
    return record if "event" in record and "chat" in record else None


def _safe(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if value - value == 0 else None  # JSON has no NaN and no infinity
    if isinstance(value, Mapping):
        return {printable(str(key)): _safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_safe(item) for item in value]
    return redact(printable(str(value)))

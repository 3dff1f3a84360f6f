"""Baton's changes that git doesn't have yet, as files in `LOGS/uncommitted/`: one for each document."""

import json
import os
import re
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from aams.disk.atomic import bytes_of, replace_file
from aams.disk.file_stamps import Stamp, stamp_of
from aams.disk.merging import merged
from aams.text.names import digest

_ENTRY = re.compile(rb"^### (D-\w{6}):|\"([MSRC]-[0-9a-f]{10})\"(?:: \{|,)", re.MULTILINE)
_HOLDS = "holds.json"


@dataclass(frozen=True)
class PendingWrite:
    """None stands for no file."""

    path: str  # from the project's folder
    text: bytes | None  # as Baton has it
    since: float  # Unix time of the first change
    written: float = 0.0  # and of the last one on disk
    waits: bool = False  # it is not on disk
    base: bytes | None = None  # while it waits: what was on disk when it was made
    taken: bytes | None = None  # an earlier text of Baton's that git took away, and that a stash may bring back
    discarded: tuple[str, ...] = ()  # entries that git threw away, of which the user has yet to hear

    def on(self, disk: bytes | None) -> bytes | None:
        """The file as Baton sees it, when `disk` is what is there."""
        if not self.waits or self.is_dormant(disk):
            return disk
        if disk == self.base or (disk is not None and disk == self.taken):
            return self.text
        if disk is None or self.text is None:
            return disk or self.text
        return _merged(self.base, self.text, disk)

    def is_dormant(self, disk: bytes | None) -> bool:
        """Whether this write waits for a file that is deleted or on another branch.

        One that adds an entry never does.
        """
        return disk is None and self.base is not None and entries_in(self.text) <= entries_in(self.base)


@dataclass
class WriteHolds:
    due: bool = False  # what waits is to be written as soon as git allows
    busy_until: float = 0.0  # a git command of the agent's is running, as far as is known
    stashes_before: list[str] | None = None  # while one runs that may stash
    agents_stashes: list[str] = field(default_factory=list)


def entries_in(text: bytes | None) -> set[str]:
    return {(decision or other).decode() for decision, other in _ENTRY.findall(text or b"")}


@lru_cache(maxsize=16)
def _merged(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    return merged(base or b"", ours, theirs)


class Journal:
    """Other processes write it too. Change it only under the tree's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reading = threading.Lock()  # guards all below
        self._stamp: Stamp | None = None
        self._files: dict[str, tuple[Stamp, PendingWrite]] = {}
        self._changes: dict[str, PendingWrite] = {}
        self._holds = WriteHolds()

    def changes(self) -> dict[str, PendingWrite]:
        """The pending writes, by path."""
        self._follow()
        return self._changes

    def holds(self) -> WriteHolds:
        self._follow()
        return WriteHolds(**asdict(self._holds))

    def stamp(self, path: str) -> Stamp:
        return self._files[_name(path)][0]

    def put(self, change: PendingWrite) -> None:
        # Latin-1 carries any bytes through JSON.
        values = {name: v.decode("latin-1") if isinstance(v, bytes) else v for name, v in vars(change).items()}
        self._write(_name(change.path), values)

    def drop(self, path: str) -> None:
        (self._folder / _name(path)).unlink(missing_ok=True)
        self._stamp = None

    def set_holds(self, holds: WriteHolds) -> None:
        if holds != self.holds():
            self._write(_HOLDS, asdict(holds))

    def _write(self, name: str, values: object) -> None:
        path = self._folder / name
        replace_file(path, json.dumps(values).encode(), bytes_of(path))
        with self._reading:
            self._stamp = None
            self._files.pop(name, None)

    def _follow(self) -> None:
        with self._reading:
            try:
                if (stamp := stamp_of(self._folder)) == self._stamp:
                    return
                names = os.listdir(self._folder)  # noqa: PTH208
            except OSError:
                self._stamp, self._files, self._changes, self._holds = None, {}, {}, WriteHolds()
                return
            files, holds = {}, WriteHolds()
            for name in names:
                with suppress(OSError, ValueError, TypeError, KeyError):  # a draft, or one that has just gone
                    if name == _HOLDS:
                        holds = WriteHolds(**json.loads((self._folder / name).read_bytes()))
                    elif name.endswith(".json"):
                        files[name] = self._read(name)
            self._stamp, self._files, self._holds = stamp, files, holds
            self._changes = {change.path: change for _, change in files.values()}

    def _read(self, name: str) -> tuple[Stamp, PendingWrite]:
        stamp = stamp_of(self._folder / name)
        if name in self._files and self._files[name][0] == stamp:
            return self._files[name]
        values = json.loads((self._folder / name).read_bytes())
        for key in ("text", "base", "taken"):
            values[key] = None if values[key] is None else values[key].encode("latin-1")
        return stamp, PendingWrite(**values | {"discarded": tuple(values["discarded"])})


def _name(path: str) -> str:
    return f"{digest(path).hex()[:16]}.json"

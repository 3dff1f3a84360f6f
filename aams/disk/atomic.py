"""The one atomic write."""

import errno
import os
import stat
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_STALE_SECONDS = 600
# Windows refuses to move or replace a file that anyone has open, as indexers and virus scanners do for a moment,
# and to open one that is being replaced.
_PAUSES = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()


def patiently(action: Callable[[], T]) -> T:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def bytes_of(path: Path) -> bytes | None:
    try:
        return patiently(path.read_bytes)
    except FileNotFoundError:
        return None


def replace_file(path: Path, data: bytes, before: bytes | None) -> bool:
    """Put `data` in the place of `before` (None: no file), keeping the mode. False: the file has changed meanwhile."""
    mode = None if before is None else stat.S_IMODE(path.stat().st_mode)
    if mode is not None and not mode & stat.S_IWUSR:  # a rename would get past it
        raise PermissionError(errno.EACCES, "the file is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".baton-{uuid.uuid4().hex[:12]}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        return patiently(lambda: _swap(draft, path, before))
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Delete the temporary files that a crash left where git would see them. A fresh one may be another process's."""
    with suppress(OSError):
        for draft in folder.rglob(".baton-????????????.tmp"):
            if time.time() - draft.lstat().st_mtime > _STALE_SECONDS:
                draft.unlink()


def _swap(draft: Path, path: Path, before: bytes | None) -> bool:
    if bytes_of(path) != before:
        return False
    draft.replace(path)
    return True

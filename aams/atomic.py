"""The one atomic write."""

import errno
import os
import stat
import uuid
from contextlib import suppress
from pathlib import Path


def bytes_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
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
        if bytes_of(path) != before:
            return False
        draft.replace(path)
        return True
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)

"""Paths by either system's rules, since the client may run on another machine than the gateway."""

import ntpath
import posixpath
import re
from collections.abc import Iterable

from aams.records import Touch

_ON_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\|//\w")
_GIT_BASH_DRIVE = re.compile(r"^/([A-Za-z])/")
_LONGEST_PATH = 1024


def is_windows(path: str | None) -> bool:
    return bool(path and _ON_WINDOWS.match(path))


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def under(folder: str | None, path: str) -> str:
    """`path` as seen from outside `folder`, so that one file has one name however a tool spelt it."""
    if folder and not folder.isprintable():
        return path
    if folder and is_windows(folder):
        path = ntpath.join(folder, _GIT_BASH_DRIVE.sub(r"\1:/", path))
    if is_windows(path):
        return ntpath.normpath(path[0].upper() + path[1:])
    if not folder or is_absolute(path):
        return path
    return posixpath.normpath(posixpath.join(folder, path))


def placed(folder: str | None, touches: Iterable[Touch]) -> tuple[Touch, ...]:
    """Resolve the touches under `folder`, without repeats. What can't be a file's name is left out."""
    named = (touch for touch in touches if 0 < len(touch.path) <= _LONGEST_PATH and touch.path.isprintable())
    return tuple(dict.fromkeys(Touch(under(folder, touch.path), touch.action) for touch in named))

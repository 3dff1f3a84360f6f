"""Whether files have changed: their stamps, and one look at them for a step that asks again and again."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Stamp = tuple[int, int, int, int]  # modified (ns), changed (ns), size, inode
_seen: ContextVar[dict[object, Any] | None] = ContextVar("seen", default=None)


def stamp_of(path: str | Path) -> Stamp:
    """A value that changes whenever the file does. Raises `OSError`."""
    status = os.stat(path)  # noqa: PTH116 (half the time of `Path.stat`, on every turn)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def fingerprint(paths: Iterable[Path], stamp: Callable[[Path], Stamp] = stamp_of) -> str:
    """A text that changes when one of these files does. Empty if none of them exists."""
    parts = []
    for path in paths:
        with suppress(OSError):
            parts.append(f"{path.name}:{stamp(path)}")
    return " ".join(parts)


@contextmanager
def one_look() -> Iterator[None]:
    """Cache file lookups for this task or thread until the block ends. Callers put `Tree.epoch` into their key."""
    outer = _seen.get()
    _seen.set({} if outer is None else outer)
    try:
        yield
    finally:
        _seen.set(outer)


def looked(key: object, look: Callable[[], T]) -> T:
    """What `look` finds: the first time's, within `one_look`."""
    seen = _seen.get()
    if seen is None:
        return look()
    if key not in seen:
        seen[key] = look()
    found: T = seen[key]
    return found

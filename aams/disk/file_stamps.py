"""One look at the disk for a step that asks about the same files again and again."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
_seen: ContextVar[dict[object, Any] | None] = ContextVar("seen", default=None)


@contextmanager
def one_look() -> Iterator[None]:
    """In here, this task or thread keeps to what it has seen. Callers put `Tree.epoch` into their key."""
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


def fingerprint(paths: Iterable[Path]) -> str:
    """A text that changes when one of these files does. Empty if none of them exists."""
    parts = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (half the time, on every turn)
        except OSError:
            continue
        parts.append(f"{path.name}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")
    return " ".join(parts)

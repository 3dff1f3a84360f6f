"""Telling that files have changed, without reading them."""

import os
from collections.abc import Iterable
from pathlib import Path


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

"""The files that a patch changes."""

import re
from collections.abc import Iterator

from aams.records import Action, Touch

_ENVELOPE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)(?:\n\*\*\* Move to: (.+))?", re.MULTILINE)
_ACTIONS: dict[str, Action] = {"Add": "created", "Update": "edited", "Delete": "deleted"}
# The hunk's `@@` tells a file header from a removed line that begins with `--`.
_UNIFIED = re.compile(r"^--- ([^\t\n]+)(?:\t.*)?\n\+\+\+ ([^\t\n]+)(?:\t.*)?\n@@", re.MULTILINE)
_NO_FILE = "/dev/null"


def patched(patch: str) -> Iterator[Touch]:
    """Read an `apply_patch` envelope, or else a unified diff."""
    if changes := _ENVELOPE.findall(patch):
        for verb, path, moved in changes:
            yield Touch(path.strip(), "deleted" if moved else _ACTIONS[verb])
            if moved:
                yield Touch(moved.strip(), "created")
        return
    for old, new in _UNIFIED.findall(patch):
        old, new = old.strip(), new.strip()
        if old.startswith(("a/", _NO_FILE)) and new.startswith(("b/", _NO_FILE)):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        if new == _NO_FILE:
            yield Touch(old, "deleted")
        else:
            yield Touch(new, "created" if old == _NO_FILE else "edited")

"""Replacing credentials by stable markers. Nothing goes by randomness alone, so hashes, UUIDs and IDs stay."""

import hashlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from weakref import WeakValueDictionary

from aams.secrets.assignments import assignments
from aams.secrets.keys import keys
from aams.secrets.known import DOUBT, Known
from aams.secrets.places import places
from aams.secrets.scan import Scan, SecretSpan, replaced, search

RULES = (keys, places, assignments)
_projects: WeakValueDictionary[Path, Known] = WeakValueDictionary()
_opening = threading.Lock()
# The project that is being worked on. What another has learned changes none of its texts.
# Where none is set, the values of all count, so that a forgotten place masks too much and never too little.
current: ContextVar[Known | None] = ContextVar("known", default=None)


def redact(text: str) -> str:
    """The text with each credential replaced by `[redacted <kind> <tag>]`. Applying it again changes nothing."""
    while finds := find_secrets(text):
        text = replaced(text, finds, marker)
    return text


def find_secrets(text: str) -> list[SecretSpan]:
    return search(text, _known_secrets, *RULES)


def marker(kind: str, secret: str) -> str:
    # The tag tells two keys apart. A password gets none, since it would let a guess be checked.
    if kind == "password":
        return "[redacted password]"
    return f"[redacted {kind} {hashlib.sha256(secret.encode('utf-8', 'replace')).hexdigest()[:4]}]"


def has_marker(text: str) -> bool:
    return "[redacted " in text


def is_masked(text: str) -> bool:
    """Whether a value was taken out of the text, so that an ID made from the whole no longer fits it."""
    return "[redacted " in text or "[withheld " in text


def known_in(project: Path) -> Known:
    """The project's known values, which `redact` masks for as long as the caller holds them."""
    with _opening:
        return _projects.setdefault(project, Known())


def known_values(scan: Scan) -> Iterator[SecretSpan]:
    """Find the values that the project has seen before as secrets, or as possible ones."""
    chosen = current.get()
    for known in (reference() for reference in _projects.valuerefs()) if chosen is None else [chosen]:
        if known:
            yield from known.find(scan)


def _known_secrets(scan: Scan) -> Iterator[SecretSpan]:
    return (found for found in known_values(scan) if found.kind != DOUBT)

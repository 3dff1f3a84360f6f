"""Plain text from outside: read from a file's bytes and written back, freed of control codes, and cut to length."""

import json
import re
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any

from bs4.dammit import UnicodeDammit

# An empty file, as each editor saves it, with a line end added: UnicodeDammit takes no text for a failure.
_UNICODE = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_EMPTY = {b"": b"\n"} | {"\ufeff".encode(name): "\ufeff\n".encode(name) for name in _UNICODE}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n|\r|\n")
_LONGEST_PASSWORD = 64  # characters
_IN_A_WORD = "".join(map(chr, range(33, 127)))
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\))")
_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# C0 and C1 codes, the overrides that reorder a line on screen, and halves of surrogate pairs.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """The text of a file as people save them: no BOM, and `\\n` for each line end."""
    return "" if data in _EMPTY else _unix(_read(data).unicode_markup or "")


def encode(text: str, like: bytes = b"") -> bytes:
    """`text` in the encoding, BOM and line ends of the file `like`. Lines that it already has keep their bytes."""
    like = _EMPTY.get(like, like)
    file = _read(like)
    before = file.unicode_markup or ""
    ends = Counter(_LINE_END.findall(before))
    end = max(ends, key=ends.__getitem__, default="\n")
    old, new = _LINE.findall(before), _LINE.findall(_unix(text))
    lines = [line.replace("\n", end) for line in new]
    if len(ends) > 1:
        for was, now, size in SequenceMatcher(None, list(map(_unix, old)), new, False).get_matching_blocks():
            lines[now : now + size] = old[was : was + size]
    # What a legacy code page lacks becomes a character reference, which Markdown shows as the character.
    body = "".join(lines).encode(file.original_encoding or "utf-8", "xmlcharrefreplace")
    return like.removesuffix(file.markup) + body


def _read(data: bytes) -> UnicodeDammit:
    # The first encoding that fits, after the BOM's. Statistical detectors misread short UTF-8, or take 37 MB.
    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"])


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text without control codes. Tabs stay, and each kind of line break becomes `\\n`."""
    if not _CONTROL.search(text):
        return text
    return _CONTROL.sub("", _BREAK.sub("\n", _TERMINAL_CODE.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    """Cut a text to at most `limit` characters, between words where there are any."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    space = max(head.rfind(" "), head.rfind("\n"))
    # Half a password is no longer known as one. So also in a script without spaces, no ASCII word is cut.
    whole_words = head.rstrip(_IN_A_WORD) if text[limit - 1] in _IN_A_WORD else head
    whole_words = whole_words if len(head) - len(whole_words) <= _LONGEST_PASSWORD else head
    return (head[:space] if space > limit * 0.7 else whole_words or head).rstrip() + "…"


def with_strings(
    value: Any, change: Callable[[str], str], spared: Callable[[str, Any], bool] = lambda key, item: False
) -> Any:
    """A copy of `value` with `change` applied to each string, but not to keys or to the members that are `spared`."""
    if isinstance(value, dict):
        return {key: item if spared(key, item) else with_strings(item, change, spared) for key, item in value.items()}
    if isinstance(value, list):
        return [with_strings(item, change, spared) for item in value]
    return change(value) if isinstance(value, str) else value

"""Bytes to text and back, so that a file keeps every byte that a change didn't mean to touch."""

import codecs
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\))")
_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# C0 and C1 codes, the overrides that reorder a line on screen, and halves of surrogate pairs.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without control codes. Tabs stay, and each kind of line break becomes `\\n`."""
    if not _CONTROL.search(text):
        return text
    return _CONTROL.sub("", _BREAK.sub("\n", _TERMINAL_CODE.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there are any."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    space = max(head.rfind(" "), head.rfind("\n"))
    return (head[:space] if space > limit * 0.7 else head).rstrip() + "…"


def decode(data: bytes) -> str:
    """The text of a file as people save them: no BOM, and `\\n` for each line end."""
    bom, encoding = _encoding(data)
    return _plain(_exact(data[len(bom) :], encoding))


def encode(text: str, like: bytes = b"") -> bytes:
    """`text` in the encoding, BOM and line ends of the file `like`. Lines that it already has keep their bytes."""
    bom, encoding = _encoding(like)
    before = _exact(like[len(bom) :], encoding)
    text = _plain(text)
    ends = {"\n": before.count("\n") - (crlf := before.count("\r\n")), "\r\n": crlf, "\r": before.count("\r") - crlf}
    end = max(ends, key=ends.__getitem__)

    def fresh(part: str) -> str:
        # What a legacy code page lacks becomes a character reference, which Markdown shows as the character.
        return part.replace("\n", end).encode(encoding, "xmlcharrefreplace").decode(encoding)

    if ends[end] == sum(ends.values()) and not _has_surrogates(before):
        return bom + fresh(text).encode(encoding)
    old, new = _LINE.findall(before), _LINE.findall(text)
    parts = [
        "".join(old[a:b]) if tag == "equal" else fresh("".join(new[c:d]))
        for tag, a, b, c, d in SequenceMatcher(None, [_plain(line) for line in old], new, False).get_opcodes()
    ]
    return bom + "".join(parts).encode(encoding, _lossless(encoding))


def _encoding(data: bytes) -> tuple[bytes, str]:
    for bom, name in _BOMS:
        if data.startswith(bom):
            return bom, name
    head = data[:400]
    if head.count(0) > len(head) // 4:
        return b"", "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    if data.isascii():
        return b"", "utf-8"
    text = data.decode("utf-8", "ignore")
    readable = len(text.encode())
    if readable - len(text) >= len(data) - readable:  # UTF-8, at worst with a few stray bytes
        return b"", "utf-8"
    from charset_normalizer import from_bytes

    # Western code pages are near twins, and a short text can't tell them apart: Windows' is the likely one.
    guess = from_bytes(data, cp_isolation=["cp1252"]).best() or from_bytes(data).best()
    return b"", guess.encoding if guess and not guess.encoding.startswith("utf") else "cp1252"


def _lossless(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def _exact(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding, _lossless(encoding))
    except UnicodeDecodeError:  # a wide encoding, cut in mid-character
        return data.decode(encoding, "replace")


def _has_surrogates(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _plain(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _SURROGATE.sub("\ufffd", text) if _has_surrogates(text) else text


def with_strings(
    value: Any, change: Callable[[str], str], spared: Callable[[str, Any], bool] = lambda key, item: False
) -> Any:
    """A copy of `value` with `change` applied to each string, but not to keys or to the members that are `spared`."""
    if isinstance(value, dict):
        return {key: item if spared(key, item) else with_strings(item, change, spared) for key, item in value.items()}
    if isinstance(value, list):
        return [with_strings(item, change, spared) for item in value]
    return change(value) if isinstance(value, str) else value

"""Names and IDs that are made from foreign text, and valid on every file system."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from aams.secrets.doubt import doubts
from aams.secrets.redaction import known_values
from aams.secrets.scan import replaced, search

_GERMAN = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "'": "", "’": ""})
_HEAD = re.compile(r"W[PH]-[\d-]+[A-Z]{3,4}")  # of a paper's name: its date or number, and its topic's code
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
# No 0, 1, i, l or o, which models and people copy wrongly.
_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_DIGITS = "23456789"


def slug(text: str, limit: int = 48) -> str:
    """Lower-case ASCII words joined by hyphens, without what may be a secret; empty if the text has none."""
    return _hyphenated(replaced(text, search(text, known_values, doubts), lambda kind, value: " "), limit)


def name_without(name: str, values: Iterable[str], gap: str = "") -> str:
    """A name that was made with `slug`, less these values, whose end it may have cut off."""
    head = found[0] if (found := _HEAD.match(name)) else ""
    tail = name.removeprefix(head)
    for value in values:
        words = _hyphenated(value, len(name)).split("-")
        starts = ("-".join(words[:count]) for count in range(len(words), 0, -1))
        tail = re.sub(rf"-(?:{'|'.join(starts)})(?![a-z0-9])", gap, tail) if words[0] else tail
    return head + tail


def _hyphenated(text: str, limit: int) -> str:
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFC", text).lower().translate(_GERMAN))
    words = "-".join(re.findall(r"[a-z0-9]+", "".join(c for c in plain if not unicodedata.combining(c))))
    return words if len(words) <= limit else words[: limit + 1].rsplit("-", 1)[0][:limit]


def file_stem(name: str) -> str:
    """A file name for any ID. Two IDs never share one, even where the file system ignores letter case."""
    if _PLAIN.fullmatch(name) and not _DEVICE.fullmatch(name):
        return name
    return f"{_hyphenated(name, 40) or 'chat'}+{digest(name).hex()[:12]}"


def digest(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).digest()


def short_id(*parts: str) -> str:
    """Six characters that follow from the content, so that two git branches need no counter to agree on.

    The second is a digit: no ID spells a word, and no word in a person's document reads as an ID.
    """
    number = int.from_bytes(digest(*parts))
    code = ""
    for alphabet in (_LETTERS + _DIGITS, _DIGITS, *[_LETTERS + _DIGITS] * 4):
        number, index = divmod(number, len(alphabet))
        code += alphabet[index]
    return code

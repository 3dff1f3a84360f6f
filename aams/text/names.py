"""Names and IDs that are made from foreign text, and valid on every file system."""

import hashlib
import re
import unicodedata

_GERMAN = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "'": "", "’": ""})
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
# No 0, 1, i, l or o, which models and people copy wrongly.
_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_DIGITS = "23456789"


def slug(text: str, limit: int = 48) -> str:
    """Lower-case ASCII words joined by hyphens; empty if the text has none."""
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFC", text).lower().translate(_GERMAN))
    words = "-".join(re.findall(r"[a-z0-9]+", "".join(c for c in plain if not unicodedata.combining(c))))
    return words if len(words) <= limit else words[: limit + 1].rsplit("-", 1)[0][:limit]


def file_stem(name: str) -> str:
    """A file name for any ID. Two IDs never share one, even where the file system ignores letter case."""
    if _PLAIN.fullmatch(name) and not _DEVICE.fullmatch(name):
        return name
    return f"{slug(name, 40) or 'chat'}+{digest(name).hex()[:12]}"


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

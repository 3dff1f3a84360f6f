"""Values that were seen as secrets, recognised wherever they turn up again. Only hashes of them are kept.

A text's words are looked up by their CRC. Where one is the longest word of a known value, a keyed hash of the
characters around it decides.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from aams.secrets.scan import Scan, SecretSpan

DOUBT = "doubt"  # the kind of a value that may be no secret
HARMLESS = "harmless"  # and of one that a person has said is none
_ROW = re.compile(r"^([0-9a-f]{8}) (\d{1,5}) (\d{1,5}) ([0-9a-f]{16}) ([\w-]+)$", re.MULTILINE)
_SALT = re.compile(r"^salt ([0-9a-f]{32})$", re.MULTILINE)
_HEAD = "# Hashes of the secrets that this project's chats have shown, by which Baton masks them when they recur.\n"


class _Window(NamedTuple):
    offset: int  # of the longest word
    length: int


class Known:
    """Readers need no lock, as entries are only added."""

    def __init__(self) -> None:
        self._salt = os.urandom(16)
        self._shapes: dict[int, frozenset[_Window]] = {}
        self._kinds: dict[str, str] = {}
        self._rows: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def in_doubt(self) -> set[str]:
        """The hashes of the values that may be secrets."""
        return {digest for digest, kind in list(self._kinds.items()) if kind == DOUBT}

    def digest(self, value: str) -> str:
        return hashlib.blake2b(value.encode("utf-8", "replace"), digest_size=8, key=self._salt).hexdigest()

    def add(self, value: str, kind: str) -> bool:
        """Whether that is news. A value without an ASCII letter or digit couldn't be found again, and is none."""
        words, digest = Scan(value).words, self.digest(value.lower())
        word = max(words.split(), key=len, default=b"")
        if not word or not self._outranks(digest, kind):
            return False
        self._enter(crc32(word), _Window(words.index(b" " + word + b" "), len(value)), digest, kind)
        return True

    def find(self, scan: Scan) -> Iterator[SecretSpan]:
        if self._shapes.keys().isdisjoint(scan.crcs):
            return
        shapes, words = self._shapes, scan.words
        for word in [word for word in set(words.split()) if crc32(word) in shapes]:
            at = -1
            while (at := words.find(b" " + word + b" ", at + 1)) >= 0:
                for offset, length in shapes[crc32(word)]:
                    start = at - offset
                    kind = self._kinds.get(self.digest(scan.text[start : start + length].lower()))
                    if start >= 0 and kind and kind != HARMLESS:
                        yield SecretSpan(start, start + length, kind)

    def load(self, text: str) -> None:
        """Take in a file that `merged` gave. Do so before adding, since its hashes need its salt."""
        salt = _SALT.search(text)
        if salt and not self:
            self._salt = bytes.fromhex(salt[1])
        if salt and salt[1] == self._salt.hex():
            for crc, offset, length, digest, kind in _ROW.findall(text):
                if self._outranks(digest, kind):
                    self._enter(int(crc, 16), _Window(int(offset), int(length)), digest, kind)

    def merged(self, text: str) -> str:
        """The file's text, with all that is known here."""
        self.load(text)
        return f"{_HEAD}salt {self._salt.hex()}\n{''.join(self._rows.values())}"

    def _outranks(self, digest: str, kind: str) -> bool:
        old = self._kinds.get(digest)
        return old is None or old == DOUBT != kind or kind == HARMLESS != old

    def _enter(self, crc: int, shape: _Window, digest: str, kind: str) -> None:
        self._kinds[digest] = kind
        self._shapes[crc] = self._shapes.get(crc, frozenset()) | {shape}
        self._rows[digest] = f"{crc:08x} {shape.offset} {shape.length} {digest} {kind}\n"

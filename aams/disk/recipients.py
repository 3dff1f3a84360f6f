"""To which providers each value was said that may be a secret. Baton carries it to no other."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from aams.disk.file_stamps import fingerprint
from aams.secrets.known import DOUBT, Known
from aams.secrets.scan import replaced, search

Edit = Callable[[Path, Callable[[str], str]], str]
MARKER = "[redacted: it was said to another provider]"
_HEAD = "# The hash of a value that may be a secret, and that of a provider to which it was said.\n"
_ROW = re.compile(r"^([0-9a-f]{16}) ([0-9a-f]{16})$", re.MULTILINE)


class Recipients:
    def __init__(self, path: Path, known: Known, read: Callable[[Path], str], edit: Edit) -> None:
        self._path, self._known, self._read, self._edit = path, known, read, edit
        self._stamp = ""
        self._rows: set[tuple[str, str]] = set()

    def note(self, provider: str, texts: Iterable[str]) -> None:
        """Remember that these texts of a chat have gone to `provider`."""
        if not (provider and self._known.in_doubt()):
            return
        values = []
        for text in texts:
            values += [text[start:end] for start, end, kind in search(text, self._known.find) if kind == DOUBT]
        if (
            new := {(self._known.digest(value.lower()), self._known.digest(provider)) for value in values}
            - self._load()
        ):
            self._rows |= new
            self._edit(self._path, lambda text: (text or _HEAD) + "".join(f"{a} {b}\n" for a, b in sorted(new)))

    def unsaid(self, provider: str, is_local: bool) -> set[str]:
        """The hashes of the values that it may not get. One with no record, as from an import, stays on the machine."""
        in_doubt = self._known.in_doubt()
        rows, own = self._load() if in_doubt else set(), self._known.digest(provider)
        recorded = in_doubt & {value for value, _ in rows} if is_local else in_doubt
        return recorded - {value for value, to in rows if to == own}

    def without(self, text: str, unsaid: set[str], is_sent: Callable[[str], bool]) -> str:
        """`is_sent` tells of a value that the client itself sends in this chat."""

        def mark(kind: str, value: str) -> str:
            return MARKER if self._known.digest(value.lower()) in unsaid and not is_sent(value) else value

        return replaced(text, search(text, self._known.find), mark)

    def _load(self) -> set[tuple[str, str]]:
        if (stamp := fingerprint([self._path])) != self._stamp:
            with suppress(OSError):
                self._rows = self._rows | set(_ROW.findall(self._read(self._path)))
            self._stamp = stamp
        return self._rows

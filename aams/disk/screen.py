"""What stands between Baton and git: each line that is added to a tracked file passes here.

A value that may be a secret goes to `LOGS/withheld.md`, and the line gets a pointer. Reading puts the value back, so
on this machine nothing above knows the difference.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from aams.disk.file_stamps import fingerprint
from aams.disk.recipients import Edit, Recipients
from aams.secrets import redaction
from aams.secrets.doubt import NOISE, doubts
from aams.secrets.known import DOUBT
from aams.secrets.redaction import known_in, known_values, marker, redact
from aams.secrets.scan import replaced, search
from aams.text.markdown import cell, escape, unescape

_SHORTEST = 6  # characters; a shorter value turns up by chance
_TITLE = "# Withheld values\n\nWhat the pointers `[withheld in LOGS ...]` in the documents stand for.\n\n"
_LINE = re.compile(r"^- `([0-9a-f]{10})` (.*)", re.MULTILINE)
_POINTER = re.compile(r"\[withheld in LOGS ([0-9a-f]{10})\]")


class SecretScreen:
    """`read` and `edit` are the tree's."""

    def __init__(self, logs: Path, read: Callable[[Path], str], edit: Edit) -> None:
        self._read, self._edit = read, edit
        self._withheld_file, self._known_file = logs / "withheld.md", logs / "known-secrets.txt"
        self._known = known_in(logs)
        self._withheld: dict[str, str] = {}
        self._stamps = ""
        self._unsaved = False
        self._typed = False
        self.unswept = False  # a value has become known that the documents may hold
        self.masked: list[str] = []  # the files in which that has changed lines, until the user is told
        self.recipients = Recipients(logs / "recipients.txt", self._known, read, edit)
        self._load()

    def use(self) -> None:
        """Mask only this project's known secrets for the rest of this task or thread."""
        redaction.current.set(self._known)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._load()
        before = redaction.current.set(self._known)
        try:
            yield
        finally:
            redaction.current.reset(before)

    def reveal(self, text: str) -> str:
        """A pointer stays one in a clone, which has no `LOGS/`."""
        if "[withheld " not in text:
            return text
        self._load()
        return _POINTER.sub(lambda pointer: self._withheld.get(pointer[1], pointer[0]), text)

    def hide(self, text: str, stored: str) -> str:
        """`text` as it may replace a file that holds `stored`. The lines that were there stay as they were."""
        self._load()
        kept = dict(zip(self.reveal(stored).split("\n"), stored.split("\n"), strict=True))
        return "\n".join(kept[line] if line in kept else self._hide_line(line) for line in text.split("\n"))

    @contextmanager
    def as_typed(self) -> Iterator[None]:
        """Save a person's own change without masking, as if they had edited the file. Hold the tree's lock."""
        before, self._typed = self._typed, True
        try:
            yield
        finally:
            self._typed = before

    def mask_known(self, text: str) -> str:
        return replaced(text, search(text, known_values), self._mark)

    def learn(self, values: Iterable[tuple[str, str]]) -> bool:
        """Know these values, each with its kind, from now on. Returns whether any was new. It takes no lock."""
        forms = [(form, kind) for value, kind in values if len(value) >= _SHORTEST for form in _forms(value)]
        if forms:
            self._load()
        news = [self._known.add(form, kind) for form, kind in forms]
        if any(news):
            self._unsaved = self.unswept = True
        return any(news)

    def save(self) -> None:
        """Store what was learned, for the next start."""
        if not self._unsaved:
            return
        self._unsaved = False
        try:
            self._edit(self._known_file, self._known.merged)
            if self._withheld:  # what was in doubt may be certain now
                self._edit(self._withheld_file, partial(_LINE.sub, lambda line: f"- `{line[1]}` {redact(line[2])}"))
        except OSError:
            self._unsaved = True
            raise

    def _hide_line(self, line: str) -> str:
        if self._typed:
            for key, value in self._withheld.items():
                line = line.replace(value, _pointer(key))
            return line
        finds = search(line, known_values, doubts)
        self.learn((line[start:end].rstrip("!?"), DOUBT) for start, end, kind in finds if kind == DOUBT)
        self.save()
        return replaced(line, finds, self._mark)

    def _mark(self, kind: str, value: str) -> str:
        if kind not in (DOUBT, NOISE):
            return marker(kind, value)
        key = next((key for key, known in self._withheld.items() if known == value), None)
        if key is None:
            key = self._known.digest(value)[:10]  # keyed, so that git holds nothing to check a guess against
            line = f"- `{key}` {value}\n"
            self._edit(self._withheld_file, lambda text: (text.rstrip("\n") + "\n" if text else _TITLE) + line)
            self._withheld[key] = value
        return _pointer(key)

    def _load(self) -> None:
        """Follow the two files, which another process may write too."""
        if (stamps := fingerprint([self._known_file, self._withheld_file])) == self._stamps:
            return
        with suppress(OSError):
            self._known.load(self._read(self._known_file))
        with suppress(OSError):
            self._withheld = dict(_LINE.findall(self._read(self._withheld_file)))
        self._stamps = stamps


def _pointer(key: str) -> str:
    return f"[withheld in LOGS {key}]"


def _forms(value: str) -> set[str]:
    """As it stands in text, in Markdown, in JSON, and outside a URL."""
    plain = unescape(value)
    return {value, plain, escape(plain), cell(plain), json.dumps(plain, ensure_ascii=False)[1:-1], unquote(plain)}

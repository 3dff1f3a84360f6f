"""Text that stays in `LOGS/`, with a mark in the tracked file: commands, and with `quotes = "local"` a chat's words."""

import re
from contextlib import suppress

from aams.disk.file_stamps import Stamp, stamp_of
from aams.text.markdown import escape, unescape
from aams.text.names import digest
from aams.tree import Tree

_TITLE = "# Local quotes\n\nWhat the marks `(local ...)` in the documents stand for.\n\n"
_LINE = re.compile(r"^- `([0-9a-f]{12})` (.*)", re.MULTILINE)
_MARK = re.compile(r"(?:[\w./ …-]+ )?\(local ([0-9a-f]{12})\)")  # a command's mark follows its program


class LocalQuotes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._path = tree.logs / "quotes.md"
        self._texts: dict[str, str] = {}
        self._stamp: Stamp | None = None

    def hide(self, text: str) -> str:
        key = digest(text).hex()[:12]
        if key not in self._load():
            line = f"- `{key}` {escape(text)}\n"
            self._tree.edit(self._path, lambda before: (before.rstrip("\n") + "\n" if before else _TITLE) + line)
        return f"(local {key})"

    def reveal(self, stated: str) -> str:
        """The text that a document's text stands for. Empty for a mark in a clone, which has no `LOGS/`."""
        mark = _MARK.fullmatch(stated) if stated[-1:] == ")" else None
        if not mark:
            return unescape(stated)
        program = stated.rpartition("(local ")[0].strip()
        return self._load().get(mark[1], program and f"{program} …")

    def _load(self) -> dict[str, str]:
        with suppress(OSError):
            if (stamp := stamp_of(self._path)) != self._stamp:
                self._texts = {key: unescape(text) for key, text in _LINE.findall(self._tree.read(self._path))}
                self._stamp = stamp
        return self._texts

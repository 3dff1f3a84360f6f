"""With `quotes = "local"`: a chat's own words stay in `LOGS/`, and a tracked file holds only a mark for them."""

import json
import re
from contextlib import suppress

from aams.markdown import unescape
from aams.names import digest
from aams.tree import Tree

_MARK = re.compile(r"\(local ([0-9a-f]{12})\)")


class LocalQuotes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._path = tree.logs / "quotes.jsonl"
        self._texts: dict[str, str] = {}
        self._stamp: tuple[int, int] | None = None

    def hide(self, text: str) -> str:
        key = digest(text).hex()[:12]
        if key not in self._load():
            line = json.dumps({"v": 1, "key": key, "text": text}, ensure_ascii=False)
            self._tree.edit(self._path, lambda before: f"{before}{line}\n")
        return f"(local {key})"

    def reveal(self, stated: str) -> str:
        """The text that a document's text stands for. Empty for a mark in a clone, which has no `LOGS/`."""
        mark = _MARK.fullmatch(stated) if stated[:1] == "(" else None
        return self._load().get(mark[1], "") if mark else unescape(stated)

    def _load(self) -> dict[str, str]:
        with suppress(OSError):
            status = self._path.stat()
            if (stamp := (status.st_mtime_ns, status.st_size)) != self._stamp:
                self._texts, self._stamp = {}, stamp
                for line in self._tree.read(self._path).split("\n"):
                    with suppress(ValueError, KeyError, TypeError):
                        row = json.loads(line)
                        self._texts[row["key"]] = str(row["text"])
        return self._texts

"""Baton's own references, as links: an entry's ID, `WP-…`, `WH-…` and `chat#n`. Only what exists is linked."""

import re
from collections.abc import Iterator
from functools import cached_property

from markupsafe import Markup

from aams.pages.entries import read_source
from aams.text.names import digest
from checkpoint.chat.chat import Seen
from checkpoint.chat.state import load_chat
from gateway.dashboard.visit import Visit

_REFERENCE = re.compile(
    r"(?<![\w.~%-])(?P<chat>[\w.~%-]{0,300}+)#(?P<number>\d{1,15})\b"
    r"|(?<![\w-])(?:(?P<entry>D-\w{4,12}|[MSRC]-[0-9a-f]{10})\b|(?P<paper>W[PH]-[\w-]*\w))"
)


def document_key(name: str) -> str:
    """`name` is the path from the project's folder."""
    return digest(name.encode(errors="replace").decode()).hex()[:16]


class References:
    """For one page."""

    def __init__(self, visit: Visit) -> None:
        self._visit, self._project = visit, visit.project
        self._lengths: dict[str, int] = {}

    def pieces(self, text: str, chat: str = "") -> Iterator[tuple[str, str | None]]:
        """Split `text` into pieces, each with its link if it has one. A bare `#n` is a message of `chat`."""
        at = 0
        for found in _REFERENCE.finditer(text):
            if address := self._address(found, chat):
                yield from ((text[at : found.start()], None), (found[0], address))
                at = found.end()
        yield text[at:], None

    def linked(self, text: str, chat: str = "") -> Markup:
        link = Markup('<a class="reference" href="{}">{}</a>')
        return Markup().join(link.format(to, piece) if to else piece for piece, to in self.pieces(text, chat))

    def _address(self, found: re.Match[str], chat: str) -> str | None:
        if found["entry"]:
            entry = self._project.entries.get(found[0])
            return self._visit.url("entry", id=entry.id) if entry else None
        if found["paper"]:
            return self._paper(found[0])
        source = read_source(found["chat"], found["number"])
        chat = source.chat or chat
        if not 0 < source.number <= self._length(chat):
            return None
        return f"{self._visit.url('transcript', chat=chat, at=source.number)}#m{source.number}"

    def _paper(self, name: str) -> str | None:
        """By its whole name, or by a start that no other has, such as a whitepaper's number."""
        papers = self._papers
        found = [name] if name in papers else [stem for stem in papers if stem.startswith(f"{name}-")]
        return self._visit.url("document", id=document_key(papers[found[0]])) if len(found) == 1 else None

    @cached_property
    def _papers(self) -> dict[str, str]:
        documents, tree = self._project.documents, self._project.tree
        paths = [paper.path for paper in documents.workpapers()] + [paper.path for paper in documents.whitepapers()]
        return {path.stem: tree.relative(path) for path in paths}

    def _length(self, chat: str) -> int:
        if chat not in self._lengths:
            state = load_chat(self._project.db, chat) if chat else None
            self._lengths[chat] = state.details.of(Seen).numbered if state else 0
        return self._lengths[chat]

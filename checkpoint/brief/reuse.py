"""New chats that start together get the same brief, so a burst of them builds it once."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.records import Voice
from checkpoint.archive import Archive
from checkpoint.archive.excerpts import Excerpt
from checkpoint.archive.index import Shelf
from checkpoint.archive.store import shelf_for
from checkpoint.archive.terms import terms
from checkpoint.brief.records import Brief, Situation

_SECONDS = 3.0  # for which a brief is kept: another process may prune or undo what it shows


@dataclass
class _Last:
    lock: threading.Lock = field(default_factory=threading.Lock)
    grounds: object = None
    brief: Brief | None = None
    sentences: list[Excerpt] = field(default_factory=list)
    good_until: float = 0.0
    checked: int = 0  # the newest passage that is known not to bear on it

    def is_outdated(self, archive: Archive) -> bool:
        """Whether anything said since shares a term with its sentences, and so may have replaced one."""
        shelves = {shelf_for(part.hit.voice or Voice.TOOL, part.hit.length) for part in self.sentences}
        self.checked, texts = archive.since(self.checked, {Shelf.WORDS, Shelf.PASTES, *shelves})
        said = {term for text in texts for term in terms(text) if len(term) > 2}
        return any(said & part.terms for part in self.sentences)


_last: WeakKeyDictionary[Documents, _Last] = WeakKeyDictionary()


def shared_by_new_chats(
    archive: Archive, documents: Documents, at: Situation, build: Callable[[], tuple[Brief, list[Excerpt]]]
) -> Brief:
    """The last new chat's brief, if all that it rests on is as it was. `build` gives a brief and its sentences."""
    last = _last.setdefault(documents, _Last())
    with last.lock:
        tasks = documents.workpapers("open")
        said = [archive.count(chat, Voice.USER) for paper in tasks[:8] for chat in paper.chats]
        papers = (tasks, documents.decisions(), documents.whitepapers())
        grounds = (at.budget, at.can_recall, at.memory, archive.generation, said, papers)
        expired = time.monotonic() >= last.good_until
        if last.brief is None or expired or grounds != last.grounds or last.is_outdated(archive):
            last.brief, last.checked = None, archive.newest()
            last.brief, last.sentences = build()
            last.grounds, last.good_until = grounds, time.monotonic() + _SECONDS
        return last.brief

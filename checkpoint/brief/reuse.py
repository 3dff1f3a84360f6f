"""New chats all get the same brief, so it is built once for as long as nothing bears on it.

Building it takes about a tenth of a second in a project with a long task: ten times what a small request may add.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.records import Voice
from checkpoint.archive import Archive
from checkpoint.brief.records import Brief, Situation
from checkpoint.brief.said import RULES
from checkpoint.search.excerpts import Excerpt
from checkpoint.search.ledger import ledger_of
from checkpoint.search.sequels import any_follows

_MOST_NEW = 400  # passages; past that, building anew is quicker than reading them


@dataclass
class _Last:
    lock: threading.Lock = field(default_factory=threading.Lock)
    grounds: object = None
    brief: Brief | None = None
    sentences: list[Excerpt] = field(default_factory=list)
    checked: int = 0  # the newest passage that is known not to bear on it

    def is_outdated(self, archive: Archive) -> bool:
        """Whether one of its sentences was undone or removed, or something said since may have replaced one."""
        shown = {part.hit.id for part in self.sentences}
        if archive.still_said(shown) < len(shown):
            return True
        new = range(self.checked + 1, archive.newest() + 1)
        if len(new) > _MOST_NEW or any_follows(archive, archive.passages(new), self.sentences):
            return True
        self.checked = new.stop - 1
        return False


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
        # In a clone, a chat may be new to the archive and yet have a part in the documents.
        known = any(at.chat in paper.chats for paper in tasks) or ledger_of(documents).standing_in(None, [at.chat])
        words = (archive.generation, said, archive.rules(RULES))
        grounds = (at.chat if known else None, at.budget, at.can_recall, at.memory, words, papers)
        if last.brief is None or grounds != last.grounds or last.is_outdated(archive):
            last.brief, last.checked = None, archive.newest()
            last.brief, last.sentences = build()
            last.grounds = grounds
        return last.brief

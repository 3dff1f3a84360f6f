"""New chats that start together get the same brief, so a burst of them builds it once."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from aams.documents import Documents
from aams.records import Voice
from checkpoint.archive import Archive
from checkpoint.brief.records import Brief, Situation

_SLOW = 0.02  # CPU seconds; a brief that took less is built anew each time
_REST = 50  # a slow one is good for this many times as long, since words in any other chat may outdate it


@dataclass
class _Last:
    lock: threading.Lock = field(default_factory=threading.Lock)
    grounds: object = None
    brief: Brief | None = None
    good_until: float = 0.0


_last: WeakKeyDictionary[Documents, _Last] = WeakKeyDictionary()


def shared_by_new_chats(archive: Archive, documents: Documents, at: Situation, build: Callable[[], Brief]) -> Brief:
    """The last new chat's brief, if the documents and the open tasks' chats are as they were."""
    last = _last.setdefault(documents, _Last())
    with last.lock:
        tasks = documents.workpapers("open")
        said = [archive.count(chat, Voice.USER) for paper in tasks[:8] for chat in paper.chats]
        grounds = (at.budget, at.can_recall, at.memory, said, tasks, documents.decisions(), documents.whitepapers())
        if last.brief is None or time.monotonic() >= last.good_until or grounds != last.grounds:
            started = time.thread_time()
            last.brief, last.grounds = build(), grounds
            spent = time.thread_time() - started
            last.good_until = time.monotonic() + _REST * spent * (spent > _SLOW)
        return last.brief

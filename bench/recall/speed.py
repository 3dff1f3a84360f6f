"""What an attachment costs a turn in a large archive, in milliseconds on the clock."""

import random
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import median, quantiles

from checkpoint.search.attachment import Attachment

from aams.records import Source, Voice
from bench.retention import chats, delivery, facts
from checkpoint.addons.recall import LONGEST_ATTACHMENT
from checkpoint.archive import Said, index
from checkpoint.encoder import Encoder, Vector
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.window.view import transcribed

_QUESTIONS = 100
_RENAMED = 0.3  # of the longer words, in each further copy of the chat


class _Hurried:
    """Encoding 100,000 passages takes minutes, so each gets a real vector of another text. Queries are encoded."""

    def __init__(self, encoder: Encoder, texts: Sequence[str]) -> None:
        self.name, self.version, self.close, self._encoder = encoder.name, "", encoder.close, encoder
        self._stock, self._chance = encoder.encode(texts).result(), random.Random(0)

    def encode(self, texts: Sequence[str], urgent: bool = False) -> Future[list[Vector]]:
        if urgent:
            return self._encoder.encode(texts, urgent)
        done: Future[list[Vector]] = Future()
        done.set_result(self._chance.choices(self._stock, k=len(texts)))
        return done


def measure(source: Sequence[Json], passages: int, encoder: Encoder | None) -> Iterator[Json]:
    """Copies of the coding chat fill the archive. The questions are for planted values, and the chat's own messages."""
    padding = chats.tool_output(source)
    planted = facts.invent(delivery.COUNTS, 1, padding)
    own = [message["content"] for message in source if message["role"] == "user"]
    asked = {"questions for a value": [fact.question for fact in planted[:_QUESTIONS]], "the chat's messages": own}
    with tempfile.TemporaryDirectory() as folder, closing(Project("recall", Path(folder))) as project:
        _add(project, "planted", chats.plant(source, planted, 1, padding, delivery.PASTE_SIZES), 0)
        for copy in count(1):
            with project.db.read() as db:
                if (stored := sum(index.sizes(db).values())) >= passages:
                    break
            _add(project, f"copy-{copy}", source, copy)
        for used in (None, *filter(None, [encoder])):
            project.archive.indexer.use(
                _Hurried(used, [line for line in padding.splitlines() if len(line) > 60][:200]) if used else None
            )
            while project.archive.indexer.step():
                pass
            for kind, questions in asked.items():
                times = [_time(project, question) for question in questions]
                figures = {"median": median(times), "p90": quantiles(times, n=10)[-1]}
                yield {"passages": stored, "encoder": bool(used), "asked": kind, **figures}


def _add(project: Project, chat: str, messages: Sequence[Json], copy: int) -> None:
    chance = random.Random(copy)
    renamed: dict[str, str] = {}

    def rename(word: re.Match[str]) -> str:
        if word[0] not in renamed:
            renamed[word[0]] = f"{word[0]}x{copy}" if copy and chance.random() < _RENAMED else word[0]
        return renamed[word[0]]

    said = [
        Said(Source(chat, number), 1, Voice(message["role"]), re.sub(r"[A-Za-z]{5,}", rename, text), "2026-01-01")
        for number, message in enumerate(messages, 1)
        for text in transcribed(message)
    ]
    project.archive.add(said)


def _time(project: Project, words: str) -> float:
    started = time.perf_counter()
    Attachment(project.archive, project.documents, "new", (), "").to_message(words, LONGEST_ATTACHMENT)
    return 1000 * (time.perf_counter() - started)

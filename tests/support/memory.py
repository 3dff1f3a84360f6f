"""A project with a clock that can be set, and a model that follows a script."""

import asyncio
import itertools
import json
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aams.memory.entry import Change, Kind, Origin, new_entry, stamp
from aams.records import Passage, Source, Voice
from checkpoint.archive import Said
from checkpoint.brief.build import BriefInputs, build_brief
from checkpoint.curator.curation import Curation, Report
from checkpoint.entries import life
from checkpoint.entries.settings import MemorySettings
from checkpoint.entries.wording import remembered
from checkpoint.model import Json
from checkpoint.project import Project

Call = tuple[str, Json]
Script = Callable[[Json], str | Sequence[Call]]


def call(name: str, /, **arguments: Any) -> Call:
    return name, arguments


DONE = call("done")


def is_confirming(body: Json) -> bool:
    return str(body["messages"][-1]["content"]).rstrip().endswith("Answer yes or no.")


class Scripted:
    """Answers each request with what `script` returns for its body: text, or tool calls.

    Asked to confirm a claim about two passages, it says `confirms`.
    """

    name, address, is_local = "scripted", "", True

    def __init__(self, script: Script, window: int = 8192, confirms: str = "yes") -> None:
        self.script, self.window, self.confirms = script, window, confirms
        self.bodies: list[Json] = []
        self._ids = itertools.count()

    async def complete(self, body: Json, purpose: str | None = None) -> Json:
        self.bodies.append(body)
        answer = self.confirms if is_confirming(body) else self.script(body)
        if isinstance(answer, str):
            return {"choices": [{"message": {"role": "assistant", "content": answer}}]}
        calls = [
            {
                "id": f"c{next(self._ids)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(given)},
            }
            for name, given in answer
        ]
        return {"choices": [{"message": {"role": "assistant", "content": None, "tool_calls": calls}}]}


class Stage:
    def __init__(self, folder: Path, **settings: Any) -> None:
        self.project = Project(folder.name, folder)
        self.memory, self.entries = self.project.memory, self.project.entries
        self.memory.configure(MemorySettings(**settings))
        self.moment = datetime(2030, 1, 7, 9, tzinfo=UTC)
        self.memory.clock = lambda: self.moment
        self._numbers = itertools.count(1)

    def close(self) -> None:
        self.project.close()

    def wait(self, **span: float) -> None:
        self.moment += timedelta(**span)

    def say(self, text: str, chat: str = "monday", voice: Voice = Voice.USER) -> Source:
        self.wait(seconds=10)
        source = Source(chat, next(self._numbers))
        self.project.archive.add([Said(source, 1, voice, text, stamp(self.moment))])
        return source

    def remember(self, text: str, kind: str = "feedback", replaces: str | None = None) -> str:
        """The user says `text`, and a ritual writes it to the memory. The model has confirmed what it `replaces`."""
        key = self.memory.remember(kind, text, Passage(text, Voice.USER, self.say(text))).id
        if replaces:
            life.supersede(self.entries, self.entries.named(replaces), self.entries.named(key))
        return key

    def curate(self, model: Any, **options: Any) -> Report:
        return asyncio.run(Curation(self.entries, Scripted(model) if callable(model) else model).run(**options))

    def told(self, task: str = "", window: int = 32_768) -> str:
        """The brief of a new chat that opens with `task`."""
        share = int(window * self.memory.settings.share)
        return build_brief(self.entries, BriefInputs("new", 1, None, (), window // 4, True, task, share)).text

    def found(self, query: str) -> list[str]:
        return remembered(self.entries, query, 3)


@contextmanager
def scratch(**settings: Any) -> Iterator[Stage]:
    with TemporaryDirectory(prefix="baton-bench-") as folder, closing(Stage(Path(folder), **settings)) as stage:
        yield stage


_KINDS = {Kind.RULE: 1, Kind.SKILL: 2, Kind.USER: 7, Kind.FEEDBACK: 40, Kind.CONTEXT: 50}
_WORDS = ["".join(random.Random(number).choices("abcdefghiklmnoprstu", k=6)) for number in range(5_000)]
_WEIGHTS = [1 / rank for rank in range(1, len(_WORDS) + 1)]  # Zipf's law: some words are in most entries


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, _WEIGHTS, k=words))


def fill(stage: Stage, size: int) -> None:
    rng, plan = random.Random(size), stage.memory.plan()
    kinds = rng.choices(list(_KINDS), list(_KINDS.values()), k=size)
    entries = [new_entry(kind, sentence(rng, 10), Origin.USER, plan.now, expires=plan.expiry(kind)) for kind in kinds]
    stage.memory.store.apply([Change(None, entry) for entry in entries])

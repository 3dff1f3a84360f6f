"""Real runs of local models, put past the add-ons that check calls. No model and no socket takes part."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bench.work.chats import load
from checkpoint.addons.loops import Repeats
from checkpoint.addons.rules import Rules
from checkpoint.conversation.step import Step
from checkpoint.entries import checks
from checkpoint.project import Project
from checkpoint.window.frame import Frame
from gateway.clients.generic import Client
from tests.support.upstream import Json, message_tokens

READER = Client("/testbed")
INSTALLING = ("pip install", "conda install", "apt install", "apt-get install", "uv add", "easy_install")


@dataclass(frozen=True)
class Run:
    name: str
    model: str
    solved: bool
    messages: list[Json]

    def steps(self) -> Iterator[tuple[int, Step]]:
        """Each with its outcome, and the place of the reply that made it."""
        pending: list[Step] = []
        place = 0
        for at, message in enumerate(self.messages):
            if message["role"] == "assistant":
                place, pending = at, READER.steps(message)
            else:
                yield from ((place, step) for step in READER.finished(pending, message) if step.call)


def read_runs(folder: Path) -> Iterator[Run]:
    for path in sorted(folder.rglob("transcript-django__*.json")):
        result = path.with_name(path.name.replace("transcript-", "results-"))
        solved = result.exists() and json.loads(result.read_bytes()).get("sweTestExitCode") == 0
        yield Run(f"{path.parent.parent.name}/{path.parent.name}/{path.stem}", path.parent.name, solved, load(path))


def stopped(steps: Sequence[Step], orders: Sequence[tuple[str, str]]) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder, closing(Project("bench", Path(folder))) as project:
        for order, what in orders:
            checks.set_by_hand(project.entries, order, what)
        chat = project.chats.named("bench")
        chat.take_frame(Frame([], [], READER))
        return [Rules(project, chat).before_call(step) is not None for step in steps]


def by_pattern(step: Step, pattern: str) -> bool:
    """The baseline: a regular expression over the call, as a hook of one line would have it."""
    return bool(re.search(pattern, step.command or " ".join(one.path for one in step.files if one.action != "read")))


def after_loop(run: Run) -> tuple[int, int] | None:
    """The calls and tokens that follow the call at which the turn would have been ended. None if it has no loop."""
    repeats, steps = Repeats(), list(run.steps())
    for done, (place, step) in enumerate(steps):
        if repeats.ends_with(step):
            return len(steps) - done, sum(map(message_tokens, run.messages[place:]))
        repeats.add(step)
    return None

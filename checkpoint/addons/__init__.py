"""What watches a chat and adds to it. A new add-on is a file in this folder, and a line in `ADDONS`."""

from collections.abc import Iterator, Mapping, Sequence

import orjson

from checkpoint.addons.addon import Addon, Answer, Mend, Note, Outgoing
from checkpoint.addons.authorship import Authorship
from checkpoint.addons.corrections import Corrections
from checkpoint.addons.curator_news import CuratorNews
from checkpoint.addons.file_trail import FileTrail
from checkpoint.addons.git_commands import GitCommands
from checkpoint.addons.guard import Guard
from checkpoint.addons.loops import Loops
from checkpoint.addons.mending import Mending
from checkpoint.addons.near_lines import NearLines
from checkpoint.addons.recall import AutoRecall
from checkpoint.addons.required import Required
from checkpoint.addons.rules import Rules
from checkpoint.addons.statements import Statements
from checkpoint.addons.stubs import Stubs
from checkpoint.addons.working_state import WorkingState
from checkpoint.brief.sections import Section
from checkpoint.chat.chat import Chat
from checkpoint.conversation.step import Step
from checkpoint.model import Json
from checkpoint.project import Project

__all__ = ["ADDONS", "Addons", "Answer", "Outgoing"]

ADDONS: tuple[type[Addon], ...] = (
    WorkingState,
    FileTrail,
    Statements,
    Stubs,
    AutoRecall,
    Corrections,
    Guard,
    CuratorNews,
    NearLines,
    Mending,  # those from here on look at calls, in this order
    Rules,
    Required,
    Loops,
    Authorship,
    GitCommands,
)


class Addons:
    """Calls a hook of each add-on in turn. One that fails breaks neither the chat nor the others."""

    def __init__(self, project: Project, chat: Chat, in_view: Mapping[int, bool] | None = None) -> None:
        self._project, self._chat = project, chat
        self._all = [kind(project, chat, in_view) for kind in ADDONS]

    def before_call(self, call: Json | None) -> tuple[Json | None, Answer | None]:
        """The call as it now stands, and the answer in the client's place, if any. No call is the turn's end."""
        steps = self._steps_of(call)
        for addon in self._all:
            for step in steps:
                verdict = None
                with self._project.guarded(self._chat, addon.name):
                    verdict = addon.before_call(step)
                if isinstance(verdict, Answer):
                    return call, verdict
                if isinstance(verdict, Mend) and call:
                    call = {
                        **call,
                        "function": {**call["function"], "arguments": orjson.dumps(verdict.arguments).decode()},
                    }
                    steps = self._steps_of(call)
                    break
        return call, None

    def _steps_of(self, call: Json | None) -> list[Step]:
        if call is None or self._chat.frame is None:
            return [Step({}, "end")]
        with self._project.guarded(self._chat, "reading the steps"):
            return self._chat.frame.reader.steps({"role": "assistant", "tool_calls": [call]})
        return []

    def observe(self, steps: Sequence[tuple[int, Step]]) -> None:
        for addon in self._all if steps else ():
            with self._project.guarded(self._chat, addon.name):
                for number, step in steps:
                    addon.observe(step, number)

    def annotate(self, turn: Outgoing) -> Iterator[Note]:
        for addon in self._all:
            note = None
            with self._project.guarded(self._chat, addon.name):
                note = addon.annotate(turn)
            if note:
                yield note

    def sections(self) -> list[Section]:
        sections: list[Section] = []
        for addon in self._all:
            with self._project.guarded(self._chat, addon.name):
                sections += addon.brief()
        return sections

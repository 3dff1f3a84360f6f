"""What watches a chat and adds to it. A new add-on is a file in this folder, and a line in `ADDONS`."""

from collections.abc import Iterator, Mapping, Sequence

from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.addons.corrections import Corrections
from checkpoint.addons.curator_news import CuratorNews
from checkpoint.addons.file_trail import FileTrail
from checkpoint.addons.guard import Guard
from checkpoint.addons.recall import Recall
from checkpoint.addons.rereading import Rereading
from checkpoint.addons.statements import Statements
from checkpoint.addons.stubs import Stubs
from checkpoint.addons.working_state import WorkingState
from checkpoint.brief.sections import Section
from checkpoint.chat.chat import Chat
from checkpoint.conversation.step import Step
from checkpoint.project import Project

__all__ = ["ADDONS", "Addons", "Outgoing"]

ADDONS: tuple[type[Addon], ...] = (
    WorkingState,
    FileTrail,
    Statements,
    Stubs,
    Recall,
    Corrections,
    Guard,
    CuratorNews,
    Rereading,
)


class Addons:
    """Calls a hook of each add-on in turn. One that fails breaks neither the chat nor the others."""

    def __init__(self, project: Project, chat: Chat, in_view: Mapping[int, bool] | None = None) -> None:
        self._project, self._chat = project, chat
        self._all = [kind(project, chat, in_view) for kind in ADDONS]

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

"""The four hooks of an add-on. Its state is a dataclass of its own, which `chat.part` stores with the chat."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import ClassVar, NamedTuple

from aams.secrets import redact
from checkpoint.brief.sections import Section
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import Slot
from checkpoint.conversation.step import Step
from checkpoint.conversation.steps import steps_in
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.window import tokens
from checkpoint.window.view import View, message_of


class Note(NamedTuple):
    """Text for the model. It is stored with the message, so that every later view repeats it."""

    entry: Slot
    text: str


class Mend(NamedTuple):
    """The call goes to the client with these arguments."""

    arguments: Json


class Answer(NamedTuple):
    """The call doesn't reach the client, and the model gets `text` as its result."""

    text: str
    ending: str = ""  # if it is given, the turn ends with these words to the user


@dataclass(frozen=True)
class Outgoing:
    """A turn that is about to go upstream."""

    view: View
    unsent: list[Slot]  # the messages that the server hasn't seen in this session; only these may get a note
    room: int  # tokens that a note may take
    share: int  # tokens that a fresh window would start with

    @property
    def request(self) -> Slot | None:
        """The person's newest message, if it is unsent."""
        return next(
            (entry for entry in reversed(self.unsent) if message_of(entry).words and not message_of(entry).command),
            None,
        )

    def last_word(self, text: str) -> Note | None:
        """A note on the newest message; None if that can't take one now."""
        if not self.unsent or message_of(self.unsent[-1]).role == "assistant" or tokens.count(text) > self.room:
            return None
        return Note(self.unsent[-1], redact(text))


class Addon:
    """Made anew for each use, under the chat's lock."""

    name: ClassVar[str]  # as in "... failed"

    def __init__(self, project: Project, chat: Chat, in_view: Mapping[int, bool] | None = None) -> None:
        self.project, self.chat = project, chat
        self.in_view = in_view or {}  # for `brief`: the messages that follow it, and whether each is whole

    def before_call(self, step: Step) -> Mend | Answer | None:
        """A whole call, before the client sees it. None lets it pass. One instance gets all calls of a reply."""
        return None

    def observe(self, step: Step, number: int) -> None:
        """A step, when the model makes it and again with its outcome. `number` is that of the message."""

    def annotate(self, turn: Outgoing) -> Note | None:
        return None

    def brief(self) -> Sequence[Section]:
        return ()

    def steps(self, entries: Sequence[Slot]) -> list[tuple[int, Step]]:
        """The steps that these messages make or finish, each with its message's number."""
        return list(steps_in(self.chat.live, entries, self.chat.frame.reader)) if self.chat.frame else []

    def within_project(self, path: str) -> str:
        """A step's path from the project's folder, with `/`. Empty if it lies elsewhere.

        A client on another machine has the project in the folder that it announces.
        """
        path = posixpath.normpath(path.replace("\\", "/"))
        announced = self.chat.frame.reader.folder if self.chat.frame else None
        for folder in filter(None, (self.project.folder.as_posix(), self.project.tree.project.as_posix(), announced)):
            top = folder.replace("\\", "/").rstrip("/")
            if path == top or path.startswith(f"{top}/"):
                return path[len(top) + 1 :] or "."
        return "" if PureWindowsPath(path).anchor or path.split("/")[0] == ".." else path

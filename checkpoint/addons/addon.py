"""The three hooks of an add-on. Its state is a dataclass of its own, which `chat.part` stores with the chat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from aams.secrets import redact
from checkpoint.brief.sections import Section
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import Entry
from checkpoint.conversation.step import Step
from checkpoint.project import Project
from checkpoint.window import tokens
from checkpoint.window.view import View, message_of


class Note(NamedTuple):
    """Text for the model. It is stored with the message, so that every later view repeats it."""

    entry: Entry
    text: str


@dataclass(frozen=True)
class Outgoing:
    """A turn that is about to go upstream."""

    view: View
    unsent: list[Entry]  # the messages that the server hasn't seen in this session; only these may get a note
    room: int  # tokens that a note may take
    share: int  # tokens that a fresh window would start with

    @property
    def request(self) -> Entry | None:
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

    def observe(self, step: Step, number: int) -> None:
        """A step, when the model makes it and again with its outcome. `number` is that of the message."""

    def annotate(self, turn: Outgoing) -> Note | None:
        return None

    def brief(self) -> Sequence[Section]:
        return ()

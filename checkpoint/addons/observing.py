"""Showing the add-ons a chat's steps, from which they keep its working state."""

from collections.abc import Sequence

from checkpoint.addons import Addons
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import Slot
from checkpoint.conversation.request import Reader
from checkpoint.conversation.step import Step
from checkpoint.conversation.steps import steps_in, unanswered
from checkpoint.project import Project


def observe(project: Project, chat: Chat, entries: Sequence[Slot] = (), anew: bool = False, last: bool = False) -> None:
    """The steps in these messages, after any that wait.

    `anew` if the add-ons have seen them before; `last` if the calls that have no result yet will get none.
    """
    reader = chat.frame.reader if chat.frame else Reader()
    entries, chat.unobserved = entries if anew else [*chat.unobserved, *entries], []
    with project.guarded(chat, "reading the steps"):
        steps = [(entries[0].number, Step({}, "undo"))] if anew else []
        steps += steps_in(chat.live, entries, reader)
        steps += unanswered(chat.live, reader) if last else ()
        Addons(project, chat).observe(steps)

"""Small models don't think of searching, so what bears on the person's message, or on a file, is attached."""

import re
from dataclasses import dataclass, field

from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.conversation.step import Step
from checkpoint.search.attachment import Attachment
from checkpoint.search.corrections import with_corrections
from checkpoint.storage.parts import part
from checkpoint.window import tokens
from checkpoint.window.view import message_of

LONGEST_ATTACHMENT = 800  # tokens
_FOR_FILES = 200
_FILES = 6  # the newest that one turn looks up
_FILE_NAME = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,200}\w\.[a-zA-Z]\w{0,5}\b")


@part("recall")
@dataclass
class _Files:
    """A file is read or planned before it is changed, so what was said about it arrives in time."""

    waiting: list[str] = field(default_factory=list)
    told: list[str] = field(default_factory=list)  # in this session
    session: int = 0


def budget_for(share: int) -> int:
    """The tokens of an attachment, where a fresh window starts with `share`."""
    return min(LONGEST_ATTACHMENT, max(260, share // 3))


class Recall(Addon):
    name = "recall"

    def observe(self, step: Step, number: int) -> None:
        planned = [name for todo in step.todos if todo.status != "done" for name in _FILE_NAME.findall(todo.text)]
        if paths := [*planned, *(touch.path for touch in step.files)]:
            files = self.chat.part(_Files)
            files.waiting = list(dict.fromkeys([*files.waiting, *paths]))[-_FILES:]

    def annotate(self, turn: Outgoing) -> Note | None:
        project, chat = self.project, self.chat
        request = turn.request if turn.request and not turn.request.dress.attachment else None
        words = message_of(request).words if request else ""
        paths = self._new_files(words) if turn.last_word("") else []
        if not project.settings().recall or not (request or paths):
            return None
        if chat.undone:
            project.store(chat)  # the archive has to know of an edit before it is searched
        attached = (entry.dress.attachment for entry in turn.view.entries if entry.dress.attachment)
        shown = "\n".join([chat.session.brief, *attached])
        whole = turn.view.whole | ({request.number} if request else set())
        attachment = Attachment(project.archive, project.documents, chat.id, whole, shown)
        found = attachment.to_message(words, min(budget_for(turn.share), turn.room)) if request else ""
        on_files = attachment.to_files(paths, min(_FOR_FILES, turn.room - tokens.count(found))) if paths else ""
        text = with_corrections(project.documents, "\n".join(filter(None, (on_files, found))))
        return Note(request or turn.unsent[-1], text) if text else None

    def _new_files(self, words: str) -> list[str]:
        """Those that the steps or the person's words name, and that this session hasn't looked up."""
        files = self.chat.part(_Files)
        if files.session != self.chat.session.number:
            files.session, files.told = self.chat.session.number, []
        named = dict.fromkeys([*files.waiting, *_FILE_NAME.findall(words[:1000])])
        new = [path for path in named if path not in files.told][-_FILES:]
        files.waiting, files.told = [], [*files.told, *new][-64:]
        return [path.removeprefix(str(self.project.folder)) for path in new]

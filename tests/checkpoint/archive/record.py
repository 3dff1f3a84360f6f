"""A project's archive and documents, with a short way to put a chat into them."""

from collections.abc import Collection
from pathlib import Path

from aams.records import Decision, Draft, Source, Touch, Voice
from checkpoint.addons.addon import Outgoing
from checkpoint.addons.recall import AutoRecall
from checkpoint.archive import Said
from checkpoint.brief.build import Brief, BriefInputs, build_brief
from checkpoint.brief.in_force import unasked
from checkpoint.brief.receipt import check_receipt
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import Slot
from checkpoint.conversation.message import parse
from checkpoint.conversation.request import Reader
from checkpoint.conversation.step import Outcome, Step
from checkpoint.entries import life
from checkpoint.entries.recall import recall
from checkpoint.project import Project
from checkpoint.search.evidence import find_passage
from checkpoint.settings import Settings
from checkpoint.storage.tables import ChatState
from checkpoint.window.life import SessionState
from checkpoint.window.view import View


class Record:
    def __init__(self, folder: Path, quotes: str = "tracked") -> None:
        folder.mkdir(exist_ok=True)
        self.project = project = Project(folder.name, folder, lambda: Settings(quotes=quotes))
        self.tree, self.db, self.archive = project.tree, project.db, project.archive
        self.documents, self.entries = project.documents, project.entries
        self.numbers: dict[str, int] = {}
        self.papers: dict[str, str] = {}

    def say(self, text: str, voice: Voice = Voice.USER, chat: str = "c") -> Source:
        self.numbers[chat] = self.numbers.get(chat, 0) + 1
        source = Source(chat, self.numbers[chat])
        self.archive.add([Said(source, 1, voice, text, "2026-01-01T00:00:00Z")])
        return source

    def workpaper(self, chat: str = "c", title: str = "The task") -> str:
        if chat not in self.papers:
            self.papers[chat] = self.documents.open_workpaper(title, "TASK", chat).name
        return self.papers[chat]

    def decide(
        self, words: str, text: str = "", chat: str = "c", why: str = "", replaces: str = "", **more
    ) -> Decision:
        """The person says `words`, and a model records them as the decision `text`."""
        self.say(words, chat=chat)
        passage = find_passage(self.archive, chat, words, text or words)
        assert passage
        key = self.documents.decide(self.workpaper(chat), Draft(text or words, why, passage, **more)).id
        if replaces:
            life.supersede(self.entries, self.entries.named(replaces), self.entries.named(key))
        return self.documents.decision(key)

    def undo(self, source: Source) -> None:
        self.archive.set_undone([source], True)
        life.set_undone(self.entries, self.entries.resting_on(source), True)

    def brief(self, budget: int = 2000, chat: str = "c", session: int = 2, in_view=(), added=(), **more) -> Brief:
        situation = BriefInputs(chat, session, self.papers.get(chat), in_view, budget, True, **more)
        return build_brief(self.entries, situation, added)

    def receipt(self, brief: Brief, view: str, chat: str = "c") -> dict:
        return check_receipt(brief, unasked(self.entries, self.papers.get(chat), [chat]), view)

    def attach(self, words: str, chat: str = "c", in_view: Collection[int] = (), shown="", budget: int = 600) -> str:
        """What goes beside `words` in a later session, whose brief is `shown`. They may be archived already."""
        last = self.numbers.get(chat, 0)
        is_archived = [said.text for said in self.archive.read(Source(chat, last))] == [words]
        number = last if is_archived else last + 1
        entries = [_entry(one, "user", "") for one in in_view if one < number] + [_entry(number, "user", words)]
        return _annotated(self._addon(chat, shown), entries, budget)

    def attach_to_file(self, path: str, chat: str = "c") -> str:
        addon = self._addon(chat, "")
        addon.observe(Step({}, files=(Touch(path, "read"),), outcome=Outcome("its text")), 1)
        return _annotated(addon, [_entry(self.numbers.get(chat, 0) + 1, "tool", "its text")], 400)

    def recall(self, query: str, budget: int = 800, chat: str | None = "c") -> str:
        return recall(self.entries, chat, query, budget)

    def _addon(self, chat: str, brief: str) -> AutoRecall:
        state = ChatState(id=chat, named=True, workpaper=self.papers.get(chat))
        return AutoRecall(self.project, Chat(state, SessionState(chat, 2, brief=brief)))


def _entry(number: int, role: str, text: str) -> Slot:
    return Slot(number, 0, 0, message=parse({"role": role, "content": text}, Reader(), 0))


def _annotated(addon: AutoRecall, entries: list[Slot], room: int) -> str:
    note = addon.annotate(Outgoing(View([], entries, [], [], {}), entries[-1:], room, room))
    return note.text if note else ""

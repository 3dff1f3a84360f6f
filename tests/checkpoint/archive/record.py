"""A project's archive and documents, with a short way to put a chat into them."""

from collections.abc import Collection
from pathlib import Path

from checkpoint.search.attachment import Attachment
from checkpoint.search.recall import recall

from aams.documents import Documents
from aams.records import Decision, Draft, Source, Voice
from aams.tree import Tree
from checkpoint.archive import Archive, Said
from checkpoint.brief import Brief, Situation, build_brief
from checkpoint.search.evidence import find_passage
from checkpoint.storage.database import Database


class Record:
    def __init__(self, folder: Path, quotes: str = "tracked", on_disk: bool = False) -> None:
        self.tree = Tree(folder)
        self.tree.set_up()
        self.db = Database(self.tree.logs / "baton.db" if on_disk else None)
        self.archive = Archive(self.db, self.tree)
        self.documents = Documents(self.tree, lambda: quotes)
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

    def decide(self, words: str, text: str = "", chat: str = "c", why: str = "", **more) -> Decision:
        """The person says `words`, and a model records them as the decision `text`."""
        self.say(words, chat=chat)
        passage = find_passage(self.archive, chat, words, text or words)
        assert passage
        return self.documents.decide(self.workpaper(chat), Draft(text or words, why, passage, **more))

    def brief(self, budget: int = 2000, chat: str = "c", session: int = 2, in_view=(), foreign=False, **more) -> Brief:
        situation = Situation(chat, session, self.papers.get(chat), in_view, budget, True, foreign, **more)
        return build_brief(self.archive, self.documents, situation)

    def attach(self, words: str, chat: str = "c", in_view: Collection[int] = (), shown="", budget: int = 400) -> str:
        return Attachment(self.archive, self.documents, chat, in_view, shown).to_message(words, budget)

    def recall(self, query: str, budget: int = 800, chat: str | None = "c") -> str:
        return recall(self.archive, self.documents, chat, query, budget)

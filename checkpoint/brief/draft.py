"""A brief while it is being filled: what it holds so far, and the room that is left."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from aams.documents import Documents
from aams.records import Status
from checkpoint.archive import Archive, Hit
from checkpoint.brief.records import Situation
from checkpoint.brief.words import Words
from checkpoint.search.ledger import ledger_of
from checkpoint.search.selection import Selection
from checkpoint.search.wording import Entry, Wording
from checkpoint.window import tokens

_FRAME = 105  # tokens for the headings and the line on what was left out
_MISSES = 12  # entries that didn't fit, after which a list is given up
_TASKS = 5
_SUBAGENT = 600  # tokens at most, as each of a chat's subagents pays for its own
_NEW_CHAT = 1500  # and each new chat, whatever it is about


class Shares(NamedTuple):
    """The most of the budget that a section may take, by whom the brief is for. With 0 it is left out."""

    continuing: float
    new: float = 0
    subagent: float = 0


class Section(NamedTuple):
    priority: int  # the lowest gets its room first
    shares: Shares
    render: Callable[["Draft", float], None]  # adds to the draft, within that share


def has_left_view(archive: Archive, at: Situation) -> bool:
    """In a first session, something is gone only if the chat came to Baton with a long history."""
    start = min(at.in_view, default=0)
    return start > 1 and any(said.source.number < start for said in archive.transcript(at.chat, limit=1))


class Draft:
    def __init__(self, archive: Archive, documents: Documents, at: Situation) -> None:
        self.archive, self.documents, self.at = archive, documents, at
        self.ledger = ledger_of(documents)
        self.paper = documents.workpaper(at.workpaper) if at.workpaper else None
        self.unstored = [said for said in at.unstored if said.source.number not in at.in_view]
        self.continuing = at.session > 1 or has_left_view(archive, at)
        self.busy = at.under_way or (self.continuing and self.paper is not None)  # it has a task of its own
        self.role = "continuing" if self.continuing else "subagent" if at.parent else "new"
        most = {"continuing": at.budget, "subagent": _SUBAGENT, "new": max(_NEW_CHAT, at.budget // 2)}
        self.budget = min(at.budget, most[self.role])
        self.room = max(1, self.budget - _FRAME)
        others = [paper for paper in documents.workpapers("open") if paper.name != at.workpaper]
        self.tasks = [] if at.parent else others[:_TASKS]
        names = {chat: f"task {number}" for number, paper in enumerate(self.tasks, 1) for chat in paper.chats}
        reasons = (self.ledger.count(Status.IN_FORCE) + self.ledger.count(Status.OPEN)) * 120 <= self.budget
        wording = Wording(self.ledger, at.chat, chat_names=names, reasons=reasons)
        self.said = Selection(archive, wording, at_hand=at.in_view)
        self.lists: dict[str, list[str]] = defaultdict(list)
        self._listed = 20 * at.foreign  # tokens outside the selection

    @cached_property
    def own_words(self) -> Words:
        return Words.of(self.archive, self.at.chat, self.at.in_view)

    def limit(self, share: float) -> int:
        """How far the selection may grow for a section that gets `share` of the budget."""
        return min(self.room - self._listed, self.said.used + int(self.room * share))

    def say(
        self, offers: Iterable[Sequence[Entry]], share: float, insist: bool = False, in_a_row: bool = False
    ) -> None:
        """Add passages and decisions. They are shown together, in the order in which they were said."""
        limit, misses = self.limit(share), 0
        for entries in offers:
            if not self.said.add(entries, limit, insist=insist):
                misses += 1
                if in_a_row or misses >= _MISSES:
                    return

    def tokens(self, share: float) -> int:
        """What a list that gets `share` of the budget can still take."""
        return self.limit(share) - self.said.used - 6

    def fits(self, items: Iterable[str], share: float) -> bool:
        return sum(tokens.count(item) + 2 for item in items) <= self.tokens(share)

    def add(self, name: str, items: Iterable[str], share: float, in_a_row: bool = False) -> int:
        """Add the lines that fit, and return their tokens. A `name` that the template doesn't place is a heading."""
        before, room = self._listed, self.tokens(share)
        for item in items:
            cost = tokens.count(item) + 2
            if cost <= room:
                self._listed += cost + (0 if self.lists[name] else 4 + tokens.count(name))
                self.lists[name].append(item)
                room -= cost
            elif in_a_row or room < 10:
                break
        return self._listed - before

    def shrink(self) -> bool:
        """Take back what matters least."""
        if self.said.take_back():
            return True
        items = next(filter(None, reversed(self.lists.values())), None)
        return bool(items and items.pop() is not None)

    def gone(self, hits: Iterable[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.source and hit.source.number not in self.at.in_view]

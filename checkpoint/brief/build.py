"""Building a brief from the records. No brief is made from another, so the 50th is as good as the first."""

from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from typing import Any

from aams.documents import Documents
from aams.records import Decision, Status, Voice, Workpaper
from checkpoint.archive import Archive, Hit
from checkpoint.archive.store import QUOTED
from checkpoint.brief.records import Brief, Situation
from checkpoint.brief.reuse import shared_by_new_chats
from checkpoint.brief.words import Words, ends, unstored, whole
from checkpoint.prompts import render
from checkpoint.search.excerpts import Excerpt, excerpts, flat
from checkpoint.search.ledger import ledger_of
from checkpoint.search.quoted import adopt
from checkpoint.search.selection import Selection
from checkpoint.search.wording import Entry, Wording, clipped
from checkpoint.window import tokens

_FRAME = 105  # tokens for the headings and the line on what was left out
_MISSES = 12  # entries that didn't fit, after which a list is given up
_TASKS = 5
_SUBAGENT = 600  # tokens at most, as each of a chat's subagents pays for its own
_NEW_CHAT = 1500  # and each new chat, whatever it is about


def build_brief(archive: Archive, documents: Documents, situation: Situation) -> Brief:
    """What a fresh session is told, in at most `situation.budget` tokens. Empty if there is nothing to tell."""
    held_back = any(said.source.number not in situation.in_view for said in situation.unstored)
    has_past = situation.session > 1 or held_back or _has_left_view(archive, situation)
    if documents.is_empty() and not (has_past or situation.memory or situation.foreign):
        return Brief("", 0, {})

    def build() -> tuple[Brief, list[Excerpt]]:
        adopt(archive, documents)
        with archive.snapshot():
            draft = _Draft(archive, documents, situation).fill()
            return draft.finish(), draft.said.sentences

    if has_past or situation.workpaper or situation.parent or situation.files:
        return build()[0]
    return shared_by_new_chats(archive, documents, situation, build)


def _has_left_view(archive: Archive, situation: Situation) -> bool:
    """In a first session, something is gone only if the chat came to Baton with a long history."""
    start = min(situation.in_view, default=0)
    return start > 1 and any(said.source.number < start for said in archive.transcript(situation.chat, limit=1))


class _Draft:
    """Each part first gets a share of the budget, in the order of what is worst to lose. Then the rest is given out."""

    def __init__(self, archive: Archive, documents: Documents, situation: Situation) -> None:
        self.archive, self.documents, self.at = archive, documents, situation
        self.ledger = ledger_of(documents)
        self.paper = documents.workpaper(situation.workpaper) if situation.workpaper else None
        self.unstored = [said for said in situation.unstored if said.source.number not in situation.in_view]
        self.continuing = situation.session > 1 or _has_left_view(archive, situation)
        self.role = "continuing" if self.continuing else "subagent" if situation.parent else "new"
        self.budget = min(
            situation.budget,
            {"subagent": _SUBAGENT, "new": max(_NEW_CHAT, situation.budget // 2)}.get(self.role, situation.budget),
        )
        others = [paper for paper in documents.workpapers("open") if paper.name != situation.workpaper]
        self.tasks = [] if situation.parent else others[:_TASKS]
        names = {chat: f"task {at}" for at, paper in enumerate(self.tasks, 1) for chat in paper.chats}
        reasons = (self.ledger.count(Status.IN_FORCE) + self.ledger.count(Status.OPEN)) * 120 <= self.budget
        wording = Wording(self.ledger, situation.chat, chat_names=names, reasons=reasons)
        self.said = Selection(archive, wording, at_hand=situation.in_view)
        self.lists: dict[str, list[str]] = {
            name: [] for name in ("whitepapers", "tasks", "notes", "files", "memory", "resume", "workpaper")
        }
        self.listed = 20 * situation.foreign  # tokens outside the selection

    def fill(self) -> "_Draft":
        at, paper = self.at, self.paper
        own = Words.of(self.archive, at.chat, at.in_view)
        mine = self.ledger.standing_in(at.workpaper, (at.chat, at.parent))

        if paper:
            self._list("workpaper", [flat(paper.name)], 0.15 if at.foreign else 0.06)
            if self.role != "subagent" and paper.resume:
                self._list("resume", [clipped(paper.resume, max(30, int(self._room() * 0.2)))], 0.3)
        self._say(unstored([said for said in self.unstored if said.voice is Voice.USER]), 0.6, in_a_row=True)
        if at.parent:
            self._say((whole(self.archive, hit) or ends(self.archive, hit) for hit in self._orders()), 0.4, insist=True)
        self._first(own.first, 0.35)
        self._say(([one] for one in mine), 0.4, insist=True)
        self._list("memory", at.memory.splitlines(), 0.25, in_a_row=True)
        self._say(([one] for one in self._others_than(mine)), 0.15 if self.continuing else 0.4, insist=True)
        self._tasks()
        if self.role != "subagent":
            touches = {touch.path: touch for touch in (*(paper.files if paper else ()), *at.files)}
            trail = sorted(touches.values(), key=lambda touch: touch.action != "read")[::-1]
            trail = trail[: min(24, sum(touch.action != "read" for touch in trail) + 5)]
            self._list("files", [f"{clipped(touch.path, 40)} ({touch.action})" for touch in trail], 0.1)
            self._list("notes", [clipped(note.text, 100) for note in reversed(paper.notes)] if paper else [], 0.1)
            self._say(self._latest(), 0.12, in_a_row=True)
        self._say((excerpts(hit) for hit in own.short), 0.45)
        self._say(([one] for one in mine), 1, insist=True)
        self._say((excerpts(hit) for hit in own.short), 1)
        self._say(([one] for one in self._others_than(mine)), 1, insist=True)
        self._say((ends(self.archive, hit) for hit in own.longer), 1)
        self._say((ends(self.archive, hit) for hit in own.pastes), 0.2)
        self._say((whole(self.archive, hit) for hit in own.longer), 0.3)
        if paper and self.role != "subagent":
            self._others_words(paper, 1)
        self._say((ends(self.archive, hit) for hit in own.routine[:3]), 0.1)
        return self

    def finish(self) -> Brief:
        total = self.ledger.count(Status.IN_FORCE)
        # A long list is only for the receipt, and a first session has none.
        listed = self.at.session > 1 or (total - len(self.said.decisions)) * 150 <= self.budget
        in_force = [one.id for one in self.ledger.newest(Status.IN_FORCE)][::-1] if listed else []
        spoken = self.archive.count(self.at.chat, Voice.USER) + sum(s.voice is Voice.USER for s in self.unstored)
        recent = self.archive.openings(self.at.chat, Voice.USER, len(self.at.in_view))
        spoken -= len(recent) - len(self._gone(recent))
        while True:
            carried = {one.id for one in self.said.decisions if one.status is Status.IN_FORCE}
            left_out = list(filterfalse(carried.__contains__, in_force))
            shown = self._whole_messages()
            notice = render(
                "brief_left_out",
                decisions=total - len(carried),
                ids=left_out if len(left_out) * 150 <= self.budget else [],
                messages=max(0, spoken - shown) if self.continuing else 0,
                continuing=self.continuing,
                can_recall=self.at.can_recall,
            )
            text = self._render(notice)
            size = tokens.count(text)
            if size <= self.at.budget or not self._shrink():
                break
        if size > self.at.budget:
            text, size = "", 0
        receipt: dict[str, Any] = {
            "carried": list(filter(carried.__contains__, in_force)),
            "left_out": left_out,
            "words": shown,
            "recall_only": max(0, spoken - shown),
            "files": len(self.lists["files"]),
            "notice": notice,
        }
        return Brief(text, size, receipt)

    def _render(self, notice: str) -> str:
        said, lists = self.said.lines(), self.lists
        if not (said or notice or self.at.foreign or any(lists.values())):
            return ""
        return render(
            "brief",
            role=self.role,
            started=self.at.foreign,
            said=said,
            left_out=notice,
            notes=lists["notes"][::-1],
            **{name: lists[name] for name in ("whitepapers", "tasks", "files")},
            **{name: "\n".join(lists[name]) for name in ("workpaper", "memory", "resume")},
        )

    def _shrink(self) -> bool:
        if self.said.take_back():
            return True
        items = next(filter(None, self.lists.values()), None)
        return bool(items and items.pop() is not None)

    def _first(self, openings: list[Hit], share: float) -> None:
        """A chat's first messages set its task. The short ones go first, so that one paste can't take the share."""
        limit = self._limit(share)
        for hit in sorted(openings, key=lambda hit: hit.partial):
            fair = min(limit, self.said.used + self._room() // 6)
            if not ((parts := whole(self.archive, hit)) and self.said.add(parts, fair, insist=True)):
                self.said.add(ends(self.archive, hit), limit, insist=True)

    def _tasks(self) -> None:
        """A chat that has its own task only needs to know that there are others."""
        busy = self.continuing and self.paper is not None
        lines = []
        for number, paper in enumerate(self.tasks, 1):
            line = f"task {number}: {clipped(paper.title, 25)}"
            if not busy:
                line += f" ({flat(paper.path.name)})" if self.budget >= 800 else ""
                step = clipped(paper.resume, self._room() // (3 * number + 1))
                changed = [clipped(touch.path, 30) for touch in paper.files if touch.action != "read"][-4:]
                line += f". Files: {', '.join(changed)}" if changed and self.budget >= 800 else ""
                line += f". Its next step: {step}" if step else ""
            lines.append(line)
        self._list("tasks", lines, 0.05 if busy else 0.25 if self.continuing else 0.45)
        if self.at.foreign and not self.at.parent:
            titles = [f"{paper.id} {clipped(paper.title, 20)}" for paper in self.documents.whitepapers()[:60]]
            self._list("whitepapers", titles, 0.05 if self.continuing else 0.2)
        if not busy:
            for number, paper in enumerate(self.tasks, 1):
                self._others_words(paper, (0.15 if self.continuing else 0.5) / number)
                self._say(([one] for one in self.ledger.newest(Status.OPEN) if one.workpaper == paper.name), 0.08)

    def _others_words(self, paper: Workpaper, share: float) -> None:
        """What the person said on a task in other chats. In a clone, that is what the workpaper quotes."""
        chats = [*paper.chats, *(words.source.chat for words in paper.words if words.source)]
        limit = self._limit(share)
        for chat in reversed(list(dict.fromkeys(chats))[-3:]):
            for name in (chat + QUOTED,) if chat == self.at.chat else (chat, chat + QUOTED):
                words = Words.of(self.archive, name)
                self._first(words.first, (limit - self.said.used) / self._room() * 0.6)
                hits = (*words.short, *words.longer, *words.pastes)
                self._say((ends(self.archive, hit) for hit in hits), (limit - self.said.used) / self._room())

    def _orders(self) -> list[Hit]:
        """What a subagent was told by its parent."""
        first = self.archive.openings(self.at.chat, Voice.AGENT, 1, after=-1)
        return self._gone([*first, *self.archive.openings(self.at.chat, Voice.AGENT, 3)])

    def _latest(self) -> Iterable[list[Excerpt]]:
        """The assistant's last replies before the view, the newest first."""
        yield from unstored([said for said in self.unstored if said.voice is Voice.ASSISTANT][-2:])
        replies = self.archive.openings(self.at.chat, Voice.ASSISTANT, 2 * len(self.at.in_view) + 4)
        distinct = {hit.text: hit for hit in reversed(self._gone(replies)[:3])}
        for hit in sorted(distinct.values(), key=lambda hit: -hit.order):
            yield ends(self.archive, hit)

    def _say(
        self, offers: Iterable[Sequence[Entry]], share: float, insist: bool = False, in_a_row: bool = False
    ) -> None:
        limit = self._limit(share)
        misses = 0
        for entries in offers:
            if not self.said.add(entries, limit, insist=insist):
                misses += 1
                if in_a_row or misses >= _MISSES:
                    return

    def _list(self, name: str, items: Iterable[str], share: float, in_a_row: bool = False) -> None:
        room = self._limit(share) - self.said.used - 6
        for item in items:
            cost = tokens.count(item) + 2
            if cost <= room:
                self.listed += cost + 6 * (not self.lists[name])
                self.lists[name].append(item)
                room -= cost
            elif in_a_row or room < 10:
                return

    def _room(self) -> int:
        return max(1, self.budget - _FRAME)

    def _limit(self, share: float) -> int:
        """How far the selection may grow for a part that gets `share` of the budget."""
        return min(self._room() - self.listed, self.said.used + int(self._room() * share))

    def _others_than(self, mine: list[Decision]) -> Iterable[Decision]:
        """The project's other decisions in force: the lasting ones first, and of each kind the newest."""
        passing = (one for one in self.ledger.newest(Status.IN_FORCE) if not one.lasting)
        taken = {one.id for one in mine}
        return (one for one in chain(self.ledger.newest(Status.IN_FORCE, lasting=True), passing) if one.id not in taken)

    def _gone(self, hits: Iterable[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.source and hit.source.number not in self.at.in_view]

    def _whole_messages(self) -> int:
        """How many of the person's messages from before the view are shown in full."""
        missing: dict[int, int] = {}
        for part in self.said.sentences:
            source = part.hit.source
            if part.hit.voice is Voice.USER and source and source.chat == self.at.chat and self._gone([part.hit]):
                missing[part.hit.order] = missing.get(part.hit.order, part.hit.length) - (part.end - part.start)
        return sum(characters <= 2 for characters in missing.values())

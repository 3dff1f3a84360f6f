"""Small models don't think of searching. So what a message names of its task's past is attached, marked off."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from aams.records import Source, Voice
from aams.text.plain import one_line
from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.archive import Category, Hit
from checkpoint.archive.records import CHATS
from checkpoint.brief.build import task_chats
from checkpoint.brief.in_force import unasked
from checkpoint.brief.sections import first_that_fit
from checkpoint.conversation.step import Step
from checkpoint.entries.recall import as_lines, marker_in
from checkpoint.entries.record import Entry
from checkpoint.entries.wording import line
from checkpoint.prompts import render
from checkpoint.search.find import Query, with_neighbours
from checkpoint.storage.parts import part
from checkpoint.window import tokens
from checkpoint.window.view import message_of

LONGEST = 600  # tokens beside a message
_FOR_FILES = 200
_FILES = 6  # the newest that one turn looks up
_HITS = 24
_LISTED = re.compile(r" \[(?:[a-z ]+ )?([^\s\];]+)[];]")  # how an entry's line ends
_PATH = re.compile(r"[\w./\\-]*[\w/]")


@part("recall")
@dataclass
class _Files:
    waiting: list[str] = field(default_factory=list)  # those that the latest steps touched


class AutoRecall(Addon):
    name = "recall"

    def observe(self, step: Step, number: int) -> None:
        if step.files and step.outcome:
            files = self.chat.part(_Files)
            files.waiting = list(dict.fromkeys([*files.waiting, *(touch.path for touch in step.files)]))[-_FILES:]

    def annotate(self, turn: Outgoing) -> Note | None:
        files = self.chat.part(_Files)
        paths, files.waiting = files.waiting, []
        if not self.project.settings().recall:
            return None
        request = turn.request
        # A message that had to be cut has no room beside it.
        if (
            request
            and message_of(request).role == "user"
            and not (request.adjustments.attachment or request.adjustments.cut)
        ):
            text = self._from_the_past(turn, message_of(request).words)
            return Note(request, text) if text else None
        about = [entry for entry in reversed(self._unseen_entries(turn)) if _names(entry, paths)] if paths else []
        lines = first_that_fit((line(self.project.entries, entry) for entry in about), _FOR_FILES)[::-1]
        return turn.last_word(render("recall_attachment", file=True, lines=lines)) if lines else None

    def _from_the_past(self, turn: Outgoing, words: str) -> str:
        project, chat = self.project, self.chat
        chats, whole = self._chats(), turn.view.whole
        unseen = {entry.id for entry in self._unseen_entries(turn)}
        if len(chats) == 1 and chat.session.number == 1 and len(whole) == len(chat.live) and not unseen:
            return ""  # nothing has left the window
        if chat.undone or chat.seen.rewritten:
            project.store(chat)  # the archive has to know of an edit before it is searched
        if unseen:
            project.entries.index()
        query = Query(project.archive, words)
        asked, added = turn.request.number if turn.request else 0, one_line(self._added(turn))

        def is_later(hit: Hit) -> bool:
            """A message names only what came before it. One that a handoff carries has its own work behind it."""
            return hit.source is not None and hit.source.chat == chat.id and hit.source.number >= asked

        def is_unwanted(hit: Hit) -> bool:
            if hit.source is None:
                return hit.path not in unseen
            # Tool output has most words somewhere, so a message has to cite it.
            is_chance = hit.voice is Voice.TOOL and not query.cites(hit.text)
            return is_later(hit) or hit.voice is Voice.CLIENT or is_chance

        def is_in_view(hit: Hit) -> bool:
            is_shown = hit.source is not None and hit.source.chat == chat.id and hit.source.number in whole
            return is_shown or one_line(hit.text) in added

        matches = query.matches((*CHATS, Category.ENTRIES) if unseen else CHATS, _HITS, chats, but=is_unwanted)
        gone = [match for match in matches if not is_in_view(match.hit)]
        if not gone or not _is_named(query, gone[0].hit, [hit for hit, _ in matches if is_in_view(hit)]):
            return ""
        around = with_neighbours(project.archive, [gone[0], *(match for match in matches if match is not gone[0])])
        hits = [hit for hit in around if not (is_in_view(hit) or is_later(hit))]
        room = (
            min(LONGEST, turn.room) - tokens.count(render("recall_attachment", file=False, lines=[marker_in(hits)])) - 4
        )
        lines = as_lines(project.entries, hits, chat.id, room, line)
        return render("recall_attachment", file=False, lines=lines) if lines else ""

    def _chats(self) -> list[str]:
        return task_chats(self.project.documents.workpaper(self.chat.state.workpaper or ""), self.chat.id)

    def _added(self, turn: Outgoing) -> str:
        return "\n".join([self.chat.session.brief, *(entry.adjustments.attachment for entry in turn.view.entries)])

    def _unseen_entries(self, turn: Outgoing) -> list[Entry]:
        """Those in force that the prompt lacks: the brief had no room for them, or they are newer."""
        wanted = unasked(self.project.entries, self.chat.state.workpaper, self._chats())
        in_view = {Source(self.chat.id, number) for number in turn.view.whole} if wanted else set()
        listed = set(_LISTED.findall(self._added(turn))) if wanted else set()
        return [entry for entry in wanted if entry.id not in listed and entry.passage.source not in in_view]


def _is_named(query: Query, best: Hit, in_view: Collection[Hit]) -> bool:
    """Whether the message names `best`, or only shares words with it that are about the work at hand.

    It does if more leads there that the window has lost than that it still has. Otherwise no passage in view may
    share as much with it. A piece of a long text shares many words by chance, so it must have most of the message.
    """
    held, at_hand = query.held_by(best.text), [query.held_by(hit.text) for hit in in_view]
    lost = held.difference(*at_hand)
    if query.weight(lost) > query.weight(held - lost):
        return True
    if best.voice is Voice.USER and not best.partial:
        return not any(held <= shown for shown in at_hand)
    shares_more = all(query.weight(held) > query.weight(shown) for shown in at_hand)
    has_most = query.weight(held) > query.weight(query.weights.keys() - held)
    return shares_more and (has_most or not best.partial)


def _names(entry: Entry, paths: Collection[str]) -> bool:
    """Whether an entry has one of the files by its name or path, or a folder that one lies in, written with a slash."""
    for written in _PATH.findall(entry.words):
        parts = PurePosixPath(written.replace("\\", "/")).parts
        named = "/" + "/".join(parts).lstrip("/")
        for path in paths:
            path = "/" + path.replace("\\", "/")
            if (path.endswith(named) and ("." in written or "/" in written)) or (
                "/" in written and f"{named}/" in path
            ):
                return True
    return False

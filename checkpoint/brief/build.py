"""Building a brief from the records. No brief is made from another, so the 50th is as good as the first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from aams.records import Source, Voice, Workpaper
from checkpoint.archive import Said
from checkpoint.brief.in_force import InForce, guidelines
from checkpoint.brief.messages import Messages, said_on_task
from checkpoint.brief.notes import handover_lines, notes_of
from checkpoint.brief.sections import Rank, Section, fill
from checkpoint.brief.unfinished import background, latest_unfinished
from checkpoint.entries.book import Entries
from checkpoint.prompts import render
from checkpoint.window import tokens

_OPENING = 20  # messages; a chat that comes to Baton with more has a task of its own
_SUBAGENT = 600  # tokens at most, as each of a chat's subagents pays for its own
_NEW_CHAT = 1500  # and each new chat, whatever it is about
_NAMED = 10  # left-out entries that are listed by their IDs
_FRAME = 150  # tokens for the opening and closing lines


@dataclass(frozen=True)
class BriefInputs:
    chat: str
    session: int
    workpaper: str | None
    in_view: Collection[int]  # the chat's messages that follow the brief, whole
    budget: int
    can_recall: bool  # the model is offered baton_recall
    request: str = ""  # the person's newest words
    memory_budget: int = _NEW_CHAT
    unstored: Sequence[Said] = ()  # what the archive failed to take
    parent: str | None = None
    notes: Sequence[str] = ()  # a subagent's own


@dataclass(frozen=True)
class Brief:
    text: str = ""
    tokens: int = 0
    receipt: dict[str, Any] = field(default_factory=dict)  # what it claims to leave out; `check_receipt` looks
    offered: str = ""  # the unfinished task that it shows


def task_chats(paper: Workpaper | None, chat: str) -> list[str]:
    return list(dict.fromkeys([*(paper.chats if paper else ()), chat]))


def build_brief(entries: Entries, at: BriefInputs, added: Sequence[Section] = ()) -> Brief:
    """What a fresh session is told, in at most `at.budget` tokens. Empty if there is nothing to tell.

    `added` is the working state, which a chat needs only once some of its task has left the window.
    """
    paper = entries.documents.workpaper(at.workpaper) if at.workpaper else None
    chats, voice = task_chats(paper, at.chat), Voice.AGENT if at.parent else Voice.USER
    said = said_on_task(entries, paper, [at.chat] if at.parent else chats, voice)
    said += [one for one in at.unstored if one.voice is voice]
    in_view = {Source(at.chat, number) for number in at.in_view}
    continuing = at.session > 1 or any(one.source not in in_view for one in said)
    in_force = InForce(entries, at.workpaper, chats, at.request, at.memory_budget)
    # A message that is one decision stands among the entries.
    passages = {
        entry.passage.source: entry.passage.text for entry in in_force.wanted if entry.task and not entry.edited
    }
    recorded = {one.source for one in said[1:] if passages.get(one.source, "").split() == one.text.split()}
    messages = Messages(entries, at.chat, said, in_view | recorded)
    speaker = "parent agent" if at.parent else "user"
    sections = [
        Section("Recorded, and in force; a later line overrides an earlier one", Rank.NEEDED, in_force.lines),
        Section("The project's guidelines", Rank.RECORD, lambda room: guidelines(entries, min(room, at.memory_budget))),
    ]
    if continuing:
        own_notes = Section("The assistant's notes", Rank.NEEDED, partial(handover_lines, at.notes))
        sections = [
            *(notes_of(paper) if paper and not at.parent else [own_notes]),
            Section(f"The {speaker}'s first message", Rank.REQUEST, messages.request),
            *sections,
            Section(f"The {speaker}'s later messages, oldest first", Rank.RECORD, messages.others),
            *added,
        ]
    budget = at.budget if continuing else min(at.budget, _SUBAGENT if at.parent else max(_NEW_CHAT, at.budget // 2))
    is_new = not (continuing or at.parent or paper) and len(at.in_view) <= _OPENING
    offered = latest_unfinished(entries.documents) if is_new else None
    values = {
        "role": "continuing" if continuing else "subagent" if at.parent else "new",
        "started": entries.documents.tree.foreign,
        "workpaper": paper.name if paper else "",
        "offered": offered.name if offered else "",
        "background": background(entries, offered, budget // 2) if offered else [],
        "can_recall": at.can_recall,
    }
    room = budget - _FRAME
    while room > 0:
        shown = fill(sections, room)
        carried = {entry.id for entry in in_force.shown}
        left_out = [entry.id for entry in in_force.wanted if entry.id not in carried]
        if not (shown or left_out or offered or continuing or values["started"]):
            break
        cut = messages.count - messages.whole if continuing else 0
        ids = left_out if len(left_out) <= _NAMED else []
        text = render("brief", sections=shown, entries=len(left_out), ids=ids, messages=cut, **values)
        if (size := tokens.count(text)) <= budget:
            receipt = {"left_out": left_out, "words": messages.whole, "recall_only": cut}
            return Brief(text, size, receipt, offered.name if offered else "")
        room -= size - budget + _FRAME // 10
    return Brief()

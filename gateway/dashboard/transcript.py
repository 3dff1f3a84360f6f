"""What was said in a chat, from the archive."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from aams.records import Source, Voice
from checkpoint.archive import Said
from checkpoint.chat.chat import Seen
from checkpoint.chat.state import load_entries
from checkpoint.project import Project
from gateway.dashboard.chats import about, find_chat
from gateway.dashboard.excerpt import Excerpt, excerpt
from gateway.dashboard.sought import Marks, sought
from gateway.dashboard.visit import PageResponse, Visit
from gateway.errors import refusal

MESSAGES = 40
CHARACTERS = 50_000  # on one page of a single message
_SHOWN_OF_PROSE = 1500
_SHOWN_OF_OUTPUT = 400
_SHOWN_OF_TARGET = 4000
_CALL = re.compile(r'[\w.-]+ \{\s*["}]')  # the archive keeps a tool call as its name and its arguments


@dataclass(frozen=True)
class ShownPart:
    voice: Voice
    call: bool
    excerpt: Excerpt
    found: bool  # it holds what the reader came for


@dataclass(frozen=True)
class ShownMessage:
    number: int
    session: int
    when: str
    undone: bool
    parts: list[ShownPart]


def transcript(visit: Visit) -> PageResponse:
    """`at` names a message to open the page at, else it is the last; and `decision` or `q` what to mark in it."""
    project, state, at = visit.project, find_chat(visit, visit.text("chat")), visit.number("at", 0)
    archive = project.archive
    count = state.details.of(Seen).numbered
    page = visit.page(range(1, count + 1), MESSAGES, default=((at or count) - 1) // MESSAGES + 1)
    messages = []
    for number in page.items:
        source = Source(state.id, number)
        if said := archive.read(source):
            parts = _target(visit, said) if number == at else list(map(_part, said))
            messages.append(ShownMessage(number, said[0].session, said[0].when, archive.is_undone(source), parts))
    errors = (event for event in project.log.read(state.id) if event["event"] == "error")
    failed = {event["message"]: str(event.get("cause")) for event in errors if isinstance(event.get("message"), int)}
    values = about(visit, state) | {"page": page, "messages": messages, "at": at, "failed": failed}
    return PageResponse("transcript", values | {"attached": attached(project, state.id, page.items)})


def message(visit: Visit) -> PageResponse:
    state, number = find_chat(visit, visit.text("chat")), visit.number("n")
    said = visit.project.archive.read(Source(state.id, number))
    if not said:
        raise refusal(404, "unknown_message", f"The archive has no message {number} of this chat.")
    whole, (found, marks) = "\n\n".join(one.text for one in said), _found(visit, said)
    before = whole.find(found.text) if found else 0
    page = visit.page(whole, CHARACTERS, default=(before + marks[0][0]) // CHARACTERS + 1 if marks else 1)
    shift = before - page.offset
    here = [(start + shift, min(end + shift, CHARACTERS)) for start, end in marks if start + shift >= 0]
    shown = excerpt(str(page.items), CHARACTERS, here if here and here[0][0] < CHARACTERS else ())
    values = about(visit, state) | {"number": number, "said": said[0]}
    return PageResponse("message", values | {"page": page, "excerpt": shown})


def _part(said: Said, limit: int = 0, marks: Marks | None = None) -> ShownPart:
    call = said.voice is Voice.ASSISTANT and bool(_CALL.match(said.text))
    usual = _SHOWN_OF_OUTPUT if call or said.voice in (Voice.TOOL, Voice.CLIENT) else _SHOWN_OF_PROSE
    return ShownPart(said.voice, call, excerpt(said.text, limit or usual, marks or ()), bool(marks))


def _target(visit: Visit, said: list[Said]) -> list[ShownPart]:
    found, marks = _found(visit, said)
    return [_part(one, _SHOWN_OF_TARGET, marks if one is found else None) for one in said]


def _found(visit: Visit, said: list[Said]) -> tuple[Said | None, Marks]:
    """A message may have several texts. A search's link names the one that it means by its length, `of`."""
    meant = [one for one in said if len(one.text) == visit.number("of", 0)] or said
    return next(((one, marks) for one in meant if (marks := sought(visit, one.text))), (None, []))


@dataclass(frozen=True)
class Attachment:
    text: str
    session: int | None  # None if it wasn't logged


def attached(project: Project, chat: str, numbers: Collection[int]) -> dict[int, list[Attachment]]:
    """The attachments of these messages. The first release logged none, so only its latest session's are known."""
    found = defaultdict(list)
    for event in project.log.read(chat):
        if event["event"] == "attachment" and isinstance(number := event.get("message"), int) and number in numbers:
            found[number].append(Attachment(str(event.get("text", "")), event.get("session")))
    for entry in load_entries(project.db, chat):
        if entry.adjustments.attachment and entry.number in numbers:
            found.setdefault(entry.number, [Attachment(entry.adjustments.attachment, None)])
    return dict(found)

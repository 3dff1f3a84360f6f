"""What was said in a chat, from the archive."""

import re
from dataclasses import dataclass

from aams.records import Source, Voice
from checkpoint.archive import Said
from checkpoint.chat.chat import Seen
from gateway.dashboard.chats import find_chat
from gateway.dashboard.excerpt import Excerpt, excerpt, matching, quoted
from gateway.dashboard.visit import Screen, Visit
from gateway.errors import refusal

MESSAGES = 40
CHARACTERS = 50_000  # on one page of a single message
_SHOWN_OF_PROSE = 1500
_SHOWN_OF_OUTPUT = 400
_SHOWN_OF_TARGET = 4000
_CALL = re.compile(r'[\w.-]+ \{\s*["}]')  # the archive keeps a tool call as its name and its arguments


@dataclass(frozen=True)
class Part:
    voice: Voice
    call: bool
    excerpt: Excerpt


@dataclass(frozen=True)
class Message:
    number: int
    session: int
    when: str
    undone: bool
    parts: list[Part]


def transcript(visit: Visit) -> Screen:
    """`at` names a message to open the page at, and `decision` or `q` what to mark in it."""
    archive, state, at = visit.project.archive, find_chat(visit, visit.text("chat")), visit.number("at", 0)
    page = visit.page(range(1, state.details.of(Seen).numbered + 1), MESSAGES, default=(at - 1) // MESSAGES + 1)
    messages = []
    for number in page.items:
        source = Source(state.id, number)
        if said := archive.read(source):
            parts = [_part(visit, one, number == at) for one in said]
            messages.append(Message(number, said[0].session, said[0].when, archive.is_undone(source), parts))
    return Screen("transcript", {"chat": state, "page": page, "messages": messages, "at": at})


def message(visit: Visit) -> Screen:
    state, number = find_chat(visit, visit.text("chat")), visit.number("n")
    said = visit.project.archive.read(Source(state.id, number))
    if not said:
        raise refusal(404, "unknown_message", f"The archive has no message {number} of this chat.")
    page = visit.page("\n\n".join(one.text for one in said), CHARACTERS)
    return Screen("message", {"chat": state, "number": number, "said": said[0], "page": page})


def _part(visit: Visit, said: Said, is_target: bool) -> Part:
    call = said.voice is Voice.ASSISTANT and bool(_CALL.match(said.text))
    limit = _SHOWN_OF_OUTPUT if call or said.voice in (Voice.TOOL, Voice.CLIENT) else _SHOWN_OF_PROSE
    return Part(said.voice, call, _target(visit, said) if is_target else excerpt(said.text, limit))


def _target(visit: Visit, said: Said) -> Excerpt:
    decision = visit.project.documents.decision(visit.text("decision")) if visit.text("decision") else None
    if decision:
        marks = quoted(said.text, decision.passage.text)
    else:
        marks = matching(said.text, visit.text("q")) if visit.text("q") else []
    return excerpt(said.text, _SHOWN_OF_TARGET, marks)

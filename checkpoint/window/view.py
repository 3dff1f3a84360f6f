"""The view: the prompt that goes upstream. Pure, so within a session each view extends the one before."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from checkpoint.conversation.entry import UNADJUSTED, Piece, Slot
from checkpoint.conversation.message import Message, appended, prepended, with_text
from checkpoint.conversation.notices import summarised_chat, without_summary
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.prompts import render
from checkpoint.window import tokens
from checkpoint.window.frame import Frame
from checkpoint.window.hidden import with_exchanges, with_own_fields
from checkpoint.window.life import SessionState
from checkpoint.window.meter import fixed_tokens, measured
from checkpoint.window.policy import Shape
from checkpoint.window.shortening import shortened
from checkpoint.window.strict import BRIDGE, in_strict_order, is_text, one_system_message, with_resendable_calls

_ROUGH_FROM = 100_000  # characters


@dataclass(frozen=True)
class View:
    head: list[Json]  # the one system message, and the rest of the client's preamble
    entries: list[Slot]
    pieces: list[Piece]
    tools: list[Json]
    parts: dict[str, int]  # estimated tokens of: system, tools, brief, history

    @property
    def tokens(self) -> int:
        return sum(self.parts.values())

    @property
    def whole(self) -> set[int]:
        """The numbers of the messages that the model sees uncut."""
        return {entry.number for entry in self.entries if entry.adjustments.cut is None}

    @property
    def shown(self) -> dict[int, bool]:
        """The numbers of all its messages, and whether each is uncut."""
        return {entry.number: entry.adjustments.cut is None for entry in self.entries}

    def messages(self, length: int | None = None, trailer: Sequence[Json] = ()) -> list[Json]:
        """The prompt, or its prefix with the first `length` entries."""
        history: list[Json] = []
        for entry, piece in zip(self.entries[:length], self.pieces, strict=False):
            if piece.messages:
                _extend(history, piece.messages, is_clients=not message_of(entry).words)
        for message in trailer:
            _extend(history, [message], is_clients=True)
        return self.head + in_strict_order(history)

    def shapes(self) -> list[Shape]:
        return [shape_of(message_of(e), piece.tokens) for e, piece in zip(self.entries, self.pieces, strict=True)]

    def text(self) -> str:
        """All that the model can read, the arguments of tool calls included."""
        return "\n".join(text for message in self.messages() for text in transcribed(message))


def _extend(history: list[Json], messages: list[Json], is_clients: bool) -> None:
    """A client's reminder is added to the tool's result before it, where it starts no new turn."""
    first = messages[0]
    if is_clients and first["role"] == "user" and history and history[-1]["role"] == "tool" and is_text(first):
        history[-1] = appended(history[-1], text_of(first))
    else:
        history += messages


def message_of(entry: Slot) -> Message:
    assert entry.message is not None, "a view is only built from a history that the client has sent"
    return entry.message


def shape_of(message: Message, tokens: int) -> Shape:
    return Shape(
        message.role,
        tokens,
        message.is_request,
        bool(message.clean.get("tool_calls") or message.clean.get("function_call")),
    )


def transcribed(message: Json) -> list[str]:
    """A message's text, then each of its calls."""
    calls = [f"{call['function'].get('name')} {call['function'].get('arguments')}" for call in calls_of(message)]
    return [text_of(message), *calls]


def in_session(live: Sequence[Slot], session: SessionState) -> list[Slot]:
    def position(number: int) -> int:
        return bisect_right(live, number, key=lambda entry: entry.number)

    start = position(session.after)
    return [entry for entry in live[start:] if not entry.adjustments.left_out]


def build_view(frame: Frame, session: SessionState, live: Sequence[Slot], own_tools: list[Json]) -> View:
    entries = in_session(live, session)
    pieces = [entry.piece or piece_of(entry, session) for entry in entries]
    head = one_system_message(frame.preamble, session.brief)
    opening: list[Json] = []
    roles = [message_of(entry).role for entry in entries if not message_of(entry).is_batons]
    if roles and roles[0] != "user" and (session.number > 1 or "user" not in roles):
        # Qwen's template needs a user message.
        opening = [{"role": "user", "content": render("carried" if session.number > 1 else "go_on")}]
    bridges = list(pairwise(roles)).count(("tool", "user"))
    parts = {
        "system": fixed_tokens(frame.preamble),
        "tools": fixed_tokens(frame.tools) + fixed_tokens(own_tools),
        "brief": fixed_tokens([{"role": "system", "content": session.brief}]) if session.brief else 0,
        "history": fixed_tokens(opening) + bridges * fixed_tokens([BRIDGE]) + sum(piece.tokens for piece in pieces),
    }
    return View(head + opening, entries, pieces, frame.tools + own_tools, parts)


def size_roughly(entries: Sequence[Slot], session: SessionState, most: int) -> None:
    """Size a long history by a sample, unless it comes near `most` tokens. The server's next report corrects it."""
    texts = [message_of(entry).text for entry in entries]
    texts += [str(call["function"].get("arguments")) for e in entries for call in calls_of(message_of(e).clean)]
    if sum(map(len, texts)) < _ROUGH_FROM:
        return
    rate = tokens.rate(texts)
    pieces = [piece_of(entry, session, lambda text: round(rate * len(text))) for entry in entries]
    if 1.1 * sum(piece.tokens for piece in pieces) > most:
        for entry in entries:
            entry.piece = None


def piece_of(entry: Slot, session: SessionState, count: Callable[[str], int] = tokens.count) -> Piece:
    if entry.piece is None and message_of(entry).is_batons:
        messages = _left_of_command(message_of(entry))
        entry.piece = Piece(messages, fixed_tokens(messages), 0, 0)
    if entry.piece is None:
        message = with_resendable_calls(message_of(entry).clean)
        if session.number > 1 and summarised_chat(text_of(message)):
            message = with_text(message, lambda text: without_summary(text, render("summary_stand_in")))
        if entry.adjustments is UNADJUSTED:
            entry.piece = Piece([message], *measured(message, count))
        else:
            messages = _adjusted(message, entry, session)
            entry.piece = Piece(messages, *map(sum, zip(*(measured(one, count) for one in messages), strict=True)))
    return entry.piece


def _left_of_command(message: Message) -> list[Json]:
    """What the model still needs: the words to remember, and what the client sent along. It joins a neighbour."""
    if not message.command:
        return []
    texts = [message.text.replace(message.command, "", 1).strip()]
    texts += [f"[Baton] The user asked to remember: {message.words}"] if message.words else []
    return [{"role": "system", "content": text} for text in texts if text]


def _adjusted(message: Json, entry: Slot, session: SessionState) -> list[Json]:
    adjustments = entry.adjustments
    said = "".join(text_of(hidden) for hidden in adjustments.hidden if hidden["role"] == "assistant")
    if adjustments.spoken and text_of(message)[:8] == said[:8]:
        message = {**message, "content": text_of(message)[adjustments.spoken :]}
    message = with_own_fields(adjustments.hidden, message)
    if adjustments.cut is not None:
        message = shortened(message, adjustments.cut, entry.number, session.offers_tools)
    if adjustments.attachment:
        # Before a person's words, since small models answer best with the question last.
        message = (prepended if message["role"] == "user" else appended)(message, adjustments.attachment)
    return with_exchanges(adjustments.hidden, message)

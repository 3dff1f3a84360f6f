"""A message of a client's history, parsed once. What must pass unchanged stays raw beside it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from checkpoint.conversation.commands import command_in, is_answer
from checkpoint.conversation.notices import summarised_chat, without_notices
from checkpoint.conversation.request import Reader, calls_of, text_of
from checkpoint.model import Json


class Message(NamedTuple):
    raw: Json  # as the client sent it
    clean: Json  # as it goes upstream
    role: str
    words: str  # what the person, or a subagent's parent, wrote in it; in a tool result, the person's answer
    key: int  # stays the same when a client prunes a tool's output or drops reasoning
    chain: int  # of this key and all before it
    command: str = ""  # what the person typed, if it is a command to Baton. Then `words` has only what is to be kept

    @property
    def text(self) -> str:
        return text_of(self.clean)

    @property
    def is_batons(self) -> bool:
        """A command to Baton, or its answer. Neither is for the model."""
        return bool(self.command) or (self.role == "assistant" and is_answer(self.text))

    @property
    def is_request(self) -> bool:
        return self.role == "user" and bool(self.words) and not self.command


def digest(*parts: object) -> int:
    """A 63-bit hash, which SQLite stores as an integer."""
    return xxh3_64_intdigest(orjson.dumps(parts)) >> 1


def with_text(message: Json, change: Callable[[str], str]) -> Json:
    """`message` with each of its texts changed."""
    content = message.get("content")
    if isinstance(content, str):
        return {**message, "content": change(content)}
    if isinstance(content, list):
        parts = [
            {**part, "text": change(part["text"])}
            if isinstance(part, dict) and isinstance(part.get("text"), str)
            else part
            for part in content
        ]
        return {**message, "content": parts}
    return message


def appended(message: Json, text: str) -> Json:
    content = message.get("content")
    if isinstance(content, list):
        return {**message, "content": [*content, {"type": "text", "text": text}]}
    return {**message, "content": f"{text_of(message)}\n\n{text}"}


def prepended(message: Json, text: str) -> Json:
    content = message.get("content")
    if isinstance(content, list):
        return {**message, "content": [{"type": "text", "text": f"{text}\n\n"}, *content]}
    return {**message, "content": f"{text}\n\n{text_of(message)}"}


def _identity_of(call: Json) -> object:
    """Some servers give every call the same ID, and some clients write the arguments anew."""
    arguments = str(call["function"].get("arguments"))[:200]
    return call.get("id"), "".join(filter(str.isalnum, arguments))[:60]


def parse(raw: Json, reader: Reader, chain: int, reply: Json | None = None, by_person: bool = True) -> Message:
    """`reply` is the last one before it, whose calls a tool result answers. Only a person can give commands."""
    role, clean, words = str(raw.get("role")), raw, ""
    identity: object
    if role == "assistant":
        clean = with_text(raw, without_notices)
        identity = ("".join(text_of(clean).split()), list(map(_identity_of, calls_of(raw))))
    elif role in ("tool", "function"):
        role, identity = "tool", raw.get("tool_call_id")
        call = next((call for call in calls_of(reply or {}) if call.get("id") == identity), None)
        words = reader.answer(call, raw).strip() if call else ""
    elif role == "user":
        words = "" if summarised_chat(text_of(raw)) else reader.words(raw).strip()
        identity = words or text_of(raw)
    else:
        role, identity = "user", text_of(raw)  # a late system message goes upstream as the client's user text
    key = digest(role, identity)
    if role == "user" and by_person and (command := command_in(words)):
        return Message(raw, clean, role, command[1] if command[0] == "remember" else "", key, digest(chain, key), words)
    return Message(raw, clean, role, words, key, digest(chain, key))


def parse_history(
    raws: Sequence[Json], reader: Reader, known: Sequence[Message], by_person: bool = True
) -> list[Message]:
    """Parse only what differs from the `known` history, so that a turn's work follows what is new in it."""
    history: list[Message] = []
    chain = known_chain = 0
    reply = None
    for position, raw in enumerate(raws):
        old = known[position] if position < len(known) else None
        message = (
            old if old and chain == known_chain and old.raw == raw else parse(raw, reader, chain, reply, by_person)
        )
        history.append(message)
        reply = raw if message.role == "assistant" else reply
        chain, known_chain = message.chain, old.chain if old else 0
    return history

"""Chats as OpenAI messages: making, reading and replaying them."""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json


class CannotMeasure(Exception):
    """The benchmark can't go on. The message names the cause and the fix."""


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def assistant(text: str) -> Json:
    return {"role": "assistant", "content": text}


def tool_call(call_id: str, name: str, **arguments: object) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def read_messages(path: Path) -> list[Json]:
    """OpenAI chat messages, one a line, gzipped or not, without the system prompt."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            messages = [json.loads(line) for line in lines if line.strip()]
        return [message for message in messages if message["role"] not in ("system", "developer")]
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise CannotMeasure(f"Can't read {path} ({error}). Pass a file with one OpenAI chat message a line.") from error


def load(path: Path) -> list[Json]:
    chat = _finished(read_messages(path))
    if not any(message["role"] == "tool" for message in chat):
        raise CannotMeasure(f"{path} has no tool results followed by an answer. Pass a coding agent's chat.")
    return chat


def _finished(messages: Sequence[Json]) -> list[Json]:
    """A chat that can be replayed: one reply to each request, and a plain answer at the end."""
    chat: list[Json] = []
    for message in messages:
        if chat and chat[-1]["role"] == message["role"] == "assistant":
            message = {**message, "content": f"{text_of(chat.pop())}\n\n{text_of(message)}".strip()}
        chat.append(message)
    while chat and (chat[-1]["role"] != "assistant" or calls_of(chat[-1])):
        chat.pop()
    return chat


def turns(chat: Sequence[Json]) -> Iterator[tuple[list[Json], Json]]:
    """Each request's history, with the reply that it got."""
    for index, message in enumerate(chat):
        if message["role"] == "assistant":
            yield list(chat[:index]), message

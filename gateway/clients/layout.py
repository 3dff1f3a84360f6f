"""How the messages after a request's system prompt divide into fixed context, the chat, and what is sent once."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from checkpoint.model import Json
from gateway.codec import dig, string


class Layout(NamedTuple):
    history: list[Json]
    kind: Literal["turn", "side", "compaction"] = "turn"
    fixed: Sequence[Json] = ()  # context that every window needs, wherever the client put it
    trailer: Sequence[Json] = ()


def opening_length(messages: list[Json]) -> int:
    """How many messages stand before the model's first reply."""
    return next((n for n, message in enumerate(messages) if message.get("role") == "assistant"), len(messages))


def lift(message: Json, is_fixed: Callable[[str], bool]) -> tuple[list[Json], list[Json]]:
    """Take the fixed context out of a message: those parts as system messages, and the message if any of it is left."""
    lifted: list[Json] = []
    left: list[Json] = []
    for part in _parts(message):
        if is_fixed(_text(part)):
            lifted.append({"role": "system", "content": part["text"]})
        else:
            left.append(part)
    return (lifted, _holding(message, left)) if lifted else ([], [message])


def before_instruction(messages: list[Json], openings: tuple[str, ...]) -> tuple[list[Json], list[Json]]:
    """Divide a compaction request at its instruction, which may have been added to the chat's own last message."""
    for position in reversed(range(max(0, len(messages) - 2), len(messages))):
        message = messages[position]
        parts = _parts(message) if message.get("role") == "user" else []
        for n, part in enumerate(parts):
            if _text(part).lstrip().startswith(openings):
                history = messages[:position] + _holding(message, parts[:n])
                return history, _holding(message, parts[n:]) + messages[position + 1 :]
    return messages[:-1], messages[-1:]


def _parts(message: Json) -> list[Json]:
    content = message.get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content if isinstance(content, list) else []


def _text(part: object) -> str:
    return string(dig(part, "text"))


def _holding(message: Json, parts: list[Json]) -> list[Json]:
    """The message with these parts alone; a lone text is a string, as the clients themselves send it."""
    if not parts:
        return []
    return [message | {"content": (len(parts) == 1 and _text(parts[0])) or parts}]

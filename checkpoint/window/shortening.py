"""Showing a message that can't fit as its head and tail. The same message and size always give the same cut."""

import orjson

from checkpoint.conversation.provider_fields import REASONING
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.prompts import render
from checkpoint.window import tokens
from checkpoint.window.meter import PER_ATTACHMENT, PER_CALL, PER_MESSAGE, message_tokens, reasoning_tokens
from checkpoint.window.policy import SMALLEST_CUT, cap

_LONGEST_TOKEN = 32  # characters, on average over any text that is worth showing whole
_SHORT_VALUE = 200  # characters of an argument that is never cut, such as a path
_MOST_FIELDS = 32


def shortened(message: Json, size: int, number: int | None, can_recall: bool) -> Json:
    """`message` in about `size` tokens. `number` names it in the archive; None if it isn't there."""
    length = len(text_of(message))
    whole = length if length > size * _LONGEST_TOKEN else message_tokens(message)  # counting megabytes takes seconds
    if whole <= size:
        return message
    if size < SMALLEST_CUT and message.get("role") == "tool":  # one of very many results
        return {**message, "content": f"[cut: #{number}]" if number else "[cut]"}
    size = max(size, SMALLEST_CUT)
    if thought := reasoning_tokens(message):
        # DeepSeek refuses a tool loop without it, so it is cut and never dropped. What is signed stays whole.
        room = min(thought, max(size // 4, size - (whole - thought)))
        named = (name for name in REASONING if isinstance(message.get(name), str))
        message = message | {name: head_and_tail(message[name], room, "\n…\n") for name in named}
        size -= room
        if whole - thought <= size:
            return message
    gap = "\n" + render("gap", number=number, can_recall=can_recall) + "\n"
    calls, content = calls_of(message), message.get("content")
    others = [p for p in content if not (isinstance(p, dict) and "text" in p)] if isinstance(content, list) else []
    kept = others[: size // 2 // PER_ATTACHMENT]
    text = text_of(message) + (gap if len(kept) < len(others) else "")
    size -= PER_MESSAGE + PER_ATTACHMENT * len(kept)
    # What the assistant says comes before the text of its calls.
    for_text = size if text else 0
    if calls and text:
        for_text = max(size // (len(calls) + 1), min(tokens.count(text), size * 3 // 4))
    cut = dict(message)
    if text:
        text = head_and_tail(text, for_text, gap)
        cut["content"] = [{"type": "text", "text": text}, *kept] if kept else text
    if calls:
        cut["tool_calls"] = [_shortened_call(call, (size - for_text) // len(calls) - PER_CALL) for call in calls]
    return cut


def head_and_tail(text: str, size: int, gap: str) -> str:
    if len(text) <= size * _LONGEST_TOKEN and tokens.count(text) <= size:
        return text
    size = max(16, size - tokens.count(gap))
    return tokens.head(text, size * 2 // 3) + gap + tokens.tail(text, size // 3)


def _shortened_call(call: Json, size: int) -> Json:
    """The arguments keep their shape, and get no remark of Baton's: a model imitates its earlier calls."""
    raw = str(call["function"].get("arguments"))
    if tokens.count(raw) <= size:
        return call
    try:
        arguments = orjson.loads(raw)
    except orjson.JSONDecodeError:
        arguments = {}
    # JSON's escapes make a string about a quarter longer.
    arguments = _shortened_value(arguments, size * 3 // 4)
    return {**call, "function": {**call["function"], "arguments": orjson.dumps(arguments).decode()}}


def _shortened_value(value: object, size: int) -> object:
    """A long string loses its middle, and a list its last items."""
    if isinstance(value, str):
        return head_and_tail(value, size, " … ") if len(value) > _SHORT_VALUE else value
    if isinstance(value, dict):
        fields = dict(list(value.items())[:_MOST_FIELDS])
        most = cap([_size(item) for item in fields.values()], size) or size
        return {name: _shortened_value(item, most) for name, item in fields.items()}
    if isinstance(value, list):
        kept = [_shortened_value(item, size) for item in value[:1]]
        size -= _size(kept)
        for item in value[1:]:
            if (size := size - _size(item) - 1) < 0:
                break
            kept.append(item)
        return kept
    return value


def _size(value: object) -> int:
    return tokens.count(orjson.dumps(value).decode())

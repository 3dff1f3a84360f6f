"""Showing a message that can't fit as its head and tail. The same message and size always give the same cut."""

import orjson

from checkpoint.conversation.provider_fields import REASONING
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.prompts import render
from checkpoint.window import tokens
from checkpoint.window.meter import PER_ATTACHMENT, PER_CALL, PER_MESSAGE, message_tokens, reasoning_tokens
from checkpoint.window.policy import SMALLEST_CUT

_LONGEST_TOKEN = 32  # characters, on average over any text that is worth showing whole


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
    share = (size - PER_MESSAGE - PER_ATTACHMENT * len(kept)) // (len(calls) + bool(text) or 1)
    cut = dict(message)
    if text:
        text = head_and_tail(text, share, gap)
        cut["content"] = [{"type": "text", "text": text}, *kept] if kept else text
    if calls:
        cut["tool_calls"] = [_shortened_call(call, share - PER_CALL, gap) for call in calls]
    return cut


def head_and_tail(text: str, size: int, gap: str) -> str:
    if len(text) <= size * _LONGEST_TOKEN and tokens.count(text) <= size:
        return text
    size = max(16, size - tokens.count(gap))
    return tokens.head(text, size * 2 // 3) + gap + tokens.tail(text, size // 3)


def _shortened_call(call: Json, size: int, gap: str) -> Json:
    """The arguments stay a JSON object, since servers parse them to fill the chat template."""
    raw = str(call["function"].get("arguments"))
    if tokens.count(raw) <= size:
        return call
    try:
        arguments = orjson.loads(raw)
    except orjson.JSONDecodeError:
        arguments = None
    if not isinstance(arguments, dict) or len(arguments) > 16:
        arguments = {"arguments": raw}
    texts = {name: v if isinstance(v, str) else orjson.dumps(v).decode() for name, v in arguments.items()}
    long = [name for name, text in texts.items() if len(text) > 200]
    for name in long:  # JSON's escapes make a string about a quarter longer
        arguments[name] = head_and_tail(texts[name], size * 3 // 4 // len(long), gap)
    return {**call, "function": {**call["function"], "arguments": orjson.dumps(arguments).decode()}}

"""A model server's work, simulated: a chat template, and one slot that keeps its last prompt and answer."""

import json
from collections.abc import Sequence
from functools import lru_cache

from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.window.tokens import encoding

_START, _END = -1, -2  # the template's special tokens


def spelled(message: Json) -> str:
    """All that a model reads of a message."""
    calls = "".join(f"\n{call['function']['name']} {call['function']['arguments']}" for call in calls_of(message))
    return (message.get("reasoning") or "") + text_of(message) + calls


@lru_cache(maxsize=8192)
def _block(role: str, text: str) -> tuple[int, ...]:
    encode = encoding().encode_ordinary
    return (_START, *encode(f"{role}\n"), *encode(text), _END, *encode("\n"))


def size(messages: Sequence[Json]) -> int:
    return sum(len(_block(message["role"], spelled(message))) for message in messages)


def rendered(body: Json) -> list[int]:
    """The prompt's tokens. Tool schemas come first, as in most templates, so a change to them voids the cache."""
    prompt = list(_block("tools", json.dumps(body["tools"]))) if body.get("tools") else []
    for message in body["messages"]:
        prompt += _block(message["role"], spelled(message))
    return [*prompt, *_block("assistant", "")[:-2]]


class PrefixCache:
    def __init__(self) -> None:
        self._held: list[int] = []

    def process(self, body: Json, reply: Json) -> tuple[int, int, int]:
        """Return the tokens of the prompt, of its part that wasn't cached, and of the reply."""
        prompt = rendered(body)
        output = _block("assistant", spelled(reply))[len(_block("assistant", "")) - 2 : -1]
        pairs = enumerate(zip(prompt, self._held, strict=False))
        shared = next((index for index, (new, old) in pairs if new != old), min(len(prompt), len(self._held)))
        self._held = [*prompt, *output]
        # A server always evaluates the last token again, to get logits for the answer.
        return len(prompt), max(1, len(prompt) - shared), len(output)

"""What a provider adds to a reply or a call, and wants back: reasoning, signatures, and fields that are new to us."""

from collections.abc import Callable
from typing import Any

from aams.text.plain import with_strings
from checkpoint.model import Json

# llama.cpp, LM Studio and DeepSeek use the first name; Ollama, vLLM and OpenRouter the second.
REASONING = ("reasoning_content", "reasoning")
_STANDARD = frozenset({"role", "content", "tool_calls", "function_call", "refusal", "annotations", "audio", "name"})
_OF_THE_STREAM = frozenset({"index", "channel", "token_id"})  # they describe one chunk, not the message
_OF_A_CALL = frozenset({"index", "id", "type", "function"})
_IN_PIECES = (*REASONING, "text", "summary", "thinking")


def fields_of(message: Json) -> Json:
    """The provider's own fields of an assistant's message, or of a delta of one."""
    return {k: v for k, v in message.items() if k not in _STANDARD and k not in _OF_THE_STREAM and v is not None}


def fields_of_call(call: Json) -> Json:
    """The provider's own fields of a call, in the call's shape, so that `merged` puts them back."""
    inner = {k: v for k, v in (call.get("function") or {}).items() if k not in ("name", "arguments") and v is not None}
    outer = {k: v for k, v in call.items() if k not in _OF_A_CALL and v is not None}
    return outer | ({"function": inner} if inner else {})


def without_fields(message: Json) -> Json:
    return {name: value for name, value in message.items() if name in _STANDARD}


def merged(so_far: Json, delta: Json) -> Json:
    """The fields after one more delta of a stream."""
    return so_far | {name: _continued(name, so_far.get(name), value) for name, value in delta.items()}


def _continued(name: str, old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return merged(old, new)
    if isinstance(old, str) and isinstance(new, str) and (name in _IN_PIECES or new != old):  # a label is repeated
        return old + new
    if isinstance(old, list) and isinstance(new, list):
        items = list(old)
        for item in new:
            if items and _is_same_item(items[-1], item):
                items[-1] = merged(items[-1], item)
            else:
                items.append(item)
        return items
    return old if new is None else new


def _is_same_item(old: Any, new: Any) -> bool:
    """OpenRouter streams a block of reasoning in pieces, and its signature holds only for the whole."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    if any(old.get(name) not in (None, new[name]) for name in ("type", "index", "id") if new.get(name) is not None):
        return False
    goes_on = any(new.get(name) for name in _IN_PIECES)
    return any(name in old for name in _IN_PIECES) and "data" not in new and not (goes_on and old.get("signature"))


def with_prose(value: Any, change: Callable[[str], str]) -> Any:
    """`value` with `change` applied to its texts. Signatures and encrypted data hold no words; a change voids them."""
    return with_strings(value, change, lambda name, _: name.endswith("signature") or name in ("data", "id"))

"""JSON from servers and clients, and back: orjson, a slow path for what it refuses, and no trust in any shape."""

import json
from typing import Any

import orjson


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # a lone surrogate, which llama.cpp refuses even escaped, or a very large integer
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def loads(data: bytes | bytearray | str) -> Any:
    """The value, which orjson can write again, or None if `data` isn't JSON."""
    try:
        return orjson.loads(data)
    except ValueError:
        pass
    try:  # half a character in a token, or -Infinity among the logprobs
        text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
        return orjson.loads(dumps(json.loads(text, parse_constant=lambda _: None)))
    except (ValueError, RecursionError):
        return None


def deeper_than(value: Any, levels: int) -> bool:
    """Whether an object or a list is nested deeper. It copies no text, however large."""
    level = [value]
    for _ in range(levels):
        members = (each.values() if type(each) is dict else each for each in level)
        if not (level := [member for each in members for member in each if type(member) in (dict, list)]):
            return False
    return True


def parse_object(text: str) -> dict[str, Any] | None:
    """The object that `text` spells out, or None. Unlike `loads`, this repairs nothing."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


def object_in(value: object) -> dict[str, Any]:
    """The object that a value is or spells out; empty for anything else."""
    if isinstance(value, str):
        return parse_object(value) or {}
    return value if isinstance(value, dict) else {}


def dig(value: Any, *path: str) -> Any:
    """What lies at `path` in nested objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def count(value: Any) -> int | None:
    """What should be a positive number of tokens."""
    return value if type(value) is int and value > 0 else None


def string(value: Any) -> str:
    """What should be a string; empty if it isn't."""
    return value if isinstance(value, str) else ""

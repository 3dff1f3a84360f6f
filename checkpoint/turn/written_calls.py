"""Calls that the model wrote and the server didn't parse. Pure.

One counts only if it ends the reply, names an offered tool and fits its schema.
"""

import json
import re
import secrets
from collections.abc import Sequence

from checkpoint.model import Json
from checkpoint.tools.schemas import fits, schema_of, typed

_LISTS = ("<|tool_call|>", "[TOOL_CALLS]")  # Granite's and Mistral's special tokens, which no prose has
_OPENINGS = ("<tool_call>", "<function=", *_LISTS)
_SIGN = re.compile(r"[<\[]")
_FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)
_AT_A_START = re.compile(r"(?:\A|\n *|[.!?。]|</?think>)\Z")
_BETWEEN = re.compile(r"(?:\s+|</?tool_call>|<\|tool_call\|>|\[TOOL_CALLS\]|</think>)*")
_FUNCTION = re.compile(r"<function=([^>\n]+)>((?:\s*<parameter=[^>\n]+>(?>.*?</parameter>))*)\s*</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.DOTALL)


def start_of_calls(text: str, before: Sequence[str] = ()) -> int:
    """The offset from which `text` may yet turn out to be calls, else its length. `before` is the text up to it."""
    for sign in _SIGN.finditer(text):
        start = sign.start()
        if _opens(text[start : start + 16]) and _may_go_on(text[start:]):
            earlier = "".join([*before, text[:start]])
            is_placed = bool(_AT_A_START.search(earlier[-16:])) or _opens(text[start : start + 16], _LISTS)
            if (
                is_placed
                and len(_FENCE.findall(earlier)) % 2 == 0
                and not earlier.rstrip().endswith(("<tool_call>", " `"))
            ):
                return start
    return len(text)


def calls_in(text: str, tools: Sequence[Json]) -> list[Json]:
    """The calls that `text` consists of. None at all if any of it is something else."""
    calls = []
    for name, given in _written(text):
        schema = schema_of(name, tools)
        if schema is None or not fits(arguments := typed(given, {"type": "object", **schema}), schema):
            return []
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        calls.append({"id": secrets.token_hex(5)[:9], "type": "function", "function": function})  # Mistral's length
    return calls


def _written(text: str) -> list[tuple[object, object]]:
    found: list[tuple[object, object]] = []
    position = 0
    while (between := _BETWEEN.match(text, position)) and (position := between.end()) < len(text):
        if function := _FUNCTION.match(text, position):
            found.append((function[1], dict(_PARAMETER.findall(function[2]))))
            position = function.end()
            continue
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, position)
        except (ValueError, RecursionError):
            return []
        for call in value if isinstance(value, list) else [value]:
            if not isinstance(call, dict):
                return []
            found.append((call.get("name"), call.get("arguments", call.get("parameters", {}))))
    return found


def _opens(text: str, openings: Sequence[str] = _OPENINGS) -> bool:
    """Whether it begins with an opening, or may be the start of one."""
    return any(text.startswith(opening) or opening.startswith(text) for opening in openings)


def _may_go_on(text: str) -> bool:
    """Prose after an opening or a closing tag shows that it was only quoted."""
    inside = text.removeprefix("<tool_call>").lstrip() if text.startswith("<tool_call>") else ""
    _, closed, after = text.rpartition("</tool_call>")
    is_last = not closed or _opens(after.lstrip()[:16], (*_OPENINGS, "</think>"))
    return is_last and inside[:1] in ("", "{", "[", "<")

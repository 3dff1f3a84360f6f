"""Tool calls from a model that can only write text: a filled-in JSON form, or text shaped like a call."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from checkpoint.model import Json
from checkpoint.tools.arguments import LONGEST_ARGUMENTS
from checkpoint.tools.toolbox import Toolbox, ToolCall

_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_LAST_CALLS = re.compile(r"(?:<tool_call>(?:(?!</?tool_call>).)*</tool_call>\s*)+\Z", re.DOTALL)
_XML_CALL = re.compile(r"<function=([\w-]+)>(.*?)</function>", re.DOTALL)  # Qwen's coder models
_XML_PARAMETER = re.compile(r"<parameter=([\w-]+)>(.*?)</parameter>", re.DOTALL)
_NAME_BEFORE = re.compile(r"([\w-]+)(?:\[ARGS\])?[\s(:]*\Z")
_OPENING = re.compile(r"[{\[]\s*[\"'{]")


@dataclass(frozen=True)
class Form:
    """A JSON schema for the model to fill in, and the calls that a filled one stands for."""

    schema: Json
    calls: Callable[[Json], list[ToolCall]]  # must put up with any JSON object: not every server enforces the schema


def read_calls(text: str, toolbox: Toolbox, form: Form, cut_off: bool) -> tuple[list[ToolCall], bool]:
    """The calls in a reply's text, and whether it was understood at all: an empty form is an answer too."""
    text = _THOUGHTS.sub("", text[:LONGEST_ARGUMENTS])
    calls = [ToolCall(name, dict(_XML_PARAMETER.findall(inner))) for name, inner in _XML_CALL.findall(text)]
    if calls:
        return calls, True
    understood = False
    for before, value in _json_values(text, cut_off):
        named = _NAME_BEFORE.search(before[-80:])
        if named and named[1] in toolbox.tools:
            calls.append(ToolCall(named[1], value))
        elif found := list(_shaped_like_calls(value)):
            calls += found
        elif isinstance(value, dict) and value.keys() & form.schema.get("properties", {}).keys():
            understood = True
            calls += form.calls(value)
    return calls, understood or bool(calls)


def answer_in(thoughts: str, cut_off: bool) -> str:
    """The answer that a server left in the reasoning: all of it, or what ends it. What stands between is a draft."""
    thoughts = thoughts.strip()[-LONGEST_ARGUMENTS:]
    if cut_off:  # under a JSON schema the model can write nothing but the form
        return thoughts if _OPENING.match(thoughts) else ""
    if calls := _LAST_CALLS.search(thoughts):
        return calls[0]
    thoughts = thoughts.removesuffix("```").rstrip()
    return next((rest for at in _OPENING.finditer(thoughts) if _is_json(rest := thoughts[at.start() :])), "")


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _shaped_like_calls(value: object) -> Iterator[ToolCall]:
    if isinstance(value, list):
        for item in value:
            yield from _shaped_like_calls(item)
    elif isinstance(value, dict):
        if isinstance(value.get("name"), str) and value.keys() & {"arguments", "parameters"}:
            yield ToolCall(value["name"], value.get("arguments", value.get("parameters")))
        for wrapper in ("calls", "tool_calls", "function"):
            yield from _shaped_like_calls(value.get(wrapper))


def _json_values(text: str, cut_off: bool) -> Iterator[tuple[str, object]]:
    """Each JSON object or list in `text`, with the text that leads up to it."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while opening := _OPENING.search(text, position):
        before = text[position : opening.start()]
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            yield before, _repaired(text[opening.start() :], cut_off)
            return
        yield before, value


def _repaired(text: str, cut_off: bool) -> object:
    from json_repair import loads  # slow to import, and few replies need it

    if cut_off:
        # Keep only the items that were written to their end: half a sentence may say the opposite of the whole.
        text = text[: text.rfind("}") + 1]
    try:
        return loads(text[:16_000])
    except (ValueError, RecursionError):
        return None

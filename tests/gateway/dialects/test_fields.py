"""Every value of a full request is swapped for one of every other type. The result is a reply or a 400."""

import copy
from collections.abc import Iterator

import pytest

from checkpoint.model import ModelError
from gateway.dialects.messages import MessagesExchange
from gateway.dialects.responses import ResponsesExchange, ResponseStore
from tests.gateway.dialects.edge import call, finish, parsed, play, say

TEXT = {"type": "text", "text": "x"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "x"}}
TOOL = {"name": "f", "description": "x", "input_schema": {}, "input_examples": [{}], "strict": True}
MESSAGES = {
    "model": "m",
    "max_tokens": 1,
    "stream": True,
    "temperature": 0.5,
    "stop_sequences": ["x"],
    "system": [TEXT],
    "metadata": {"user_id": "x"},
    "thinking": {"type": "enabled"},
    "output_config": {"format": {"type": "json_schema", "schema": {}}},
    "tools": [TOOL | {"type": "custom"}],
    "tool_choice": {"type": "tool", "name": "f", "disable_parallel_tool_use": True},
    "messages": [
        {"role": "user", "content": [TEXT, IMAGE, {"type": "image", "source": {"type": "url", "url": "x"}}]},
        {
            "role": "system",
            "content": [{"type": "tool_addition", "tool": {"type": "tool_definition", "definition": TOOL}}],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "x"},
                TEXT,
                {"type": "tool_use", "id": "a", "name": "f", "input": {}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": [TEXT, IMAGE]},
                {"type": "document", "title": "x", "source": {"type": "content", "content": [TEXT]}},
                {"type": "search_result", "title": "x", "source": "x", "content": [TEXT]},
            ],
        },
    ],
}
PART = {"type": "input_text", "text": "x"}
FUNCTION = {"type": "function", "name": "f", "description": "x", "parameters": {}, "strict": True}
CUSTOM = {"type": "custom", "name": "c", "format": {"type": "grammar", "syntax": "lark", "definition": "x"}}
RESPONSES = {
    "model": "m",
    "instructions": "x",
    "max_output_tokens": 1,
    "stream": True,
    "store": False,
    "metadata": {},
    "previous_response_id": "",
    "prompt_cache_key": "x",
    "parallel_tool_calls": True,
    "include": ["x"],
    "reasoning": {"effort": "low"},
    "text": {"format": {"type": "json_schema", "name": "x", "schema": {}, "strict": True}},
    "tools": [FUNCTION, {"type": "namespace", "name": "n", "description": "x", "tools": [CUSTOM]}],
    "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "f"}]},
    "input": [
        {"role": "developer", "content": [PART]},
        {"type": "message", "role": "user", "content": [PART, {"type": "input_image", "image_url": "x"}]},
        {"role": "user", "content": [{"type": "input_file", "filename": "x", "file_data": "x"}]},
        {"type": "reasoning", "summary": [{"text": "x"}], "encrypted_content": "x"},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
        {"type": "custom_tool_call", "call_id": "b", "name": "c", "namespace": "n", "input": "x"},
        {"type": "local_shell_call", "call_id": "c", "action": {"command": ["x"], "timeout_ms": 1}},
        {"type": "tool_search_call", "call_id": "d", "execution": "client", "arguments": {}},
        {"type": "function_call_output", "call_id": "a", "output": [PART]},
        {"type": "local_shell_call_output", "id": "c", "output": "x"},
        {"type": "tool_search_output", "call_id": "d", "tools": [FUNCTION]},
        {"type": "agent_message", "author": "x", "content": [PART]},
    ],
}
ODD = [None, True, -1, 2**70, 1.5, float("inf"), "", "\ud800\r\n", [], [None], [[]], ["x"], {}, {"type": []}]
both = pytest.mark.parametrize(("dialect", "full"), [(MessagesExchange, MESSAGES), (ResponsesExchange, RESPONSES)])


def places(value: object, path: tuple = ()) -> Iterator[tuple[tuple, object]]:
    yield path, value
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inner:
        yield from places(each, (*path, key))


def swapped(value, path: tuple, odd: object):
    if not path:
        return odd
    changed = copy.copy(value)
    changed[path[0]] = swapped(value[path[0]], path[1:], odd)
    return changed


@both
def test_no_value_anywhere_causes_more_than_a_400(dialect, full, tmp_path):
    store = ResponseStore(tmp_path)
    outcomes = set()
    for path, _ in places(full):
        for odd in ODD:
            try:
                exchange = dialect(swapped(full, path, odd))
                if dialect is ResponsesExchange:
                    exchange.recall(store)
            except ModelError as error:
                outcomes.add(error.status)
                assert str(error).isascii() and str(error).isprintable()
            else:
                outcomes.add(parsed(*play(exchange, [say("x"), call(0, "f"), *finish()]))[-1]["type"])
    assert outcomes in ({400, "message_stop"}, {400, "response.completed"})


@both
def test_a_wrong_type_anywhere_is_refused_with_its_path(dialect, full):
    for path, value in places(full):
        with pytest.raises(ModelError) as raised:
            dialect(swapped(full, path, True if isinstance(value, float) else 1.5))
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
        assert str(raised.value).startswith(f"`{name or 'body'}` must be ")

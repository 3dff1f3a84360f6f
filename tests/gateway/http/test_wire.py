"""Whatever bytes come in, the result is a conversation or a refusal."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint.conversation.message import parse
from checkpoint.model import ModelError
from checkpoint.window.meter import message_tokens
from gateway.clients import recognise
from gateway.codec import dumps
from gateway.config import Limits
from gateway.dialects.chat import ChatExchange
from gateway.dialects.messages import MessagesExchange
from gateway.dialects.responses import ResponsesExchange
from gateway.http.wire import parse_body

CALL = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": '{"filePath": "a.py"}'}}
REQUESTS = {
    ChatExchange: {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {"url": "x"}}],
            },
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "c1", "content": "ok"},
        ],
        "tools": [{"type": "function", "function": {"name": "read", "parameters": {}}}],
    },
    ResponsesExchange: {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c1", "output": "ok"},
        ],
        "tools": [{"type": "function", "name": "read", "parameters": {}}],
    },
    MessagesExchange: {
        "system": [{"type": "text", "text": "Be brief."}],
        "max_tokens": 9,
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "read", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "ok"}]},
        ],
        "tools": [{"name": "read", "input_schema": {}}],
    },
}
WRONG = [None, True, -1, 1e99, 1 << 70, "", "\ud800", [], [None], [[]], {}, {"type": []}]


def mistakes(value):
    """`value` with each of its parts in turn left out, or replaced by something of another shape."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        without = copy.copy(value)
        del without[key]
        yield without
        for other in (*WRONG, *mistakes(value[key])):
            changed = copy.copy(value)
            changed[key] = other
            yield changed


@pytest.mark.parametrize("dialect", REQUESTS)
def test_a_request_with_any_one_mistake_is_read_or_refused(dialect):
    def read(request):
        body = dialect(parse_body(json.dumps(request).encode(), Limits())).body
        reader = recognise({}, body).reader
        return [(parse(message, reader, 0), message_tokens(message)) for message in body["messages"]]

    whole, crashes = {"model": "m", **REQUESTS[dialect]}, {}
    assert len(read(whole)) == 4
    for request in mistakes(whole):
        try:
            read(request)
        except ModelError as refusal:
            assert refusal.status == 400
        except Exception as error:
            crashes[repr(error)] = request
    assert crashes == {}


PIECES = [*(bytes([byte]) for byte in b'{}[]",:\\ \0\xff1e-'), b'"a":', b'{"a":', b"NaN", b"\\ud800", b"9" * 5000]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=10).map(b"".join), st.sampled_from([b"%b", b'{"a":%b}', b'{"a":"%b"}'])
)
def test_any_bytes_give_an_object_that_can_be_sent_on_or_a_refusal(data, around):
    with suppress(ModelError):
        value = parse_body(around % data, Limits())
        assert json.loads(dumps(value)) == value


def test_the_depth_limit_is_exact():
    def nested(levels):
        return b'{"a":' * levels + b"1" + b"}" * levels

    assert parse_body(nested(20), Limits(json_depth=20))
    with pytest.raises(ModelError, match="deeper than 20"):
        parse_body(nested(21), Limits(json_depth=20))


def test_a_body_in_utf_16_is_named():
    with pytest.raises(ModelError, match="UTF-16"):
        parse_body('{"model": "m"}'.encode("utf-16"), Limits())


@pytest.mark.parametrize("padding", [0, 300_000], ids=["short", "long"])
def test_the_depth_limit_is_the_same_for_a_short_and_a_long_request(padding):
    def nested(levels):
        return b'{"text":"%b","a":%b1%b}' % (b"x" * padding, b"[" * (levels - 1), b"]" * (levels - 1))

    limits = Limits(json_depth=40)
    assert parse_body(nested(40), limits)["a"]
    for data in (nested(41), nested(2) + b"],[" + nested(2), b"[%b]" % nested(2)):
        with pytest.raises(ModelError):
            parse_body(data, limits)

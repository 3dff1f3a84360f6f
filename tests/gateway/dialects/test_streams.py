"""The official SDKs accept every reply, and what they send back is the message that the model wrote."""

import json

import anthropic
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from checkpoint.model import Json, ModelError, Overflow
from gateway.dialects.messages import MessagesExchange
from gateway.dialects.responses import ResponsesExchange
from tests.gateway.dialects.edge import WAIT, call, completion, delta, finish, more, parsed, play, say, think

ASK = {"role": "user", "content": "Go."}
MESSAGES = {"model": "m", "max_tokens": 99, "messages": [ASK]}
RESPONSES = {"model": "m", "input": [ASK], "store": False}
RESPONSE_EVENT = TypeAdapter(ResponseStreamEvent)
MESSAGE_EVENT = TypeAdapter(anthropic.types.RawMessageStreamEvent)

SCRIPTS = {
    "text": [delta(role="assistant", content=""), say("Grüße\u2028"), say(" 🙂\n\ndata: x"), *finish()],
    "reasoning": [think("Hm"), think(", so."), say("Yes."), *finish()],
    "reasoning resumed": [think("One."), say("A"), think("Two."), say("B"), *finish()],
    "parallel calls": [call(0, "read", '{"p":'), more(0, '"a"}'), call(1, "read", '{"p":"b"}'), *finish("tool_calls")],
    "interleaved calls": [
        *(call(0, "read"), call(1, "write"), more(1, '{"p":"}'), more(0, '{"p":{}'), more(1, '"}'), more(0, "}")),
        *finish("tool_calls"),
    ],
    "text around calls": [
        *(think("Plan."), say("Before. "), call(0, "read", '{"p"'), say("Inside. "), more(0, ':"a"}')),
        *(say("Between. "), call(1, "read", "{}"), say("After."), *finish("stop")),
    ],
    "keep-alives": [WAIT, WAIT, think("a"), WAIT, say("b"), WAIT, call(0, "read", "{"), WAIT, more(0, "}"), *finish()],
}
every_script = pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def written(script: list[Json]) -> Json:
    return completion(script)["choices"][0]["message"]


def ask_messages(sdk: anthropic.Anthropic, stream: bool, **request: object) -> anthropic.types.Message:
    if not stream:
        return sdk.messages.create(**MESSAGES | request)
    with sdk.messages.stream(**MESSAGES | request) as events:
        return events.get_final_message()


def ask_responses(sdk: openai.OpenAI, stream: bool, **request: object) -> Response:
    if not stream:
        return sdk.responses.create(**RESPONSES | request)
    with sdk.responses.stream(**RESPONSES | request) as events:
        return list(events)[-1].response


@every_script
@both_ways
def test_a_message_sent_back_by_the_anthropic_sdk_is_what_the_model_wrote(edge, anthropic_sdk, script, stream):
    edge.scripts.extend([script, finish()])
    message = ask_messages(anthropic_sdk, stream)
    ask_messages(anthropic_sdk, stream, messages=[ASK, {"role": "assistant", "content": message.content}])
    assert edge.bodies[1]["messages"] == [ASK, written(script)]
    assert message.stop_reason == ("tool_use" if "tool_calls" in written(script) else "end_turn")
    usage = message.usage
    assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (40, 60, 20)


@every_script
@both_ways
def test_a_response_sent_back_by_the_openai_sdk_is_what_the_model_wrote(edge, openai_sdk, script, stream):
    edge.scripts.extend([script, finish()])
    response = ask_responses(openai_sdk, stream)
    ask_responses(openai_sdk, stream, input=[ASK, *response.output])
    assert edge.bodies[1]["messages"] == [ASK, written(script)]
    assert response.status == "completed"
    usage = response.usage
    assert (usage.input_tokens, usage.output_tokens, usage.total_tokens) == (100, 20, 120)
    assert (usage.input_tokens_details.cached_tokens, usage.output_tokens_details.reasoning_tokens) == (60, 5)


@every_script
def test_every_event_fits_the_sdks_schema(script):
    events = parsed(*play(ResponsesExchange(RESPONSES), script))
    assert [RESPONSE_EVENT.validate_python(event).sequence_number for event in events] == list(range(len(events)))
    for event in parsed(*play(MessagesExchange(MESSAGES), script)):
        assert event["type"] == "ping" or MESSAGE_EVENT.validate_python(event).type == event["type"]


@st.composite
def interleavings(draw) -> list[Json]:
    lanes = [[kind(text) for text in draw(st.lists(st.text(min_size=1), max_size=3))] for kind in (say, think)]
    for index in range(draw(st.integers(0, 3))):
        value = draw(st.dictionaries(st.text(), st.text('}{"\\ é') | st.just({}), max_size=2))
        text, size = json.dumps(value, separators=(",", ":"), ensure_ascii=False), draw(st.integers(1, 9))
        lanes.append([call(index, "f"), *(more(index, text[at : at + size]) for at in range(0, len(text), size))])
    order = draw(st.permutations([number for number, lane in enumerate(lanes) for _ in lane]))
    return [say("."), *(lanes[number].pop(0) for number in order), *finish()]


@given(interleavings())
@settings(derandomize=True, max_examples=150, deadline=None)
def test_any_interleaving_gives_one_block_at_a_time_whose_deltas_add_up(script):
    events = parsed(*play(ResponsesExchange(RESPONSES), script))
    indexes = [event["output_index"] for event in events if "output_index" in event]
    assert indexes == sorted(indexes)
    output = events[-1]["response"]["output"]
    for index, item in enumerate(output):
        whole = item.get("arguments") or (item.get("content") or item["summary"])[0]["text"]
        assert "".join(e.get("delta", "") for e in events if e.get("output_index") == index) == whole
    assert ResponsesExchange(RESPONSES | {"input": [ASK, *output]}).body["messages"] == [ASK, written(script)]


def test_text_is_sent_as_it_arrives_and_calls_come_whole():
    sent = play(ResponsesExchange(RESPONSES), [say("a"), say("b"), call(0, "f", "{}"), call(1, "f", "{"), more(1, "}")])
    assert [parsed(data)[-1]["delta"] for data in sent[:2]] == ["a", "b"]
    assert [event["delta"] for event in parsed(*sent[2:]) if "delta" in event] == ["{}", "{}"]
    sent = play(MessagesExchange(MESSAGES), [say("a"), say("b")])
    assert [parsed(data)[-1]["delta"]["text"] for data in sent[:-1]] == ["a", "b"]


def test_an_empty_stream_is_still_well_formed(edge, openai_sdk, anthropic_sdk):
    edge.scripts.extend([[], []])
    assert ask_messages(anthropic_sdk, True).content == []
    assert ask_responses(openai_sdk, True).output == []


def test_other_servers_spellings_and_broken_text_are_read():
    script = [delta(reasoning="Hm."), delta(content=[{"type": "text", "text": "\ud83d"}]), {"choices": None}]
    events = parsed(*play(MessagesExchange(MESSAGES), script))
    assert [e["delta"] for e in events if e["type"] == "content_block_delta"][::2] == [
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "text_delta", "text": "\ufffd"},
    ]


def test_calls_that_share_an_id_are_told_apart(edge, openai_sdk):
    twin = delta(tool_calls=[{"index": 1, "id": "call_0", "function": {"name": "f", "arguments": ""}}])
    edge.scripts.append([call(0, "f", "{}"), twin, *finish("tool_calls")])
    first, second = ask_responses(openai_sdk, True).output
    assert first.call_id == "call_0" != second.call_id
    assert second.arguments == "{}"


@both_ways
@pytest.mark.parametrize(
    ("reason", "stop", "detail"),
    [("length", "max_tokens", "max_output_tokens"), ("content_filter", "refusal", "content_filter")],
)
def test_an_answer_that_was_cut_short_says_so(edge, openai_sdk, anthropic_sdk, stream, reason, stop, detail):
    edge.scripts.extend([[say("Half"), *finish(reason)]] * 2)
    assert ask_messages(anthropic_sdk, stream).stop_reason == stop
    response = ask_responses(openai_sdk, stream)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", detail)
    assert (response.output_text, response.output[0].status) == ("Half", "incomplete")


@both_ways
def test_a_stop_sequence_is_named_where_the_server_names_it(edge, anthropic_sdk, stream):
    edge.scripts.append([say("a"), *finish(stop_reason="END")])
    message = ask_messages(anthropic_sdk, stream, stop_sequences=["END"])
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")


@both_ways
@pytest.mark.parametrize(
    ("arguments", "reason"), [('{"p":"a","text":"ha', "length"), ("", "length"), ("{p: a}", "stop"), ("[1]", "stop")]
)
def test_broken_arguments_never_look_like_a_valid_call(edge, anthropic_sdk, stream, arguments, reason):
    edge.scripts.append([call(0, "read", '{"p":"a"}'), call(1, "write", arguments), *finish(reason)])
    whole, broken = ask_messages(anthropic_sdk, stream).content
    assert (whole.input, broken.input) == ({"p": "a"}, {"invalid_json": arguments})


@both_ways
def test_a_patch_that_was_cut_off_has_nothing_to_run(edge, openai_sdk, stream):
    edge.scripts.append([call(0, "patch", '{"input":"*** Begin'), *finish("length")])
    (item,) = ask_responses(openai_sdk, stream, tools=[{"type": "custom", "name": "patch"}]).output
    assert (item.type, item.input, item.status) == ("custom_tool_call", "", "incomplete")


@pytest.mark.parametrize("before", [[], [WAIT], [say("Half")], [call(0, "read", '{"p')]])
def test_an_error_in_mid_stream_is_raised_by_each_sdk(edge, openai_sdk, anthropic_sdk, before):
    edge.scripts.extend([[*before, ModelError.saying(503, "down", "The server went away.")]] * 2)
    with pytest.raises(anthropic.APIStatusError) as raised:
        ask_messages(anthropic_sdk, True)
    assert raised.value.body["error"] == {"type": "overloaded_error", "message": "The server went away."}
    with pytest.raises(openai.APIError, match="The server went away"):
        ask_responses(openai_sdk, True)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (Overflow(400, {"error": {"code": 400, "message": "Too big."}}), "context_length_exceeded"),
        (ModelError(400, {"error": "Too big."}), "invalid_prompt"),
        (ModelError.saying(429, "slow_down", "Too big."), "rate_limit_exceeded"),
        (ModelError.saying(502, "down", "Too big."), "server_error"),
    ],
)
def test_a_failed_response_ends_with_the_code_that_codex_acts_on(error, code):
    events = parsed(*play(ResponsesExchange(RESPONSES), [call(0, "write", '{"p":"a"}'), error]))
    assert (events[-1]["type"], events[-1]["response"]["error"]) == (
        "response.failed",
        {"code": code, "message": "Too big."},
    )
    assert "response.output_item.done" not in [event["type"] for event in events]


def test_an_overflow_is_worded_as_claude_code_expects():
    body = MessagesExchange.error(Overflow.saying(400, "context_length_exceeded", "9000 > 8192"))
    assert body == {
        "type": "error",
        "error": {"type": "invalid_request_error", "message": "prompt is too long: 9000 > 8192"},
    }

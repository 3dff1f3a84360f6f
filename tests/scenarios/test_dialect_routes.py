"""What the dialects need of the gateway: their further routes, headers and error shapes."""

import anthropic
import openai
import pytest

from tests.support.upstream import Reply, failure

ASK = {"role": "user", "content": "Go."}


def openai_at(gateway) -> openai.OpenAI:
    return openai.OpenAI(base_url=gateway.url, api_key="unused", max_retries=0)


def anthropic_at(gateway) -> anthropic.Anthropic:
    return anthropic.Anthropic(base_url=gateway.root, api_key="unused", max_retries=0)


def test_a_stored_response_is_continued_after_a_restart_then_read_and_deleted(gateway, upstream):
    upstream.queue("One.", "Two.")
    first = openai_at(gateway).responses.create(model="m", input="Go.")
    gateway.restart()
    responses = openai_at(gateway).responses
    responses.create(model="m", input="More.", previous_response_id=first.id)
    assert [message["content"] for message in upstream.turns[1].messages[-3:]] == ["Go.", "One.", "More."]
    assert responses.retrieve(first.id).output_text == "One."
    responses.delete(first.id)
    with pytest.raises(openai.NotFoundError):
        responses.retrieve(first.id)


def test_an_omitted_tool_is_named_in_a_header(gateway, upstream):
    tools = [{"type": "function", "name": "read", "parameters": {}}, {"type": "web_search"}]
    raw = openai_at(gateway).responses.with_raw_response.create(model="m", input="Go.", tools=tools)
    assert raw.headers["x-baton-omitted"] == "web_search"
    assert "read" in upstream.turns[0].tools


def test_tokens_are_counted_without_a_turn(gateway, upstream):
    count = anthropic_at(gateway).messages.count_tokens
    short, long = (count(model="m", messages=[ASK | {"content": "word " * n}]).input_tokens for n in (1, 1001))
    assert 900 < long - short < 1300
    assert upstream.requests == []


def test_a_system_message_late_in_the_history_reaches_a_strict_server(gateway, upstream):
    late = {"role": "system", "content": "The date changed."}
    anthropic_at(gateway).messages.create(model="m", max_tokens=9, messages=[ASK, late])
    assert upstream.rejections == []
    assert "The date changed." in upstream.turns[0].last


def test_an_upstreams_error_takes_each_apis_shape(gateway, upstream):
    broken = Reply("Half", error={"error": {"message": "It broke."}})
    upstream.queue(failure(403, "Not this model."), broken, broken)
    with pytest.raises(anthropic.PermissionDeniedError) as raised:
        anthropic_at(gateway).messages.create(model="m", max_tokens=9, messages=[ASK])
    assert raised.value.body == {"type": "error", "error": {"type": "permission_error", "message": "Not this model."}}
    with pytest.raises(anthropic.APIStatusError, match="It broke"):
        list(anthropic_at(gateway).messages.create(model="m", max_tokens=9, messages=[ASK], stream=True))
    with pytest.raises(openai.APIError, match="It broke"):
        list(openai_at(gateway).responses.create(model="m", input="Go.", stream=True))

import json

import anthropic
import pytest

from checkpoint.model import Json, ModelError
from gateway.dialects.messages import MessagesExchange
from gateway.dialects.transcript import ATTACHED

CACHED = {"cache_control": {"type": "ephemeral"}}
READ = {"name": "read", "description": "Reads.", "input_schema": {"type": "object"}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}}
IMAGE_PART = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}


def text(words: str, **more: object) -> Json:
    return {"type": "text", "text": words, **more}


def user(*blocks: Json) -> Json:
    return {"role": "user", "content": list(blocks)}


def uses(*ids: str) -> Json:
    return {"role": "assistant", "content": [{"type": "tool_use", "id": i, "name": "read", "input": {}} for i in ids]}


def result(call_id: str, content: object, **more: object) -> Json:
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **more}


def exchange(*messages: Json, **fields: object) -> MessagesExchange:
    return MessagesExchange({"model": "m", "messages": list(messages) or [user(text("Go."))], **fields})


def test_options_are_carried_over():
    schema = {"type": "object", "properties": {}}
    sent = exchange(
        system="Be brief.",
        max_tokens=7,
        stream=True,
        temperature=0,
        top_k=3,
        stop_sequences=["END"],
        tools=[READ],
        tool_choice={"type": "any", "disable_parallel_tool_use": True},
        output_config={"format": {"type": "json_schema", "schema": schema}},
    )
    assert sent.omitted == []
    assert sent.body == {
        "model": "m",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Go."}],
        "max_tokens": 7,
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": 0,
        "top_k": 3,
        "stop": ["END"],
        "tools": [{"type": "function", "function": {"name": "read", "description": "Reads.", "parameters": schema}}],
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "response_format": {"type": "json_schema", "json_schema": {"name": "output", "schema": schema}},
    }


def test_what_changes_from_request_to_request_does_not_reach_the_prompt():
    first = exchange(
        user(text("Go.", **CACHED)),
        system=[text("x-anthropic-billing-header: cch=1;"), text("One.", **CACHED), text("Two.")],
        tools=[READ | CACHED],
    )
    again = exchange(
        {"role": "user", "content": "Go."},
        system=[text("x-anthropic-billing-header: cch=2;\nOne."), text("Two.", **CACHED)],
        tools=[READ],
    )
    assert first.body == again.body
    assert first.body["messages"][0] == {"role": "system", "content": "One.\n\nTwo."}


def test_a_wrapper_and_the_persons_words_stay_separate_parts():
    parts = [text("<system-reminder>x</system-reminder>"), text("Use tabs.")]
    assert exchange(user(*parts, IMAGE)).body["messages"] == [{"role": "user", "content": [*parts, IMAGE_PART]}]


def test_results_come_first_then_their_images_then_the_users_text():
    answers = user(text("And stop."), result("a", [text("A chart:"), IMAGE]), result("b", "gone", is_error=True))
    assert exchange(user(text("Go.")), uses("a", "b"), answers).body["messages"][2:] == [
        {"role": "tool", "tool_call_id": "a", "content": f"A chart:\n{ATTACHED}"},
        {"role": "tool", "tool_call_id": "b", "content": "Error:\ngone"},
        {"role": "user", "content": [IMAGE_PART]},
        {"role": "user", "content": "And stop."},
    ]


def test_documents_and_search_results_become_parts():
    plain = {"type": "document", "title": "Notes", "source": {"type": "text", "data": "Tabs."}}
    pdf = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "QUJD"}}
    found = {"type": "search_result", "title": "Style", "source": "wiki", "content": [text("Spaces.")]}
    assert exchange(user(plain, pdf, found)).body["messages"][0]["content"] == [
        text("Notes"),
        text("Tabs."),
        {"type": "file", "file": {"filename": "document.pdf", "file_data": "data:application/pdf;base64,QUJD"}},
        text("Style (wiki)\nSpaces."),
    ]


def test_a_later_system_message_keeps_its_place_and_can_change_the_tools():
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": READ | {"name": "grep"}}}
    removed = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "read"}}
    body = exchange(user(text("Go.")), {"role": "system", "content": [added, removed]}, tools=[READ]).body
    note = "The tool grep is now available.\n\nThe tool read is no longer available."
    assert body["messages"][1] == {"role": "system", "content": note}
    assert [tool["function"]["name"] for tool in body["tools"]] == ["read", "grep"]


@pytest.mark.parametrize("form", ['{"device_id":"%s","session_id":"%s"}', "user_%s_account__session_%s"])
def test_the_chat_id_stays_readable_in_a_short_user_field(form):
    chat = "11111111-2222-3333-4444-555555555555"
    sent = exchange(metadata={"user_id": form % ("d" * 64, chat)}).body["user"]
    assert len(sent) <= 64
    assert sent.endswith(f"_session_{chat}") or json.loads(sent) == {"session_id": chat}


def test_what_is_left_out_is_reported_in_names_fit_for_a_header():
    sealed = {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "x"}, text("Hi.")]}
    sent = exchange(
        user(text("Go.")), sealed, thinking={"type": "adaptive"}, output_config={"effort": "max"}, **{"a\r\nb: é": 1}
    )
    assert sorted(sent.omitted) == ["a__b___", "output_config.effort", "redacted_thinking", "thinking"]
    assert set(sent.body) == {"model", "messages"}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "web_search_20250305"),
        ({"mcp_servers": [{"name": "x"}]}, "mcp_servers"),
        ({"tools": [READ], "tool_choice": {"type": "tool", "name": "write"}}, "tool_choice.name"),
        ({"messages": [user({"type": "image", "source": {"type": "file"}})]}, "messages[0].content[0].source.type"),
        ({"messages": [{"role": "robot", "content": "x"}]}, "messages[0].role"),
        ({"messages": []}, "messages"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"max_tokens": True}, "max_tokens"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(fields, named):
    with pytest.raises(ModelError) as raised:
        exchange(**fields)
    assert raised.value.status == 400
    assert f"`{named}`" in str(raised.value)


def test_the_sdk_reads_a_refusal(anthropic_sdk):
    with pytest.raises(anthropic.BadRequestError) as raised:
        anthropic_sdk.messages.create(model="m", max_tokens=1, messages=[{"role": "user", "content": 5}])
    message = "`messages[0].content` must be a string or an array, not an integer."
    assert raised.value.body == {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

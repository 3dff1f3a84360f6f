import json

import openai
import pytest

from checkpoint.model import Json, ModelError
from gateway.dialects.responses import ResponsesExchange
from gateway.dialects.transcript import ATTACHED
from tests.gateway.dialects.edge import call, completion, finish, more

ASK = {"role": "user", "content": "Go."}
READ = {"type": "function", "name": "read", "parameters": {"type": "object"}, "strict": False}
PATCH = {"type": "custom", "name": "patch", "format": {"type": "grammar", "syntax": "lark", "definition": "start: X"}}
SEARCH = {"type": "tool_search", "execution": "client", "parameters": {"type": "object"}}


def space(name: str, *tools: Json) -> Json:
    return {"type": "namespace", "name": name, "description": "A group.", "tools": list(tools)}


def calls(call_id: str, arguments: str = "{}") -> Json:
    return {"type": "function_call", "call_id": call_id, "name": "read", "arguments": arguments}


def exchange(*items: Json, **fields: object) -> ResponsesExchange:
    return ResponsesExchange({"model": "m", "input": list(items) or "Go.", **fields})


def names(body: Json) -> list[str]:
    return [tool["function"]["name"] for tool in body["tools"]]


def test_options_are_carried_over():
    schema = {"type": "object", "properties": {}}
    sent = exchange(
        instructions="Be brief.",
        max_output_tokens=7,
        top_p=0.5,
        reasoning={"effort": "low", "summary": "auto"},
        include=["reasoning.encrypted_content"],
        prompt_cache_key="chat-1",
        tools=[READ],
        tool_choice={"type": "function", "name": "read"},
        text={"format": {"type": "json_schema", "name": "out", "schema": schema, "strict": True}},
    )
    assert sent.omitted == []
    assert sent.body == {
        "model": "m",
        "messages": [{"role": "system", "content": "Be brief."}, ASK],
        "max_tokens": 7,
        "top_p": 0.5,
        "reasoning_effort": "low",
        "prompt_cache_key": "chat-1",
        "tools": [{"type": "function", "function": {"name": "read", "description": "", "parameters": schema}}],
        "tool_choice": {"type": "function", "function": {"name": "read"}},
        "response_format": {"type": "json_schema", "json_schema": {"name": "out", "schema": schema, "strict": True}},
    }


def test_leading_instructions_are_one_system_message_and_later_ones_keep_their_place():
    developer = {"role": "developer", "content": [{"type": "input_text", "text": t} for t in ("Two.", "Three.")]}
    assert exchange(developer, ASK, ASK, {"role": "developer", "content": "Four."}, instructions="One.").body[
        "messages"
    ] == [{"role": "system", "content": "One.\n\nTwo.\n\nThree."}, ASK, ASK, {"role": "system", "content": "Four."}]


def test_two_answers_in_a_row_stay_two_messages():
    answers = [{"role": "assistant", "content": text} for text in ("One.", "Two.")]
    assert exchange(ASK, *answers).body["messages"] == [ASK, *answers]


def test_nothing_comes_between_calls_and_their_results():
    image = {"type": "input_image", "image_url": "data:image/png;base64,QUJD", "detail": "original"}
    first = {"type": "function_call_output", "call_id": "a", "output": [image]}
    second = {"type": "function_call_output", "call_id": "b", "output": "B"}
    assert exchange(ASK, calls("a"), calls("b"), first, ASK, second).body["messages"][2:] == [
        {"role": "tool", "tool_call_id": "a", "content": ATTACHED},
        {"role": "tool", "tool_call_id": "b", "content": "B"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": image["image_url"]}}]},
        ASK,
    ]


def test_malformed_arguments_in_the_history_reach_the_server_as_json():
    (sent,) = exchange(ASK, calls("a", '{"p": "cut')).body["messages"][1]["tool_calls"]
    assert json.loads(sent["function"]["arguments"]) == {"invalid_json": '{"p": "cut'}


@pytest.mark.parametrize(
    ("tool", "name", "arguments", "item"),
    [
        (PATCH, "patch", {"input": 'a\n"b"'}, {"type": "custom_tool_call", "name": "patch", "input": 'a\n"b"'}),
        (space("fs", READ), "fs__read", {}, {"type": "function_call", "namespace": "fs", "name": "read"}),
        (space("mcp__fs__", PATCH), "mcp__fs__patch", {"input": "x"}, {"namespace": "mcp__fs__", "name": "patch"}),
        (space("functions", READ), "read", {}, {"namespace": "functions", "name": "read"}),
        (SEARCH, "tool_search", {"query": "x"}, {"type": "tool_search_call", "arguments": {"query": "x"}}),
        (
            {"type": "local_shell"},
            "local_shell",
            {"command": ["ls", "-l"], "timeout_ms": 5},
            {
                "type": "local_shell_call",
                "action": {"type": "exec", "command": ["ls", "-l"], "env": {}, "timeout_ms": 5},
            },
        ),
    ],
)
def test_each_kind_of_tool_is_a_function_to_the_model_and_itself_to_the_client(
    edge, openai_sdk, tool, name, arguments, item
):
    text = json.dumps(arguments, separators=(",", ":"))
    script = [call(0, name, text[:5]), more(0, text[5:]), *finish("tool_calls")]
    edge.scripts.append(script)
    with openai_sdk.responses.stream(model="m", input="Go.", tools=[tool]) as events:
        (output,) = (each.to_dict() for each in events.get_final_response().output)
    assert names(edge.bodies[0]) == [name]
    assert item.items() <= output.items()
    assert exchange(ASK, output).body["messages"][1] == completion(script)["choices"][0]["message"]


def test_the_model_is_shown_a_custom_tools_grammar_and_a_namespaces_description():
    first, second = (tool["function"] for tool in exchange(tools=[space("fs", PATCH, READ)]).body["tools"])
    assert first["description"].startswith("A group.")
    assert first["description"].endswith("lark grammar:\nstart: X")
    assert (first["parameters"]["required"], second["description"]) == (["input"], "")


@pytest.mark.parametrize("arguments", ['{"patch": "*** Begin"}', "*** Begin", '{"input": "*** Begin", "why": "x"}'])
def test_a_custom_tools_input_is_found_however_the_model_wrapped_it(arguments):
    response = exchange(tools=[PATCH]).whole(completion([call(0, "patch", arguments), *finish()]))
    assert response["output"][0]["input"] == "*** Begin"


def test_long_names_are_shortened_and_found_again():
    sent = exchange(tools=[space("n" * 70, READ, READ | {"name": "write"})])
    first, second = names(sent.body)
    assert (len(first), len(second)) == (64, 64)
    (item,) = sent.whole(completion([call(0, second, "{}"), *finish()]))["output"]
    assert (item["namespace"], item["name"]) == ("n" * 70, "write")


def test_tools_that_arrive_in_the_history_are_offered():
    extra = {"type": "additional_tools", "role": "developer", "tools": [SEARCH]}
    search = {"type": "tool_search_call", "call_id": "a", "execution": "client", "arguments": {}}
    found = {"type": "tool_search_output", "call_id": "a", "execution": "client", "tools": [space("fs", READ)]}
    body = exchange(extra, ASK, search, found).body
    assert names(body) == ["tool_search", "fs__read"]
    assert body["messages"][-1] == {"role": "tool", "tool_call_id": "a", "content": "Tools now available: fs__read"}


def test_allowed_tools_narrow_the_list():
    choice = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "custom", "name": "patch"}]}
    body = exchange(tools=[READ, PATCH], tool_choice=choice).body
    assert (names(body), body["tool_choice"]) == (["patch"], "required")


def test_tool_options_are_not_sent_without_tools():
    assert set(exchange(tools=[], tool_choice="auto", parallel_tool_calls=False).body) == {"model", "messages"}


def test_another_agents_message_is_marked_as_such():
    item = {"type": "agent_message", "author": "/root", "content": [{"type": "input_text", "text": "Do it."}]}
    assert exchange(item).body["messages"][0]["content"] == "<agent_message>\nFrom: /root\nDo it.\n</agent_message>"


def test_what_is_left_out_is_reported():
    sealed = {"type": "reasoning", "summary": [], "encrypted_content": "x"}
    sent = exchange(
        *(ASK, sealed, {"type": "web_search_call"}), tools=[READ, {"type": "web_search"}], text={"verbosity": "low"}
    )
    assert sent.omitted == ["web_search", "reasoning.encrypted_content", "web_search_call", "text.verbosity"]
    assert (names(sent.body), sent.body["messages"]) == (["read"], [ASK])


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tools": [READ, {"type": "file_search"}]}, "file_search"),
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"tools": [READ, {"type": "web_search"}], "tool_choice": {"type": "web_search"}}, "web_search"),
        ({"tools": [READ], "tool_choice": {"type": "function", "name": "write"}}, "write"),
        ({"tools": [READ | {"name": "fs__read"}, space("fs", READ)]}, "fs__read"),
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"input": [{"type": "compaction", "encrypted_content": "x"}]}, "compaction"),
        ({"input": [ASK | {"content": [{"type": "input_image", "file_id": "f"}]}]}, "input[0].content[0].file_id"),
        ({"input": []}, "input"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(fields, named):
    with pytest.raises(ModelError) as raised:
        exchange(**fields)
    assert raised.value.status == 400
    assert f"`{named}`" in str(raised.value)


def test_the_sdk_reads_a_refusal(openai_sdk):
    with pytest.raises(openai.BadRequestError) as raised:
        openai_sdk.responses.create(model="m", input="Go.", temperature="warm")
    assert (raised.value.param, raised.value.code) == ("temperature", "invalid_type")

"""Histories that a strict chat template would refuse on every later turn. The scripted server is that strict."""

import openai
import pytest

from tests.support.chat import Chat
from tests.support.story import reach_session, reads
from tests.support.upstream import call

REMINDER = "<system-reminder>Contents of src/CLAUDE.md: use tabs.</system-reminder>"
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}}


@pytest.mark.parametrize(
    ("beside", "roles"),
    [
        ({"type": "text", "text": REMINDER}, ["assistant", "tool"]),
        ({"type": "text", "text": "Stop, use tabs."}, ["tool", "assistant", "user"]),
        (IMAGE, ["tool", "assistant", "user"]),
    ],
    ids=["a reminder", "the person's words", "an image"],
)
def test_what_comes_beside_a_tool_result_reaches_the_model(gateway, upstream, beside, roles):
    chat = Chat(gateway, "messages", tools=True)
    upstream.queue(reads())
    chat.add("Read it.")
    chat.results({chat.send().calls[0].id: "ORDERS = []"})
    chat.history[-1]["content"].append(beside)
    chat.send()
    sent = upstream.turns[-1]
    assert [message["role"] for message in sent.messages[-len(roles) :]] == roles
    assert beside.get("text", "aGk=") in str(sent.messages[-1])
    chat.say("Go on.")
    assert upstream.turns[-1].extends(sent)
    reach_session(chat, 2)


@pytest.mark.parametrize("arguments", ['{"filePath": "a.py', "", "[1]", "null"])
@pytest.mark.parametrize("dialect", ["chat", "responses"])
def test_a_clients_call_with_broken_arguments_does_not_end_the_chat(gateway, upstream, dialect, arguments):
    chat, made = Chat(gateway, dialect, tools=True), call("read", arguments)
    chat.add("Read it.")
    if dialect == "chat":
        chat.history.append({"role": "assistant", "content": "", "tool_calls": [made]})
    else:
        chat.history.append({"type": "function_call", "call_id": made["id"], **made["function"]})
    chat.results({made["id"]: "The arguments are not valid JSON."})
    assert chat.send().text == "Noted."
    reach_session(chat, 2)


def test_a_fixed_prompt_that_does_not_fit_is_named_by_its_parts(gateway):
    tools = {f"mcp__tracker__action_{n}": [f"field_{k}" for k in range(9)] for n in range(90)} | {"read": ["filePath"]}
    with pytest.raises(openai.BadRequestError, match=r"91 tools take .*90 named mcp__tracker__\*.*MCP servers"):
        Chat(gateway, tools=tools).say("Hello.")

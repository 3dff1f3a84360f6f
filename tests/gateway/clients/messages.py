"""Small requests with the structure that the real programs send."""

import json

from checkpoint.conversation.request import Conversation
from checkpoint.conversation.step import Step
from checkpoint.model import Json
from gateway.clients import recognise

TOOLS = [{"type": "function", "function": {"name": "read", "parameters": {}}}]
SUMMARY = '<baton-summary chat="c1">The parser is half done.</baton-summary>'


def system(text: str) -> Json:
    return {"role": "system", "content": text}


def user(*parts: str) -> Json:
    return {"role": "user", "content": parts[0] if len(parts) == 1 else [{"type": "text", "text": p} for p in parts]}


def assistant(text: str) -> Json:
    return {"role": "assistant", "content": text}


def calling(name: str, /, **arguments: object) -> Json:
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(text: str = "ok") -> Json:
    return {"role": "tool", "tool_call_id": "call_1", "content": text}


def reminder(text: str) -> str:
    return f"<system-reminder>\n{text}\n</system-reminder>"


def read(headers: dict[str, str], *messages: Json, tools: bool = True, **fields: object) -> Conversation:
    """Recognise a request, and check what must hold for every one."""
    body = {"model": "m", "messages": list(messages), **({"tools": TOOLS} if tools else {}), **fields}
    sent = json.dumps(body)
    conversation = recognise(headers, body)
    assert json.dumps(body) == sent, "The client's request was changed in place."
    assert conversation.body["messages"] == conversation.preamble + conversation.history + conversation.trailer
    return conversation


def words(conversation: Conversation) -> list[str]:
    return [conversation.reader.words(message) for message in conversation.history if message["role"] == "user"]


def touches(conversation: Conversation) -> list[str]:
    replies = (message for message in conversation.history if message["role"] == "assistant")
    steps = (step for reply in replies for step in conversation.reader.steps(reply))
    return [f"{touch.action} {touch.path}" for step in steps for touch in step.files]


def finished(conversation: Conversation) -> list[Step]:
    """The steps that get an outcome, in order."""
    pending: list[Step] = []
    done = []
    for message in conversation.history:
        if message["role"] == "assistant":
            pending = conversation.reader.steps(message)
        else:
            done += conversation.reader.finished(pending, message)
    return done

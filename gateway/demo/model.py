"""The demo's model server. It follows the script, and like a real one it knows only what is in its prompt."""

import json
import uuid

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from checkpoint.conversation.request import text_of
from checkpoint.model import Json
from checkpoint.window.meter import fixed_tokens, message_tokens
from gateway.demo.story import MODEL, QUESTIONS, RITUALS, STEPS, WINDOW

_RITUAL_CALL = "ritual-"


def model_server() -> Starlette:
    return Starlette(routes=[Route("/v1/models", _models), Route("/v1/chat/completions", _complete, methods=["POST"])])


async def _models(request: Request) -> JSONResponse:
    return JSONResponse({"object": "list", "data": [{"id": MODEL, "object": "model"}]})


async def _complete(request: Request) -> JSONResponse:
    body = await request.json()
    prompt = fixed_tokens(body.get("tools", [])) + sum(map(message_tokens, body["messages"]))
    if prompt > WINDOW:
        error = {"message": f"{prompt} tokens don't fit in {WINDOW}.", "code": "context_length_exceeded"}
        return JSONResponse({"error": error}, 400)
    purpose = request.headers.get("x-baton-purpose")
    message = {"role": "assistant", **(_ritual(purpose, body["messages"]) if purpose else _turn(body["messages"]))}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    usage = {"prompt_tokens": prompt, "completion_tokens": message_tokens(message)}
    return JSONResponse({"object": "chat.completion", "model": MODEL, "choices": [choice], "usage": usage})


def _ritual(purpose: str, messages: list[Json]) -> Json:
    if purpose not in RITUALS or messages[-1].get("tool_call_id", "").startswith(_RITUAL_CALL):
        return {"content": "Written."}
    return _calling(RITUALS[purpose], _RITUAL_CALL)


def _turn(messages: list[Json]) -> Json:
    said = next(text_of(message) for message in reversed(messages) if message["role"] == "user")
    for question, sentence in QUESTIONS.items():
        if said.endswith(question):
            known = any(sentence in text_of(message) for message in messages)
            return {"content": f'My prompt says: "{sentence}"' if known else "That is not in my prompt."}
    step = next(step for step in STEPS if said.endswith(step.said))
    if messages[-1]["role"] == "tool":
        return {"content": step.answer}
    content = {"content": step.file_text} if step.tool == "write" else {}
    return _calling([(step.tool, {"filePath": step.path, **content})], "call-")


def _calling(calls: list[tuple[str, Json]], prefix: str) -> Json:
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
    made = [{"id": prefix + uuid.uuid4().hex[:8], "type": "function", "function": function} for function in functions]
    return {"content": None, "tool_calls": made}

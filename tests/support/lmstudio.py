"""A stand-in for LM Studio with a thinking Qwen3.8, as their docs, template and bug tracker describe them.

It renders each request to the text that the model would read, and keeps one prefix cache. The template's fixed
sentences are stood in for by shorter ones; their places are the real ones.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from os.path import commonprefix

from tests.support.models import by_tools, filler
from tests.support.upstream import Json, Model, Reply, Request, Upstream, _Handler, count, failure, fault_in, text_of

EFFORT_LINES = {"xhigh": "Effort: xhigh. Think it through.", "medium": "", "low": "Effort: low. Think briefly."}
THOUGHTS = {"xhigh": 1800, "medium": 700, "low": 150}  # tokens before each answer
READS_PER_SECOND = 300


def effort_of(body: Json) -> str | None:
    """None where thinking is off."""
    fields = body | (body.get("chat_template_kwargs") or {})
    effort = fields.get("reasoning_effort", "xhigh")
    return None if effort == "none" or fields.get("enable_thinking") is False else effort


def rendered(body: Json) -> str:
    """The prompt up to the answer's opening."""
    messages, effort = body["messages"], effort_of(body)
    system = [message for message in messages[:1] if message["role"] == "system"]
    tools = body.get("tools") if body.get("tool_choice") != "none" else None
    head = [
        EFFORT_LINES[effort] if effort else "",
        "<tools>\n{}\n</tools>".format("\n".join(map(json.dumps, tools))) if tools else "",
        *map(text_of, system),
    ]
    turns = [("system", "\n\n".join(filter(None, head)))] if any(head) else []
    previous = None
    for message in messages[len(system) :]:
        role, text = message["role"], text_of(message).strip()
        if role == "assistant":
            turns.append((role, _said(message)))
        elif role == "tool":
            earlier = f"{turns.pop()[1]}\n" if previous == "tool" else ""
            turns.append(("user", f"{earlier}<tool_response>\n{text}\n</tool_response>"))
        else:
            turns.append((role, text))
        previous = role
    return "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in turns) + "<|im_start|>assistant\n<think>"


def _said(message: Json) -> str:
    """Earlier turns keep their thinking, if the client sends it back."""
    text = f"<think>\n{message.get('reasoning_content') or ''}\n</think>\n\n{text_of(message).strip()}"
    for call in message.get("tool_calls") or []:
        arguments = json.loads(call["function"]["arguments"]).items()
        parameters = "".join(f"<parameter={name}>\n{value}\n</parameter>\n" for name, value in arguments)
        text += f"\n<tool_call>\n<function={call['function']['name']}>\n{parameters}</function>\n</tool_call>"
    return text


@dataclass(frozen=True)
class Reading:
    request: Request
    prompt: str
    cached: int  # tokens


class LMStudio(Upstream):
    """`model` gives the answers, and `thinks` the tokens of thought before each. Reading moves `clock` forward."""

    def __init__(self, model: Model = by_tools, window: int = 16384) -> None:
        super().__init__(model, window)
        self._server.RequestHandlerClass = _NativeApi
        self.thinks: Callable[[Request], int] = lambda request: THOUGHTS.get(effort_of(request.body) or "", 0)
        self.winds_back = True  # False: as with a recurrent state, a cache is of use only to a prompt that extends it
        self.readings: list[Reading] = []
        self.clock = 0.0  # seconds

    def answer(self, request: Request) -> Reply:
        self.requests.append(request)
        effort = effort_of(request.body)
        request.rejected = fault_in(request.messages) or (effort if effort and effort not in EFFORT_LINES else None)
        if not request.rejected:
            request.tokens = count(prompt := rendered(request.body))
            request.rejected = "overflow" if request.tokens >= self.window else None
        if request.rejected:
            request.reply = failure(400, f"Error rendering the prompt: {request.rejected}")
        else:
            self._read(request, prompt)
            request.reply = self._write(request)
        return request.reply

    def _read(self, request: Request, prompt: str) -> None:
        held = self.readings[-1].prompt if self.readings else ""
        shared = commonprefix([held, prompt])  # noqa: RUF071 (these are no paths)
        cached = count(shared) if self.winds_back or prompt.startswith(held) else 0
        self.readings.append(Reading(request, prompt, cached))
        self.clock += 0.2 + (request.tokens - cached) / READS_PER_SECOND

    def _write(self, request: Request) -> Reply:
        script = self._queues[request.purpose].popleft() if self._queues[request.purpose] else self.model
        reply = script(request) if callable(script) else script
        reply = Reply(reply) if isinstance(reply, str) else reply
        if not (thinks := self.thinks(request)):
            return reply
        if "response_format" in request.body:  # the grammar holds from the first token, so `</think>` never comes
            return Reply(reasoning=reply.text)
        room = min(request.body.get("max_tokens") or self.window, self.window - request.tokens)
        if thinks + count(reply.text) + sum(count(call["function"]["arguments"]) for call in reply.calls) > room:
            return Reply(reasoning=filler(room - 8), finish="length", piece=4000)
        return replace(reply, reasoning=filler(thinks), piece=4000)


class _NativeApi(_Handler):
    def do_GET(self) -> None:
        upstream = self.server.upstream
        if self.path == "/v1/models":
            return super().do_GET()
        if self.path != "/api/v1/models":
            return self._send(200, {"error": f"Unexpected endpoint or method. (GET {self.path})"})
        loaded = [{"id": upstream.name, "config": {"context_length": upstream.window}}]
        model = {"type": "llm", "key": upstream.name, "max_context_length": 262144, "loaded_instances": loaded}
        return self._send(200, {"models": [model]})

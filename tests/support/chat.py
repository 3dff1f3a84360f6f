"""A client on the official SDKs that keeps its history and resends it, in any of the three dialects."""

import copy
import itertools
import json
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from tests.support.gateway import Gateway
from tests.support.upstream import Json

DIALECTS = ("chat", "responses", "messages")
SYSTEM = "You are a careful coding assistant."
TOOLS = {"read": ["filePath"], "write": ["filePath", "content"], "bash": ["command"]}
_chat_ids = itertools.count(1)


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Answer:
    raw: str  # the text with its notices
    calls: list[Call]
    headers: Mapping[str, str]
    prompt_tokens: int | None
    reply: Any  # the SDK's own object

    @property
    def text(self) -> str:
        return "\n".join(line for line in self.raw.split("\n") if not line.startswith("[baton]")).strip()

    @property
    def notices(self) -> list[str]:
        return [line for line in self.raw.split("\n") if line.startswith("[baton]")]

    @property
    def chat(self) -> str:
        return self.headers["x-baton-chat"]

    @property
    def session(self) -> int:
        return int(self.headers["x-baton-session"])

    @property
    def fill(self) -> float:
        return float(self.headers["x-baton-fill"])


@lru_cache(maxsize=8)
def sdk(url: str, dialect: str = "chat") -> Any:
    """The official client for a base URL that ends in /v1. It never retries, so that no failure goes unseen."""
    options = {"api_key": "unused", "max_retries": 0, "timeout": 120}
    no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them takes a tenth of a test's time
    if dialect == "messages":
        import anthropic

        http = anthropic.DefaultHttpxClient(verify=no_certificates)
        return anthropic.Anthropic(base_url=url.removesuffix("/v1"), http_client=http, **options)
    import openai

    return openai.OpenAI(base_url=url, http_client=openai.DefaultHttpxClient(verify=no_certificates), **options)


class Chat:
    """`id=None` sends no chat ID. `run` plays the client's tools. Further keywords go into each request's body."""

    def __init__(
        self,
        gateway: Gateway | str,
        dialect: str = "chat",
        *,
        id: str | None = "",
        system: str = SYSTEM,
        tools: bool | Mapping[str, list[str]] = False,
        stream: bool = False,
        model: str = "m",
        run: Callable[[Call], str] = lambda call: "ok",
        headers: Mapping[str, str] | None = None,
        **fields: Any,
    ) -> None:
        self.url = gateway if isinstance(gateway, str) else gateway.url
        self.id = f"chat-{next(_chat_ids)}" if id == "" else id
        self.dialect, self.system, self.stream, self.model, self.run = dialect, system, stream, model, run
        self.tools = TOOLS if tools is True else tools or {}
        self.headers, self.fields = dict(headers or {}), fields
        self.history: list[Json] = []  # in the dialect's own form
        self.answers: list[Answer] = []
        self._starts: list[int] = []

    def say(self, text: str) -> Answer:
        """Send a message, and run the tools that the model calls until it has answered."""
        self.add(text)
        return self.finish()

    def finish(self) -> Answer:
        while (answer := self.send()).calls:
            self.results({call.id: self.run(call) for call in answer.calls})
        return answer

    def add(self, content: str | list[Json]) -> None:
        self._starts.append(len(self.history))
        self.history.append({"role": "user", "content": content})

    def results(self, outputs: Mapping[str, str]) -> None:
        pairs = outputs.items()
        if self.dialect == "chat":
            self.history += [{"role": "tool", "tool_call_id": id, "content": text} for id, text in pairs]
        elif self.dialect == "responses":
            self.history += [{"type": "function_call_output", "call_id": id, "output": text} for id, text in pairs]
        else:
            blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in pairs]
            self.history.append({"role": "user", "content": blocks})

    def send(self, keep: bool = True) -> Answer:
        """Send the history as it stands. With `keep=False` the reply is thrown away, as before a retry."""
        answer, items = getattr(self, f"_{self.dialect}")(sdk(self.url, self.dialect), self._headers())
        if keep:
            self.history += items
            self.answers.append(answer)
        return answer

    @contextmanager
    def abandoned(self) -> Iterator[None]:
        """Send the history as a chat completion, and hang up at the end of the block without having read a byte."""
        address = urlsplit(self.url)
        body = json.dumps({"model": self.model, "stream": self.stream, **self._chat_body()})
        with closing(HTTPConnection(address.netloc)) as connection:
            headers = {"content-type": "application/json", **self._headers()}
            connection.request("POST", f"{address.path}/chat/completions", body, headers)
            yield

    def undo(self, messages: int = 1) -> None:
        """Take back the person's last messages, with all that followed."""
        del self.history[self._starts[-messages] :], self._starts[-messages:]

    def fork(self, id: str | None = "") -> "Chat":
        other = copy.copy(self)
        other.id = f"chat-{next(_chat_ids)}" if id == "" else id
        other.history, other.answers, other._starts = copy.deepcopy(self.history), [], list(self._starts)
        return other

    def _headers(self) -> Json:
        return {**({"x-baton-chat": self.id} if self.id else {}), **self.headers}

    def _chat_body(self) -> Json:
        system = [{"role": "system", "content": self.system}] if self.system else []
        tools = {"tools": [{"type": "function", "function": f} for f in self._schemas("parameters")]}
        return {"messages": system + self.history, **(tools if self.tools else {}), **self.fields}

    def _schemas(self, key: str) -> list[Json]:
        def schema(names: list[str]) -> Json:
            return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}

        return [{"name": n, "description": f"The {n} tool.", key: schema(names)} for n, names in self.tools.items()]

    # The history travels in `extra_body`: the SDKs' walk over typed parameters takes longer than the gateway's turn.

    def _chat(self, client: Any, headers: Json) -> tuple[Answer, list[Json]]:
        from openai.lib.streaming.chat import ChatCompletionStreamState

        streaming = {"stream": True, "stream_options": {"include_usage": True}} if self.stream else {}
        raw = client.chat.completions.with_raw_response.create(
            model=self.model, messages=[], extra_body=self._chat_body(), extra_headers=headers, **streaming
        )
        reply = raw.parse()
        if self.stream:
            state = ChatCompletionStreamState()
            for chunk in reply:
                state.handle_chunk(chunk)
            reply = state.current_completion_snapshot
        message = reply.choices[0].message
        item: Json = {"role": "assistant", "content": message.content or ""}
        made = [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or []]
        if made:
            item["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": text}} for id, name, text in made
            ]
        calls = [Call(id, name, json.loads(text)) for id, name, text in made]
        return Answer(item["content"], calls, raw.headers, reply.usage and reply.usage.prompt_tokens, reply), [item]

    def _responses(self, client: Any, headers: Json) -> tuple[Answer, list[Json]]:
        tools = [{"type": "function", **function} for function in self._schemas("parameters")]
        body = {"input": self.history, "instructions": self.system or None, "tools": tools, "store": False}
        request = {"model": self.model, "input": [], "extra_body": body | self.fields, "extra_headers": headers}
        if self.stream:
            with client.responses.stream(**request) as stream:
                reply, got = stream.get_final_response(), stream._response.headers
        else:
            raw = client.responses.with_raw_response.create(**request)
            reply, got = raw.parse(), raw.headers
        calls = [Call(i.call_id, i.name, json.loads(i.arguments)) for i in reply.output if i.type == "function_call"]
        items = [item.model_dump(mode="json", exclude_none=True, warnings=False) for item in reply.output]
        return Answer(reply.output_text, calls, got, reply.usage and reply.usage.input_tokens, reply), items

    def _messages(self, client: Any, headers: Json) -> tuple[Answer, list[Json]]:
        body: Json = {"messages": self.history, **({"system": self.system} if self.system else {})}
        body |= ({"tools": self._schemas("input_schema")} if self.tools else {}) | self.fields
        request = {"model": self.model, "max_tokens": 4096, "messages": [], "extra_body": body}
        if self.stream:
            with client.messages.stream(**request, extra_headers=headers) as stream:
                reply, got = stream.get_final_message(), stream.response.headers
        else:
            raw = client.messages.with_raw_response.create(**request, extra_headers=headers)
            reply, got = raw.parse(), raw.headers
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [Call(block.id, block.name, block.input) for block in reply.content if block.type == "tool_use"]
        blocks = [block.model_dump(mode="json", exclude_none=True, warnings=False) for block in reply.content]
        item = {"role": "assistant", "content": blocks}
        return Answer(text, calls, got, reply.usage.input_tokens, reply), [item]

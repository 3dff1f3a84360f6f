"""A scripted chat-completions server on a real socket, as strict as the strictest real one."""

import contextlib
import itertools
import json
import re
import select
import socket
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

# Deliberately not the gateway's tokenizer: its meter has to learn this one from the reported usage.
_TOKEN = re.compile(r"[A-Za-z]{1,9}|[^\w\s]{1,2}|\w|\n")
_call_ids = itertools.count(1)


@lru_cache(maxsize=8192)
def count(text: str) -> int:
    return len(_TOKEN.findall(text))


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def message_tokens(message: Json) -> int:
    content = message.get("content")
    images = sum("text" not in part for part in content) if isinstance(content, list) else 0
    calls = sum(8 + count(c["function"]["arguments"]) for c in message.get("tool_calls") or [])
    return 5 + count(text_of(message)) + calls + 256 * images + count(message.get("reasoning") or "")


def call(name: str, arguments: str | None = None, /, **values: Any) -> Json:
    """A tool call. `arguments` is sent as it is, so it may be broken JSON."""
    function = {"name": name, "arguments": json.dumps(values, ensure_ascii=False) if arguments is None else arguments}
    return {"id": f"c{next(_call_ids):08}", "type": "function", "function": function}


@dataclass
class Reply:
    text: str = ""
    calls: Sequence[Json] = ()
    reasoning: str = ""
    fields: Json = field(default_factory=dict)  # more fields of the message; in a stream they follow its text
    finish: str | None = None  # default: "tool_calls" or "stop"
    extra: Json = field(default_factory=dict)  # more top-level fields of the completion and of each chunk
    usage: bool = True
    status: int = 200
    error: Json | None = None  # the whole body; with status 200 it ends a stream, after the text
    headers: dict[str, str] = field(default_factory=dict)
    hold: threading.Event | None = None  # send nothing until this is set
    stall: threading.Event | None = None  # stop a stream after its text until this is set
    drop: bool = False  # close the connection: after a stream's text, or in place of a whole reply
    piece: int = 40  # characters in a chunk


def failure(status: int, message: str = "The scripted server failed.", **fields: Any) -> Reply:
    return Reply(status=status, error={"error": {"message": message, "type": "server_error", **fields}})


@dataclass(eq=False)
class Request:
    body: Json
    headers: dict[str, str]  # lower-case names
    reply: Reply | None = None
    rejected: str | None = None  # why a strict server refuses it
    left: threading.Event = field(default_factory=threading.Event)  # the client went away before the end

    @property
    def purpose(self) -> str | None:
        return self.headers.get("x-baton-purpose")

    @property
    def messages(self) -> list[Json]:
        return self.body["messages"]

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools") or [] if "function" in tool]

    @property
    def text(self) -> str:
        """The text of every message."""
        return "\n".join(map(text_of, self.messages))

    @property
    def system(self) -> str:
        return text_of(self.messages[0]) if self.messages[0]["role"] in ("system", "developer") else ""

    @property
    def last(self) -> str:
        return text_of(self.messages[-1])

    @cached_property
    def tokens(self) -> int:
        tools = count(json.dumps(self.body["tools"])) if self.body.get("tools") else 0
        return 3 + tools + sum(map(message_tokens, self.messages))

    def extends(self, earlier: "Request") -> bool:
        """Whether a prompt cache that holds `earlier` is of full use for this request."""
        same_tools = self.body.get("tools") == earlier.body.get("tools")
        return same_tools and self.messages[: len(earlier.messages)] == earlier.messages


Model = Callable[[Request], Reply | str]


def fault_in(messages: list[Json]) -> str | None:
    """Why a chat template would refuse these messages."""
    if not any(message["role"] == "user" for message in messages):
        return "no user message"
    if any(message["role"] in ("system", "developer") for message in messages[1:]):
        return "a system message that is not the first message"
    if ("tool", "user") in itertools.pairwise(message["role"] for message in messages):
        return "a user message after a tool result"
    for made in (made for message in messages for made in message.get("tool_calls") or []):
        try:
            dict(**json.loads(made["function"]["arguments"]))
        except (ValueError, TypeError):
            return "a call whose arguments are no JSON object"
    waiting: set[str] = set()
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return f"a tool result without its call: {message.get('tool_call_id')}"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = {c["id"] for c in message.get("tool_calls") or []}
    return f"tool calls without a result: {sorted(waiting)}" if waiting else None


class Upstream:
    """Answers from `queue(...)` first, then from `model`. `window`, `windows` and `model` may change at any time."""

    def __init__(self, model: Model = lambda request: "Noted.", window: int = 8192, name: str = "m") -> None:
        self.model = model
        self.window = window
        self.name = name
        self.windows: dict[str, int] = {}  # further models, by name
        self.tells_window = False  # as `max_model_len` in /v1/models
        self.on_overflow: Model | None = None  # in place of the 400, for servers that fail in another way
        self.requests: list[Request] = []
        self._queues: dict[str | None, deque[Reply | str | Model]] = defaultdict(deque)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.upstream = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.closed = False
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self) -> "Upstream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.closed = True
        self._server.shutdown()
        self._server.server_close()

    def queue(self, *replies: Reply | str | Model, purpose: str | None = None) -> None:
        """Script the next requests of one purpose; None stands for the user's turns."""
        self._queues[purpose].extend(replies)

    @property
    def turns(self) -> list[Request]:
        return self.made_for(None)

    def made_for(self, *purposes: str | None) -> list[Request]:
        return [request for request in self.requests if request.purpose in purposes]

    @property
    def rejections(self) -> list[str]:
        return [f"{request.purpose or 'turn'}: {request.rejected}" for request in self.requests if request.rejected]

    def answer(self, request: Request) -> Reply:
        window = self.windows.get(request.body.get("model"), self.window)
        wanted = request.tokens + (request.body.get("max_tokens") or request.body.get("max_completion_tokens") or 0)
        if fault := fault_in(request.messages):
            request.rejected = fault
            reply = failure(400, f"The chat template refuses {fault}.", type="invalid_request_error")
        elif wanted > window:
            request.rejected = f"overflow: {request.tokens} tokens, {wanted} with the answer, in a window of {window}"
            message = f"This model's maximum context length is {window} tokens. However, you requested {wanted} tokens."
            reply = self.on_overflow or failure(400, message, code="context_length_exceeded")
        else:
            reply = self._queues[request.purpose].popleft() if self._queues[request.purpose] else self.model
        self.requests.append(request)
        reply = reply(request) if callable(reply) else reply
        request.reply = Reply(reply) if isinstance(reply, str) else reply
        return request.reply


class _Server(ThreadingHTTPServer):
    upstream: Upstream
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        upstream = self.server.upstream
        if upstream.closed:
            raise ConnectionError
        if self.path != "/v1/models":
            return self._send(404, {"error": {"message": f"No route {self.path}"}})
        windows = {upstream.name: upstream.window, **upstream.windows}
        told = {name: {"max_model_len": size} if upstream.tells_window else {} for name, size in windows.items()}
        return self._send(200, {"object": "list", "data": [{"id": n, "object": "model", **told[n]} for n in windows]})

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        data = self.rfile.read(size)
        if len(data) < size or self.server.upstream.closed:
            raise ConnectionError
        if self.path != "/v1/chat/completions":
            return self._send(404, {"error": {"message": f"No route {self.path}"}})
        request = Request(json.loads(data), {name.lower(): value for name, value in self.headers.items()})
        reply = self.server.upstream.answer(request)
        try:
            self._wait(reply.hold)
            if reply.status == 200 and request.body.get("stream"):
                return self._stream(request, reply)
            if not reply.drop:
                return self._send(reply.status, reply.error or _completion(request, reply), reply.headers)
        except ConnectionError:
            request.left.set()
        raise ConnectionError

    def _wait(self, event: threading.Event | None) -> None:
        while event and not event.wait(0.005):
            readable = select.select([self.connection], [], [], 0)[0]
            if self.server.upstream.closed or (readable and not self.connection.recv(1, socket.MSG_PEEK)):
                raise ConnectionError

    def _start(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, status: int, body: Json, headers: dict[str, str] | None = None) -> None:
        data = json.dumps(body).encode()
        self._start(status, {"content-type": "application/json", "content-length": str(len(data)), **(headers or {})})
        self.wfile.write(data)

    def _stream(self, request: Request, reply: Reply) -> None:
        def event(value: Json | str) -> None:
            data = f"data: {value if isinstance(value, str) else json.dumps(value)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

        def delta(change: Json, finish: str | None = None) -> None:
            event({**head, "choices": [{"index": 0, "delta": change, "finish_reason": finish}]})

        def pieces(text: str) -> Iterator[str]:
            return (text[start : start + reply.piece] for start in range(0, len(text), reply.piece))

        whole = _completion(request, reply)
        head = {key: value for key, value in whole.items() if key != "usage"} | {"object": "chat.completion.chunk"}
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked", **reply.headers})
        delta({"role": "assistant", "content": ""})
        for key, text in (("reasoning_content", reply.reasoning), ("content", reply.text)):
            for piece in pieces(text):
                delta({key: piece})
        if reply.fields:
            delta(reply.fields)
        self._wait(reply.stall)
        if reply.drop:
            raise ConnectionError
        if reply.error:
            event(reply.error)
        else:
            for index, c in enumerate(reply.calls):
                delta({"tool_calls": [{**c, "index": index, "function": {**c["function"], "arguments": ""}}]})
                for piece in pieces(c["function"]["arguments"]):
                    delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
            delta({}, whole["choices"][0]["finish_reason"])
            if reply.usage and (request.body.get("stream_options") or {}).get("include_usage"):
                event({**head, "choices": [], "usage": whole["usage"]})
            event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")


def _completion(request: Request, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else ""), **reply.fields}
    if reply.calls:
        message["tool_calls"] = list(reply.calls)
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    written = message_tokens(message) + count(reply.reasoning)
    usage = {"prompt_tokens": request.tokens, "completion_tokens": written, "total_tokens": request.tokens + written}
    finish = reply.finish or ("tool_calls" if reply.calls else "stop")
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        **({"usage": usage} if reply.usage else {}),
        **reply.extra,
    }

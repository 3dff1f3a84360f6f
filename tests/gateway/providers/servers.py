"""A server that sends exactly the bytes that a test gives it, in the shapes of the real ones."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from gateway.providers.transport import Transport

Json = dict[str, Any]
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
LONG = {"messages": [{"role": "user", "content": "word " * 4000}]}
USAGE = {"prompt_tokens": 10, "completion_tokens": 2}
DONE = b"data: [DONE]\n\n"
DROP = object()


def chunk(delta: Json | None = None, finish: str | None = None, **more: Any) -> Json:
    return {"id": "c", "choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}], **more}


def event(value: Json) -> bytes:
    return b"data: " + json.dumps(value, ensure_ascii=False).encode() + b"\n\n"


def said(text: str) -> bytes:
    return event(chunk({"content": text}))


ROLE = event(chunk({"role": "assistant", "content": ""}))
STOP = event(chunk(finish="stop"))


def completion(text: str | None = "Hi", usage: Json = USAGE, **message: Any) -> Json:
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": "stop"}
    return {"id": "c", "choices": [choice], "usage": usage}


@dataclass
class Seen:
    path: str
    raw: bytes
    headers: dict[str, str]
    port: int  # the client's, which tells connections apart
    left: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def body(self) -> Json:
        return json.loads(self.raw)

    @property
    def key(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")


@dataclass
class Answer:
    """Each part is one write: bytes, an event to wait for, or DROP."""

    parts: Iterable[Any]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def stream(*parts: Any, **headers: str) -> Answer:
    return Answer(parts, 200, {"content-type": "text/event-stream", **headers})


def whole(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Answer:
    return Answer([json.dumps(body).encode()], status, {"content-type": "application/json", **(headers or {})})


def error(status: int, message: str = "No.", headers: dict[str, str] | None = None, **fields: Any) -> Answer:
    return whole({"error": {"message": message, **fields}}, status, headers)


def fine(seen: Seen) -> Answer:
    if seen.body.get("stream"):
        return stream(ROLE + said("Hi") + STOP + event({"choices": [], "usage": USAGE}) + DONE)
    return whole(completion())


def listing(*ids: str, **fields: Any) -> Json:
    return {"object": "list", "data": [{"id": name, "object": "model", **fields} for name in ids]}


def lm_studio(window: int | None, model: str = "m") -> Json:
    instances = [{"id": model, "config": {"context_length": window}}] if window else []
    native = {"key": model, "max_context_length": 131072, "loaded_instances": instances}
    return {"/v1/models": listing(model), "/api/v1/models": {"models": [native]}, "*": {"error": "Unexpected endpoint"}}


def ollama(window: int | None) -> Json:
    running = [{"name": "m:latest", "context_length": window}] if window else []
    return {"/v1/models": listing("m:latest"), "/api/ps": {"models": running}}


def llama_cpp(window: int, template: str = "") -> Json:
    props = {"default_generation_settings": {"n_ctx": window}, "chat_template": template}
    return {"/v1/models": listing("m.gguf", meta={"n_ctx_train": 131072}), "/props": props}


class Server:
    """`pages` answers GETs (`*`: any other path). POSTs get `queue` first, then `answer`."""

    def __init__(self, pages: Json | None = None) -> None:
        self.pages = {"/v1/models": listing("m")} if pages is None else pages
        self.queue: list[Answer] = []
        self.answer: Callable[[Seen], Answer] = fine
        self.posts: list[Seen] = []
        self.gets: list[Seen] = []
        self.port = 0

    async def start(self) -> Self:
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=512).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        return self

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = {name.lower(): value for name, value in request.headers.items()}
        seen = Seen(request.path_qs, await request.read(), headers, request.transport.get_extra_info("peername")[1])
        if request.method == "GET":
            self.gets.append(seen)
            page = self.pages.get(seen.path, self.pages.get("*", error(404)))
            page = page(seen) if callable(page) else page
            answer = page if isinstance(page, Answer) else whole(page)
        else:
            self.posts.append(seen)
            answer = self.queue.pop(0) if self.queue else self.answer(seen)
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        try:
            for part in answer.parts:
                if part is DROP:
                    await asyncio.sleep(0.02)
                    request.transport.close()
                    return response
                if isinstance(part, asyncio.Event):
                    await part.wait()
                else:
                    await response.prepare(request)
                    await response.write(part)
                    await asyncio.sleep(0)
        except (asyncio.CancelledError, ConnectionError):
            seen.left.set()
            raise
        return response


class OnThisMachine(Transport):
    """Lets a test's own server play a remote provider: every request goes to its port on 127.0.0.1."""

    async def request(self, url, *rest):
        return await super().request(url.copy_with(host="127.0.0.1"), *rest)


async def chunks_of(route: Any, body: Json = HELLO, purpose: str | None = None) -> list[Json]:
    return [each async for batch in route.stream(body, purpose) for each in batch]


def text_in(chunks: list[Json]) -> str:
    return "".join(choice["delta"].get("content") or "" for each in chunks for choice in each["choices"])


async def until(check: Callable[[], Any | Awaitable[Any]]) -> None:
    async with asyncio.timeout(20):
        while not (await result if asyncio.iscoroutine(result := check()) else result):
            await asyncio.sleep(0.01)

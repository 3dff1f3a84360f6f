"""Requests that Baton doesn't look into. They still get the key pool, the retries and the hosts."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import closing, suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from checkpoint.model import Json, ModelError
from checkpoint.threads import unless
from gateway.codec import dumps
from gateway.config import Limits
from gateway.disconnect import disconnect
from gateway.providers.call import UpstreamCall
from gateway.providers.reply import Stream, read_completion
from gateway.providers.request import post
from gateway.providers.target import Target


def error_response(error: ModelError) -> Response:
    return Response(dumps(error.body), error.status, error.headers, "application/json")


async def pass_through(
    target: Target, path: str, body: bytes | bytearray, headers: Mapping[str, str], chat: str | None
) -> Response:
    call, _ = await target.deliver(chat, True, lambda call: call.send(path, body, headers))
    return _Passed(call, lambda usage: target.account(call, usage, None, chat, None))


class Untouched:
    """A request of another API with `x-baton: off`: translated, and then sent as it is, whatever its size."""

    def __init__(
        self, target: Target, body: Json, headers: Mapping[str, str], chat: str | None, limits: Limits
    ) -> None:
        self.streaming = bool(body.get("stream"))
        self.headers: dict[str, str] = {}  # of the reply
        self._target, self._body, self._forwarded, self._chat, self._limits = target, body, headers, chat, limits
        self._completion: Json = {}

    async def run(self) -> AsyncGenerator[list[Json], None]:
        target, body = self._target, self._body
        call, _ = await target.deliver(
            self._chat, True, lambda call: post(call, body, target.entry, self._forwarded, None, self.streaming)
        )
        with closing(call):
            self.headers = call.headers()
            if self.streaming:
                stream = Stream(call, body, self._limits)
                yield await stream.begin()
                while chunks := await stream.more():
                    yield chunks
            else:
                self._completion = await read_completion(call, self._limits)
        target.account(
            call, stream.repair.usage if self.streaming else self._completion.get("usage"), None, self._chat, None
        )

    def whole(self) -> Json:
        return self._completion

    def long_wait(self) -> list[Json]:
        return []


class _Passed(Response):
    def __init__(self, call: UpstreamCall, account: Callable[[object], None]) -> None:
        self._call = call
        self._account = account
        self.status_code = call.response.status
        self.background = None
        self.init_headers({"content-type": call.response.headers.get("content-type", "text/plain"), **call.headers()})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        copying = asyncio.create_task(self._copy(send))
        try:
            if await unless(copying, asyncio.create_task(disconnect(receive))):
                copying.result()
        finally:
            self._call.close()

    async def _copy(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        tail = last = b""
        try:
            while data := await self._call.read():
                tail = (tail + data[-4096:])[-4096:]
                await send({"type": "http.response.body", "body": data, "more_body": True})
        except ModelError as error:
            if "event-stream" not in self.headers["content-type"]:
                return  # unfinished, so the server drops the connection and the client sees the cut
            if b"[DONE]" not in tail[-32:]:
                last = b"\n\ndata: " + dumps(error.body) + b"\n\n"
        with suppress(ValueError):  # usage comes last, in streams and whole replies alike
            text = tail.decode(errors="replace").rpartition('"usage":')[2].lstrip()
            self._account(json.JSONDecoder().raw_decode(text)[0])
        await send({"type": "http.response.body", "body": last})

"""A turn as an HTTP response: held headers, keep-alives, and cancellation when the client leaves."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from typing import TypeVar

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from checkpoint.model import ModelError
from checkpoint.turn.reply import Reply
from gateway.dialects.base import Exchange
from gateway.disconnect import disconnect
from gateway.errors import refusal
from gateway.http.wire import json_response
from gateway.providers.passthrough import Untouched

T = TypeVar("T")
logger = logging.getLogger("baton")
HOLD_SECONDS = 10.0  # until then, an upstream error can still reach the client with its own status
KEEP_ALIVE_SECONDS = 5.0


def unexpected(error: Exception) -> ModelError:
    """A fault of Baton's own, as one line in the log and one in the reply."""
    logger.error("Internal error: %s: %s", type(error).__name__, error, exc_info=logger.isEnabledFor(logging.DEBUG))
    return refusal(
        500,
        "internal_error",
        f"Baton failed on this request ({type(error).__name__}). `baton serve --verbose` logs the cause, "
        "and the header `x-baton: off` passes a request through untouched.",
    )


class TurnResponse(Response):
    def __init__(
        self,
        turn: Reply | Untouched,
        exchange: Exchange,
        headers: Callable[[], dict[str, str]],
        done: Callable[[int], None],
    ) -> None:
        super().__init__()
        self.turn, self.exchange, self._headers_now, self.done = turn, exchange, headers, done
        self.status_code = 499  # stays so if the client leaves first
        self._started = self._over = False
        self._last_sent = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        work = asyncio.create_task(self._answer(scope, receive))
        gone = asyncio.create_task(disconnect(receive))
        try:
            while not (work.done() or gone.done()):
                wait = (KEEP_ALIVE_SECONDS if self._started else HOLD_SECONDS) + self._last_sent - time.monotonic()
                if wait <= 0 and self.turn.streaming and not self._over:
                    notice = self.turn.long_wait()
                    await self._write((self.exchange.events(notice) if notice else b"") + self.exchange.keep_alive())
                timeout = wait if wait > 0 else KEEP_ALIVE_SECONDS
                await asyncio.wait([work, gone], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            gone.cancel()
            work.cancel()
            await asyncio.wait([work])
            self.done(self.status_code)

    async def _answer(self, scope: Scope, receive: Receive) -> None:
        turn, exchange = self.turn, self.exchange
        try:
            async with aclosing(turn.run()) as reply:
                async for chunks in reply:
                    if chunks and turn.streaming:
                        await self._write(exchange.events(chunks))
            self._over = True
            if turn.streaming:
                self.status_code = 200
                return await self._write(await self._closing(exchange.end), last=True)
            whole = await self._closing(partial(exchange.whole, turn.whole()))
            response = json_response(whole, 200, self._own_headers())
        except Exception as raised:
            error = raised if isinstance(raised, ModelError) else unexpected(raised)
            if self._started:
                self.status_code = error.status
                return await self._write(exchange.fail(error), last=True)
            response = json_response(exchange.error(error), error.status, self._own_headers() | error.headers)
        self.status_code, self._over = response.status_code, True
        return await response(scope, receive, self._send)

    async def _closing(self, work: Callable[[], T]) -> T:
        """Storing an exchange redacts all that is new in it, which must not hold up other chats."""
        return await asyncio.to_thread(work) if self.exchange.stores else work()

    async def _write(self, data: bytes, last: bool = False) -> None:
        self._over = last
        if not self._started:
            self._started = True
            headers = self._own_headers() | {
                "content-type": "text/event-stream; charset=utf-8",
                "cache-control": "no-cache",
            }
            raw = [(name.lower().encode(), value.encode("latin-1", "replace")) for name, value in headers.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": raw})
        if data or last:
            self._last_sent = time.monotonic()
            await self._send({"type": "http.response.body", "body": data, "more_body": not last})

    def _own_headers(self) -> dict[str, str]:
        omitted = self.exchange.omitted
        return self._headers_now() | ({"x-baton-omitted": ", ".join(omitted)} if omitted else {})

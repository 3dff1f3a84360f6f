"""A model as the checkpoint logic sees it: one name and one window, whatever happens behind them."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from checkpoint.model import Json, ModelError, Overflow, Purpose, Rerouted
from checkpoint.values import MIN_WINDOW
from checkpoint.window.meter import fixed_tokens, message_tokens
from gateway.codec import count, dig, objects
from gateway.config import Limits
from gateway.providers.call import UpstreamCall
from gateway.providers.faults import Crowded, Unavailable
from gateway.providers.host import Host
from gateway.providers.repair import says_something
from gateway.providers.reply import Stream, read_completion
from gateway.providers.request import post
from gateway.providers.target import Target

T = TypeVar("T")
SHORT_PROMPT_BYTES = 16_000  # about 4,096 tokens, the smallest window that servers load by default
CROWDED_PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)  # seconds before each new try at a server whose shared cache was full
CROWDED_SECONDS = 120.0  # the longest that a request waits there for Baton's other calls to end


class Route:
    """Implements `checkpoint.model.Model`. `chain` is the model asked for, then its fallbacks."""

    def __init__(self, chain: list[Target], limits: Limits, headers: Mapping[str, str], background: bool) -> None:
        self.project: str | None = None
        self.reply_headers: dict[str, str] = {}  # of the last reply: its request ID and rate limits
        self._chat: str | None = None
        self._target, *self._fallbacks = chain
        self._window = self._target.window or 0
        self._limits = limits
        self._headers = headers
        self._background = background
        self._host: Host | None = None  # the one that was asked last
        self._announcement: str | None = None
        self._was_silent = False
        self._idle_at: tuple[Host, int] | None = None

    @property
    def name(self) -> str:
        return self._target.entry.name

    @property
    def provider(self) -> str:
        return self._target.provider.name

    @property
    def address(self) -> str:
        return min(self._target.provider.hosts, default="")

    @property
    def is_local(self) -> bool:
        return self._target.provider.local

    @property
    def window(self) -> int:
        self._window = self._target.window_for(self._chat) or self._window
        return self._window

    @property
    def chat(self) -> str | None:
        return self._chat

    @chat.setter
    def chat(self, chat: str | None) -> None:
        self._chat = chat
        if not self._background:  # among several hosts, only the chat tells which one is wanted
            self._next_host().activity.expect()

    async def start_elsewhere(self, cause: ModelError) -> bool:
        """Begin with a fallback; the first call announces it. False: there is none."""
        self._announcement = await self._fall_back(cause)
        return self._announcement is not None

    async def complete(self, body: Json, purpose: Purpose | None = None) -> Json:
        async def read(call: UpstreamCall) -> Json:
            completion = await read_completion(call, self._limits)
            choices = completion["choices"]
            if not any(says_something(choice["message"]) for choice in choices):
                reason = (choices[0].get("finish_reason") or "stop") if choices else None
                await self._judge_silence(call, reason, completion.get("usage"), purpose)
            return completion

        call, completion = await self._deliver(body, purpose, False, read)
        call.close()
        self._target.account(call, completion.get("usage"), self.project, self._chat, purpose)
        return completion

    async def stream(self, body: Json, purpose: Purpose | None = None) -> AsyncGenerator[list[Json], None]:
        async def begin(call: UpstreamCall) -> tuple[Stream, list[Json]]:
            stream = Stream(call, body, self._limits)
            chunks = await stream.begin()
            if not stream.repair.spoke:
                await self._judge_silence(call, stream.repair.reason, stream.repair.usage, purpose)
            return stream, chunks

        call, (stream, chunks) = await self._deliver(body, purpose, True, begin)
        target = self._target
        try:
            while chunks:
                yield chunks
                chunks = await stream.more()
        except Overflow as overflow:
            await self._correct(call.host, overflow)
            yield stream.repair.close("length")
        except Crowded as crowded:
            written = stream.repair.chunks  # a token each, at the servers that share a cache
            if await asyncio.to_thread(_prompt_tokens, body) + written < 0.9 * self.window:
                raise self._crowded_out(call.host) from crowded
            yield stream.repair.close("length")  # this answer has filled the cache by itself
        finally:
            target.account(call, stream.repair.usage, self.project, self._chat, purpose)
            call.close()

    async def shrink(self, window: int) -> None:
        host, model, before = self._host or self._next_host(), self._target.entry.id, self.window
        await host.rediscover()
        # The server's own figure is exact; the caller's is an estimate.
        if window < before <= self.window:
            host.guess(model, self._chat, max(window, MIN_WINDOW))

    async def wait_idle(self, seconds: float) -> bool:
        if self._target.provider.blocked:
            return False
        while True:
            host = self._next_host()
            await host.activity.idle(seconds)
            if host.kind.reloads or host.down:
                await host.refresh()
            if host.activity.is_idle(seconds):
                self._idle_at = host, host.activity.arrivals
                self._target.seats.of(self.provider, self._chat).host = host.url
                return not host.down and not host.is_unloaded(self._target.entry.id)

    async def wait_wanted(self) -> None:
        host = self._next_host()
        # Counting from `wait_idle` catches a request that came between the two calls.
        host, since = self._idle_at or (host, host.activity.arrivals)
        await host.activity.wanted(since)
        self._idle_at = None

    def _next_host(self) -> Host:
        return self._target.hosts_for(self._chat)[0]

    async def _deliver(
        self, body: Json, purpose: Purpose | None, stream: bool, read: Callable[[UpstreamCall], Awaitable[T]]
    ) -> tuple[UpstreamCall, T]:
        if self._announcement:
            announcement, self._announcement = self._announcement, None
            raise Rerouted(announcement)
        target, model = self._target, self._target.entry.id
        headers = {**self._headers, "x-baton-purpose": purpose} if purpose else self._headers

        async def attempt(call: UpstreamCall) -> T:
            host = self._host = call.host
            loading, assumed = host.is_unloaded(model), self.window
            await post(call, body, target.entry, headers, purpose, stream)
            result = await read(call)
            if loading:
                await host.rediscover()
                # Ollama has cut the prompt by now, without a word, if it didn't fit. Few tokens are under three bytes.
                if self.window < min(assumed, call.size // 3):
                    raise Rerouted(f"{self.name} has been loaded with a window of {self.window:,} tokens.")
            host.note_use(model)
            self.reply_headers = call.headers()
            return result

        try:
            return await self._with_room(purpose is None and not self._background, attempt)
        except Overflow as overflow:
            await self._correct(self._host or self._next_host(), overflow)
            raise
        except Unavailable as error:
            if line := await self._fall_back(error):
                raise Rerouted(line) from error
            raise

    async def _with_room(self, user: bool, attempt: Callable[[UpstreamCall], Awaitable[T]]) -> tuple[UpstreamCall, T]:
        """A full cache ends all of a server's running requests at once, so they try again one after the other."""
        pauses, deadline = list(CROWDED_PAUSES), None
        while True:
            try:
                return await self._target.deliver(self._chat, user, attempt)
            except Crowded as crowded:
                host, before = self._host or self._next_host(), self.window
                await host.rediscover()
                if self.window < before:  # the model was reloaded with less, and the prompt was metered for more
                    overflow = Overflow(400, crowded.body)
                    overflow.window = self.window
                    raise overflow from crowded
                deadline = deadline or time.monotonic() + CROWDED_SECONDS
                if not pauses or time.monotonic() > deadline:
                    raise self._crowded_out(host) from crowded
            await asyncio.sleep(pauses.pop(0))
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic()):
                    await host.activity.idle(0)

    def _crowded_out(self, host: Host) -> ModelError:
        """Not in the server's words, which a client would take for an overflow, and compact its chat."""
        message = (
            f"The cache that parallel requests share at {host.url} is full. Try again when the others have ended, "
            f"or load {self.name} for fewer parallel requests. If there are no others, it may hold fewer than "
            f"{self.window:,} tokens: say so with `--window` or `window`."
        )
        return Unavailable.saying(503, "upstream_busy", message, {"retry-after": "5"})

    async def _correct(self, host: Host, overflow: Overflow) -> None:
        model = self._target.entry.id
        await host.rediscover()
        if overflow.window and overflow.window >= MIN_WINDOW and overflow.window != host.window(model):
            host.learn(model, overflow.window)

    async def _judge_silence(
        self, call: UpstreamCall, reason: str | None, usage: object, purpose: Purpose | None
    ) -> None:
        """Raise Overflow if a reply without output is one. LM Studio's looks just like a model with nothing to say."""
        prompt = count(dig(usage, "prompt_tokens"))
        if reason is not None and not (prompt and prompt >= self.window):
            before = self.window
            await call.host.rediscover()
            listing = call.host.listing(self._target.entry.id)
            fits = prompt and listing and listing.window and prompt < listing.window
            chosen = reason not in ("stop", "length") or count(dig(usage, "completion_tokens"))
            # With no sign either way, a user's turn gets one more try in a fresh window.
            short = call.size < SHORT_PROMPT_BYTES
            if fits or (self.window >= before and (chosen or purpose or self._was_silent or short)):
                return
        self._was_silent = True
        message = (
            f"The model server at {call.host.url} sent an empty reply, as some do when the prompt is too long. "
            f"If {self.name} is loaded with fewer than {self.window:,} tokens, say so with `--window` or `window`."
        )
        overflow = Overflow(400, ModelError.saying(400, "context_length_exceeded", message).body)
        overflow.prompt_tokens = prompt
        raise overflow

    async def _fall_back(self, cause: ModelError) -> str | None:
        """Move on to the next model that can answer, and return the line that says so."""
        while self._fallbacks:
            target = self._fallbacks.pop(0)
            for host in target.hosts:
                await host.keep_current()
            if target.window and not target.obstacle():
                before, self._target, self._host = self._target, target, None
                target.metrics.fallback(before.entry.name, target.entry.name)
                reason = "can't be reached" if before.obstacle() else f"failed with status {cause.status}"
                leaves = ", which is not on this machine" if before.provider.local and not target.provider.local else ""
                return f"{before.entry.name} {reason}; {target.entry.name} answers, at {target.provider.name}{leaves}."
        return None


def _prompt_tokens(body: Json) -> int:
    return sum(map(message_tokens, objects(body.get("messages")))) + fixed_tokens(objects(body.get("tools")))
